"""Asking perch for the names of chosen addresses, through a recording that is made up for it."""

import json
import re
import struct
from pathlib import Path

from support import PROGRAMS, Case

KERNEL, USER, HAS_BUILD_ID = 1, 2, 1 << 14
LOADED_AT = 0x7F0000000000
NO_SUCH_PID = 5_000_000  # above the kernel's limit
CHAIN = ["innermost", "middle", "outermost", "work"]


def record(kind, misc, body):
    body += bytes(-len(body) % 8)
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def mapping(path, start, size, offset=0, build_id="", pid=NO_SUCH_PID):
    identity = bytes.fromhex(build_id)
    body = struct.pack("<iiQQQB3x20s8x", pid, pid, start, size, offset, len(identity), identity)
    misc = (KERNEL if pid == -1 else USER) | (HAS_BUILD_ID if identity else 0)
    return record(10, misc, body + str(path).encode() + b"\0")


def ksymbol(name, start, size):
    return record(17, KERNEL, struct.pack("<QIHH", start, size, 1, 0) + name.encode() + b"\0")


def sample(ip, time=0, pid=NO_SUCH_PID):
    return record(9, KERNEL if ip >> 63 else USER, struct.pack("<QiiQ", ip, pid, pid, time))


def recording(records):
    """One cpu-clock event, whose samples have an ip, a thread and a time."""
    attr = struct.pack("<IIQQQ", 1, 64, 0, 1, 7).ljust(64 + 16, b"\0")
    data = b"".join(records)
    header = struct.pack("<8sQQQQQQ48x", b"PERFILE2", 104, len(attr), 104, len(attr),
                         104 + len(attr), len(data))
    return header + attr + data


def functions(stack):
    return [frame["function"] for frame in stack if "function" in frame]


def line_of(source, comment):
    lines = (PROGRAMS / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if f"/* {comment} */" in line)


class Naming(Case):
    def stacks(self, records, *flags):
        """The frames of each sample, innermost first. What perch warned of is in self.warnings."""
        (self.folder / "perf.data").write_bytes(recording(records))
        result = self.perch("export", "-f", "jsonl", *flags)
        self.warnings = result.stderr.splitlines()
        return [json.loads(line)["stack"] for line in result.stdout.split("\n") if line]

    def names(self, records, *flags):
        return [functions(stack) for stack in self.stacks(records, *flags)]

    def assert_one_warning(self, *parts):
        self.assertEqual(len(self.warnings), 1, self.warnings)
        for part in parts:
            self.assertIn(str(part), self.warnings[0])

    def symbols(self, program):
        listing = self.run_command("nm", "--defined-only", program).stdout
        return {name: int(vaddr, 16) for vaddr, name in re.findall(r"(\w+) \w (.+)", listing)}

    def build_id(self, program):
        found = re.search(r"Build ID: (\w+)", self.run_command("readelf", "-n", program).stdout)
        return found[1] if found else ""

    def hits(self, program, vaddrs, path=None):
        """The records of a run that mapped `program`, as it is now, and was sampled at `vaddrs`."""
        headers = self.run_command("readelf", "-lW", program).stdout
        loads = [[int(number, 16) for number in load]
                 for load in re.findall(r"LOAD +(\w+) (\w+) \w+ (\w+)", headers)]
        offsets = [vaddr - start + offset for vaddr in vaddrs for offset, start, size in loads
                   if start <= vaddr < start + size]
        self.assertEqual(len(offsets), len(vaddrs))
        whole = mapping(path or program, LOADED_AT, Path(program).stat().st_size,
                        build_id=self.build_id(program))
        return [whole] + [sample(LOADED_AT + offset) for offset in offsets]

    def hit_mark(self, program, path=None):
        return self.hits(program, [self.symbols(program)["mark"]], path)

    def split_off_debug(self, program, *flags):
        debug = program.with_suffix(".debug")
        self.run_command("objcopy", "--only-keep-debug", *flags, program, debug)
        self.run_command("strip", program)
        return debug

    def assert_whole_chain(self, records, *flags):
        """`records` sample the mark of nested_inlines.c."""
        [stack] = self.stacks(records, *flags)
        source = str(PROGRAMS / "nested_inlines.c")
        self.assertEqual(
            [(frame.get("function"), frame.get("file"), frame.get("line"),
              frame.get("inline", False)) for frame in stack],
            [(name, source, line_of(source, f"in {name}"), name != "work") for name in CHAIN])
        self.assertEqual(self.warnings, [])

    def compile_split(self, *flags, compiler="gcc"):
        """Leaves the entries of nested_inlines.c in part.dwo."""
        self.compile("nested_inlines.c", "-c", "-gsplit-dwarf", *flags, name="part.o",
                     compiler=compiler)
        self.run_command(compiler, "part.o", "-o", "program")
        return self.folder / "program"

    def cross_compile(self, target, *flags):
        (self.folder / "stdio.h").write_text("int puts(const char *);")
        return self.compile("nested_inlines.c", f"--target={target}-linux-gnu", f"-I{self.folder}",
                            "-nostdlib", "-shared", "-fPIC", "-fuse-ld=lld", *flags,
                            compiler="clang")
