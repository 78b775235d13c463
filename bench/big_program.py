"""Generate and build a C++ program with over 100 MB of debug information: big_program.py FOLDER

Templates of the standard library make the bulk. Each unit is compiled once and then linked under
many names, because the reader's cost depends on the size of the result, not on its variety.
"""

import subprocess
import sys
from pathlib import Path

UNITS = 120

UNIT = """
#include <algorithm>
#include <map>
#include <regex>
#include <string>
#include <vector>

namespace {
template <int N> struct Key {
    int value;
    bool operator<(const Key &other) const { return value * N < other.value * N; }
};

template <int N> __attribute__((noinline)) long churn(int seed) {
    std::map<Key<N>, std::string> names;
    std::vector<Key<N>> keys;
    for (int i = 0; i < 200; i++) keys.push_back({(seed + i * 7919) % 1009});
    std::sort(keys.begin(), keys.end());
    for (auto key : keys) names[key] += std::to_string(key.value);
    if constexpr (N > 1) return churn<N - 1>(seed + 1) + long(names.size());
    return std::regex_match(names.begin()->second, std::regex("[0-9]+"));
}
}

extern "C" long unit(int seed) { return churn<8>(seed); }
"""


def main_source() -> str:
    declarations = "".join(f'extern "C" long unit{i}(int);\n' for i in range(UNITS))
    calls = " + ".join(f"unit{i}(round)" for i in range(UNITS))
    return f"""#include <cstdlib>
#include <ctime>
{declarations}
int main(int, char **argv) {{
    volatile long sum = 0;
    for (int round = 0; clock() < atol(argv[1]) * CLOCKS_PER_SEC; round++) sum = {calls};
    return sum < 0;
}}
"""


def build(folder: Path) -> None:
    def run(*command: str) -> None:
        subprocess.run(command, cwd=folder, check=True)

    folder.mkdir(exist_ok=True)
    (folder / "unit.cc").write_text(UNIT)
    (folder / "main.cc").write_text(main_source())
    run("g++", "-std=c++17", "-O2", "-g", "-c", "unit.cc")
    objects = [f"unit{i}.o" for i in range(UNITS)]
    for i, name in enumerate(objects):
        run("objcopy", f"--redefine-sym=unit=unit{i}", "unit.o", name)
    run("g++", "-O2", "-g", "main.cc", *objects, "-o", "program")
    for name in objects:
        (folder / name).unlink()


if __name__ == "__main__":
    build(Path(sys.argv[1]))
