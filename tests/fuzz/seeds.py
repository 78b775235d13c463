"""Makes the first inputs of each fuzz target: `python3 -m fuzz.seeds FOLDER`, run in tests."""

import struct
import subprocess
import sys
from pathlib import Path

from fuzz.processes import processes
from support import PERCH, PROGRAMS
from support.tracepoints import Recording, format_text

CONSUMER_COUNT = 14  # of fuzz_samples
NAMES_FEATURE = 241

FIELDS = [("int small", 8, 4, 1), ("unsigned long flags", 16, 8, 0), ("char comm[8]", 24, 8, 0),
          ("__data_loc char[] path", 32, 4, 0), ("__rel_loc u16[] list", 36, 4, 0),
          ("__u8 address[16]", 40, 16, 0), ("void * pointer", 56, 8, 0)]
VALUES = struct.pack("<i4xQ8sII16sQ8s4s", -5, 0x13, b"bash", 5 << 16 | 64, 4 << 16 | 32,
                     bytes(range(16)), 0x81000010, b"/tmp", b"abcd")
PRINT_FORMATS = [
    '"%d %#08lx %-9s %s %pS %pI6c %pI4 %pM %pU", REC->small, REC->flags, REC->comm, '
    '__get_str(path), REC->pointer, REC->address, REC->address, REC->address, REC->address',
    '"%s %s", __print_flags(REC->flags, "|", {1, "A"}, {(1UL << 4), "B"}), '
    '__print_symbolic(REC->small, {-5, "five"}, {0, ((void *)0)})',
    '"%*d %.*s %c", 9, (u8)(REC->small / 3 % 2) << 1, 2, REC->flags & 1 ? "yes" : "no", '
    'REC->comm[1]',
    '"%s %s %s %u", __print_hex(REC->address, 16), __print_array(__get_rel_dynamic_array(list), 2, '
    'sizeof(u16)), __get_bitmask(path), __get_dynamic_array_len(path)',
]
EVENTHEADER_FIELDS = [
    (b"points\0\xa1\2\2\0x\0\2names\0\x47none\0\xc1\1inner\0\x81\1deep\0\2last\0\x83\x82\xef\xbe",
     b"\1\2\0a\0b\0\2\0\0\0\0\xfe\xff"),
    (b"real\0\x85\x08wide\0\x8b\x0cuuid\0\x86\x0f", bytes(8) + b"\2\0\xff\xfea\0" + bytes(16)),
]
TEXTS = {
    "events": ["{cycles,instructions}:uppS,sched:sched_*", "cpu/event=0x3c,umask=1,name='a b'/k",
               "mem:0x1000/8:rw", "L1-dcache-load-misses,r1a8:W", "uncore_imc/data_read/",
               "cpu-clock/period=9,call-graph=dwarf,stack-size=64/", "arm_spe_0/min_latency=3/",
               "cpu_core/mem-loads,ldlat=30/P", "kprobe:vfs_read+4", "uretprobe:/bin/true:0x10"],
    "usdt_arguments": ["-4@%r12d 8@$-5 -2@-0x18(%rbp) 8@4+total(%rip) 8@(%rax,%rbx,8)",
                       "-4@x0 8@[sp, 16] 8@[x1] -4@-7"],
    "where": ["small == -5 && (flags & 0x10 || !yes)", 'comm == "bash" || path ~ "/t*"',
              "pair[1] < list[2] * 3 / zero ? big >> 2 : (u8)~pointer % 'a'"],
    "perf_map": ["1000 20 first\n0x1010 0x4000 LazyCompile:*second a.js:1\r\n\n2000 0 cut"],
    "folded": ["main;work;leaf_[k] 12\nmain;a b_[i];<c&d>_[j] 3\r\n\n# note\nmain 1.5\n",
               "main;work 12 0\nmain;rest 3 4\n"],
    "script_text": [
        "# a\nmy app 7/8 [001] K 1.500000:  250 cpu-clock:u: \n\t  1f in+0x1 (inlined)\n  a.c:3\n"
        "\t  1f f (int)+0x2 (/a b (deleted))\n\tffffffff81000000 [unknown] ([kernel.kallsyms])\n\n",
        "  cc1    12 2.5: sched:wake: a=1            401000 main (/a+0x10) 0x1/0x2/P/-/-/0\n",
        "\n\t          401000 leaf\n\t          401100 main\n\n"],
}


