// A few lines that become much deeply inlined code.
#include <algorithm>
#include <iostream>
#include <map>
#include <regex>

int main(int count, char **arguments) {
    std::map<std::string, bool> matches;
    std::for_each(arguments, arguments + count, [&](const char *word) {
        matches[word] = std::regex_search(word, std::regex(arguments[0]));
    });
    std::cout << matches.size() << '\n';
}
