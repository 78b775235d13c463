// Nearly all of its time is in the standard library, on behalf of index_words.
#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "burn.h"

using Index = std::map<std::string, std::vector<int>>;

FRAME Index index_words(int count) {
    Index index;
    for (int i = 0; i < count; i++)
        index["a rather long word, number " + std::to_string(i * 7919 % 5003)].push_back(i);
    return index;
}

FRAME size_t rank_words(const Index &index) {
    std::vector<size_t> sizes;
    for (const auto &entry : index)
        sizes.push_back(entry.second.size());
    std::sort(sizes.begin(), sizes.end());
    return sizes.back();
}

int main() {
    size_t most = 0;
    while (thread_ms() < 400)
        most += rank_words(index_words(50000));
    return most == 0;
}
