"""Lists the tests that the last run of ctest skipped: skips.py BUILD_FOLDER [EXPECTED_FILE]

With a file of expected skips, it fails on any other.
"""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

SUITE = re.compile(r"^\d+/\d+ Test: (.*)$", re.MULTILINE)
UNITTEST_NAME = re.compile(r"^ *(\w+) \(\w+\.[\w.]+\)")
UNITTEST_SKIP = re.compile(r"""(?:^|\.\.\. )skipped ['"](.*)['"]$""")


def cmocka_skips(lines: list[str]) -> Iterator[tuple[str, str]]:
    """The reason is what the test printed last."""
    test = reason = ""
    for line in lines:
        if line.startswith("[ RUN      ] "):
            test, reason = line.split()[-1], "no reason given"
        elif line == f"[  SKIPPED ] {test}":
            yield test, reason
            test = ""
        else:
            reason = line


def unittest_skips(lines: list[str]) -> Iterator[tuple[str, str]]:
    """The reason follows the name, on a later line if the test has a description or prints."""
    test = ""
    for line in lines:
        if match := UNITTEST_NAME.match(line):
            test = match[1]
        if match := UNITTEST_SKIP.search(line):
            yield test, match[1]


def read_skips(build: str) -> set[tuple[str, str]]:
    pieces = SUITE.split(Path(build, "Testing/Temporary/LastTest.log").read_text(errors="replace"))
    return {(f"{suite} {test}", reason) for suite, output in zip(pieces[1::2], pieces[2::2])
            for find in (cmocka_skips, unittest_skips)
            for test, reason in find(output.splitlines())}


def read_expected(path: str) -> set[str]:
    return {" ".join(line.partition("#")[0].split())
            for line in Path(path).read_text().splitlines()}


def main(build: str, expected_path: str = "") -> int:
    skips = sorted(read_skips(build))
    print(f"{len(skips)} skipped" if skips else "None skipped")
    for name, reason in skips:
        print(f"  {name}: {reason}")
    if not expected_path:
        return 0
    unexpected = {name for name, _ in skips} - read_expected(expected_path)
    for name in sorted(unexpected):
        print(f"{name} was skipped, and {expected_path} does not expect that", file=sys.stderr)
    return 1 if unexpected else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
