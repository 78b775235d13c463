"""The benchmark's programs: nearly every user stack must begin at its thread's entry function."""

import re
import shutil
import struct
import sys
from collections import Counter
from functools import cache
from pathlib import Path

from support import TESTS, Case

SECONDS = 4
ENTRY_FUNCTIONS = {"_start", "_dl_start_user", "clone", "clone3", "__clone", "__clone3"}
ENTRY_CODE_SIZE = 64
PT_LOAD = 1
IN_KERNEL = re.compile(r"\s*ffff\w{12} ")


@cache
def entry_offset(path):
    """Where in a 64-bit ELF file its entry point is."""
    image = Path(path).read_bytes()
    entry, table = struct.unpack_from("QQ", image, 24)
    size, count = struct.unpack_from("HH", image, 54)
    for at in range(table, table + size * count, size):
        kind, _, offset, vaddr, _, length = struct.unpack_from("IIQQQQ", image, at)
        if kind == PT_LOAD and vaddr <= entry < vaddr + length:
            return entry - vaddr + offset
    return -ENTRY_CODE_SIZE


def is_entry(frame):
    """Judges a line of `perch script`. In a stripped program only the address tells."""
    offset, function, path = re.fullmatch(r"\s*(\w+) (.*?)(?:\+0x\w+)? \(([^(]*)\)", frame).groups()
    if function in ENTRY_FUNCTIONS:
        return True
    return path.startswith("/usr/") and 0 <= int(offset, 16) - entry_offset(path) < ENTRY_CODE_SIZE


class Workloads(Case):
    python = sys.executable

    def setUp(self):
        super().setUp()
        shutil.copytree(TESTS.parent / "bench/workloads", self.folder, dirs_exist_ok=True)

    def check(self, *command):
        self.perch("record", "--", *command)
        samples = self.perch("script", "--no-inline").stdout.strip("\n").split("\n\n")
        roots = Counter(sample.rsplit("\n", 1)[-1] for sample in samples)
        user = Counter({root: count for root, count in roots.items() if not IN_KERNEL.match(root)})
        cut = Counter({root: count for root, count in user.items() if not is_entry(root)})
        print(f"{self.id()}: {cut.total()} of {user.total()} user stacks are cut")
        self.assertGreater(user.total(), 200)
        self.assertLessEqual(cut.total(), user.total() * 0.01, cut.most_common(10))

    def test_python(self):
        self.check(self.python, "workload.py", SECONDS)

    def test_node(self):
        self.addCleanup(self.run_command, "sh", "-c", "rm -f /tmp/perf-$(cat pid).map")
        self.check("sh", "-c", 'echo $$ >pid; exec node --perf-basic-prof "$@"', "sh",
                   "workload.js", SECONDS)

    def test_build(self):
        self.check("sh", "-ec", """
            g++ -O2 -c workload.cc -o /dev/null
            for i in $(seq 75); do echo 'int main(void) { return 0; }' | gcc -xc - -o a.out; done
            """)


class UnprivilegedWorkloads(Workloads):
    """A user may lock little memory, which limits the copies of the stack."""

    python = "/usr/bin/python3"  # another may be in a private folder

    def setUp(self):
        super().setUp()
        self.drop_privileges()
