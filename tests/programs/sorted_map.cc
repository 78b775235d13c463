// Many functions with inlined code, which compile quickly.
#include <algorithm>
#include <deque>
#include <map>

int main(int count, char **arguments) {
    std::deque<char *> words(arguments, arguments + count);
    std::sort(words.begin(), words.end(), [](char *a, char *b) { return *a < *b; });
    std::map<char, int> initials;
    for (char *word : words)
        initials[*word]++;
    return int(initials.size());
}