def run(folder, *command):
    subprocess.run(command, cwd=folder, env={"PATH": "/usr/bin:/bin"}, check=True,
                   stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def formats():
    return [format_text("event", 7, FIELDS, print_fmt) for print_fmt in PRINT_FORMATS]


def eventheader_events():
    for definitions, values in EVENTHEADER_FIELDS:
        metadata = b"Go;a=b\0" + definitions
        yield (struct.pack("<BBHHBBHH16sHH", 7, 0, 300, 0, 1, 4, 16, 0x8002, b"activity",
                           len(metadata), 1) + metadata + values)


def save_tracepoints(path):
    recording = Recording()
    for number, print_fmt in enumerate(PRINT_FORMATS, 1):
        recording.add_format(number, "test", format_text(f"e{number}", number, FIELDS, print_fmt))
        recording.add_sample(number, VALUES)
    recording.add_format(9, "user_events",
                         format_text("App_L4K2f", 9, [("u8 eventheader_flags", 8, 1, 0)], '""'))
    for event in eventheader_events():
        recording.add_sample(9, event)
    for number, name in (10, "sys_enter"), (11, "sys_exit"):
        fields = [("long id", 8, 8, 1), ("long ret", 16, 8, 1)]
        recording.add_format(number, "raw_syscalls", format_text(name, number, fields, '""'))
        recording.add_sample(number, struct.pack("<qq", 3, -9))
    recording.save(path)


def make_recordings(folder):
    """Small recordings of every shape, by name. They lie in `folder`, beside their program."""
    run(folder, "gcc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE", "-static", "-gz",
        "-o", "split", PROGRAMS / "split.c")
    run(folder, PERCH, "record", "-e", "cpu-clock:u", "-F", "19", "--call-graph", "dwarf,256",
        "--no-unwind", "--label", "key=value", "-o", "stacks.data", "./split")
    for name, *flags in [("named", "--unwind", "--embed-symbols"), ("swapped", "--endian", "big"),
                         ("packed", "-z"), ("piped", "--pipe", "--unwind", "--embed-symbols")]:
        run(folder, PERCH, "rewrite", "-i", "stacks.data", "-o", f"{name}.data", *flags)
    save_tracepoints(folder / "tracepoints.data")
    return {path.stem: path.read_bytes() for path in sorted(folder.glob("*.data"))}


def own_sections(recording):
    """The section of names, and its content."""
    start, size, _, _, features = struct.unpack_from("<4Q32s", recording, 40)
    earlier = int.from_bytes(features, "little") % (1 << NAMES_FEATURE)
    offset, size = struct.unpack_from("<QQ", recording, start + size + 16 * bin(earlier).count("1"))
    section = recording[offset:offset + size]
    frame = section[section.index(b"\x28\xb5\x2f\xfd"):]
    return [section, subprocess.run(["zstd", "-dc"], input=frame, capture_output=True).stdout]


def jitdump(order):
    def record(kind, body):
        return struct.pack(order + "IIQIIQ", kind, 32 + len(body), 5, 1, 1, 0x1000) + body
    return (struct.pack(order + "6I2Q", 0x4a695444, 1, 40, 62, 0, 1, 0, 0)
            + record(0, struct.pack(order + "3Q", 0x1000, 2, 1) + b"first\0\x90\xc3")
            + record(1, struct.pack(order + "4Q", 0x1000, 0x2000, 2, 1)))


def described_jitdumps():
    """Code that realigns its stack, with and without an unwinding record."""
    code = bytes.fromhex("55 4889e0 4883e4e0 48890424 4889e5 ffd1 75fc 4889ec 5c 5d c3")
    cfi = cfi_inputs()[-1][1:]
    unwinding = struct.pack("<IIQ3Q", 4, 40 + len(cfi), 5, len(cfi), 0, 0) + cfi
    load = struct.pack("<IIQII4Q", 0, 58 + len(code), 5, 1, 1, 0x1000, 0x1000, len(code), 1)
    return [jitdump("<")[:40] + before + load + b"f\0" + code for before in (b"", unwinding)]


def elf_files(folder):
    for compiler, *flags in [("gcc", "-gdwarf-5"), ("gcc", "-gdwarf-3", "-gz"),
                             ("clang", "-gdwarf-5"),
                             ("clang", "-gdwarf-5", "-gpubnames", "-fuse-ld=lld",
                              "-Wl,--gdb-index"),
                             ("clang", "-gdwarf-4", "-fno-asynchronous-unwind-tables")]:
        run(folder, compiler, "-O2", *flags, "-ffunction-sections", "-nostartfiles", "-o", "small",
            "-Wl,-e,main,--gc-sections,-z,noseparate-code,-z,norelro",
            PROGRAMS / "nested_inlines.c")
        yield (folder / "small").read_bytes()
    run(folder, "gcc", "-O2", "-shared", "-fPIC", "-o", "small", PROGRAMS / "nested_inlines.c")
    whole = (folder / "small").read_bytes()
    yield whole[:40] + bytes(8) + whole[48:]  # without section headers


def probed_files(folder):
    run(folder, "gcc", "-O2", "-g", "-nostartfiles", "-o", "guarded", PROGRAMS / "guarded.c",
        "-Wl,-e,main,-z,noseparate-code,-z,norelro")
    return [(folder / "guarded").read_bytes()]


def cfi_inputs():
    expression = bytes.fromhex("7708 8000 3f1a 3b2a 3324 22")  # finds the CFA in a PLT
    program = bytes.fromhex("41 0e10 8602 0a 43 0d06 0b 0f0b") + expression
    common = struct.pack("<I", 0) + b"\1zR\0\1\x78\x10\1\3\x0c\7\x08"
    function = struct.pack("<IIIB", len(common) + 8, 0, 0x80, 0) + program
    section = b"".join(struct.pack("<I", len(entry)) + entry for entry in (common, function))
    return [b"\0" + content for content in (expression, program, section)]


def make_seeds(folder):
    recordings = make_recordings(folder)
    libraries = list(elf_files(folder))
    return {target: [text.encode() for text in texts] for target, texts in TEXTS.items()} | {
        "records": recordings.values(),
        "samples": [bytes([consumer]) + recordings[name] for consumer in range(CONSUMER_COUNT)
                    for name in ("stacks", "piped", "tracepoints")],
        "own_sections": own_sections(recordings["named"]),
        "format": [text + bytes(9) + VALUES for text in formats()],
        "eventheader": [bytes(8) + event for event in eventheader_events()],
        "jitdump": [jitdump("<"), jitdump(">")],
        "runtimes": processes(),
        "cfi": cfi_inputs(),
        "probes": probed_files(folder),
        "elf": libraries,
        "archive": libraries,
        "generated": described_jitdumps(),
    }


def main(destination):
    programs = destination.with_name("programs")  # kept, so that the seeds' stacks can be unwound
    programs.mkdir(parents=True, exist_ok=True)
    for target, seeds in make_seeds(programs).items():
        (destination / target).mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(seeds):
            (destination / target / f"seed-{number}").write_bytes(seed)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
