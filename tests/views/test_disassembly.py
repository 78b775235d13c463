"""`annotate --asm`, beside perf and objdump."""

import os
import re
import struct
import subprocess

from binary.naming import NO_SUCH_PID, Naming, mapping, recording, sample
from binary.test_jit import ANONYMOUS, CODE, move
from support import NOBODY, PROGRAMS

ROW = re.compile(r"^(.{9})(.{9}) *([0-9a-f]+):([ │─┌└├┬┴┼►]*)(.*)$", re.MULTILINE)
X86_LOOP = bytes.fromhex("ffcf 75fc c3")  # 1: dec %edi; jnz 1b; ret
AARCH64_LOOP = struct.pack("<3I", 0xF1000400, 0x54FFFFE1, 0xD65F03C0)  # likewise
EM_X86_64, EM_AARCH64, EM_RISCV = 62, 183, 243


def percent(cell):
    return float(cell.strip(" %") or 0)


def instructions(text):
    """The local share, the total, the margin and the words, by address."""
    return {int(address, 16): (percent(local), percent(total), margin.strip(),
                               " ".join(words.split()))
            for local, total, address, margin, words in ROW.findall(text)}


def jitdump(machine, entries):
    content = struct.pack("<6IQQ", 0x4A695444, 1, 40, machine, 0, NO_SUCH_PID, 0, 0)
    for kind, time, numbers, rest in entries:
        body = struct.pack(f"<II{len(numbers)}Q", 0, 0, *numbers) + rest
        content += struct.pack("<IIQ", kind, 16 + len(body), time) + body
    return content


def load(time, start, name, code):
    return 0, time, [start, start, len(code), 0], name.encode() + b"\0" + code


class Disassembly(Naming):
    def asm(self, *words):
        return self.perch("annotate", "--asm", *words).stdout

    def refusal(self, *words):
        result = self.perch("annotate", "--asm", *words, status=1)
        self.assertEqual(result.stdout, "")
        return result.stderr

    def write(self, records):
        (self.folder / "perf.data").write_bytes(recording(records))

    def test_shares_equal_perfs(self):
        self.perf_record("-e", "cpu-clock:u", "-F", 4000, "-g", self.compile("lines.c"))
        for function in ("main", "called"):
            text = self.perf("annotate", "--stdio", "-s", function).stdout
            theirs = {int(address, 16): float(share) for share, address
                      in re.findall(r"^ +(\d+\.\d\d) +: +([0-9a-f]+):", text, re.MULTILINE)}
            self.assertAlmostEqual(sum(theirs.values()), 100, delta=0.5)
            ours = {address: row[0] for address, row in instructions(self.asm(function)).items()}
            self.assertEqual(ours, theirs)

    def test_source_arrows_and_calls(self):
        self.drop_privileges()
        self.perch("record", self.compile("lines.c"))
        text = self.asm("--source-dir", PROGRAMS)
        self.assertRegex(text, r"^# main: ")
        self.assertRegex(text, r"lines.c:14.*\n.* lines.c:5.*\[inlined inlined\]\n.*[0-9a-f]:")
        rows = instructions(text)
        [call] = [row for row in rows.values() if re.fullmatch(r"→ \w+ called", row[3])]
        self.assertAlmostEqual(call[1], 25, delta=5)
        loops = [row for row in rows.values() if row[3].startswith("↑") and row[2]]
        self.assertTrue(loops)
        for row in loops:
            self.assertIn("►", rows[int(row[3].split()[-1], 16)][2])
        self.assertEqual(instructions(self.asm("inlined")), rows)

    def test_indirect_calls_are_named(self):
        self.perch("record", self.compile("indirect.c", "-fno-plt"))
        text = self.asm("dispatch")
        self.assertIn("# sampled: often, and others\n", text)
        if os.uname().machine == "x86_64":
            self.assertIn("(%rip)  # getppid\n", text)

    def test_another_build_is_never_read(self):
        for flag, cause in (("-Wl,--build-id", "not the build"),
                            ("-Wl,--build-id=none", "not the build|newer than the recording")):
            program = self.compile("indirect.c", flag)
            self.perch("record", program)
            self.assertTrue(instructions(self.asm("often")))
            other = self.compile("indirect.c", flag, "-O1", name="other")
            program.write_bytes(other.read_bytes())
            self.assertRegex(self.refusal("often"), cause)
        program.unlink()
        self.assertIn("is missing", self.refusal("often"))

    def test_root_reads_only_what_the_recordings_owner_could(self):
        if os.geteuid() != 0:
            self.skipTest("only root can give a file away")
        program = self.compile("indirect.c")
        program.chmod(0o700)
        self.perch("record", program)
        self.assertTrue(instructions(self.asm("often")))
        os.chown(self.folder / "perf.data", NOBODY, NOBODY)
        self.assertIn("the recording's owner", self.refusal("often"))

    def test_the_c_library_is_cut_where_objdump_cuts_it(self):
        """Its string functions have instructions that Capstone does not know."""
        libc = os.path.realpath(re.search(r"=> (\S*/libc\.so\S*)",
                                          self.run_command("ldd", self.perch_path).stdout)[1])
        digits = self.build_id(libc)
        symbols = self.run_command(
            "nm", "-S", f"/usr/lib/debug/.build-id/{digits[:2]}/{digits[2:]}.debug").stdout
        wanted = r"^(\w+) (\w+) t (__(?:strlen|strchr|memchr)_(?:evex|evex512|asimd|generic))$"
        functions = re.findall(wanted, symbols, re.MULTILINE)
        self.assertTrue(functions)
        for start, size, name in functions:
            first = int(start, 16)
            self.write(self.hits(libc, [first]))
            text = self.run_command("objdump", "-d", "--no-show-raw-insn", libc,
                                    f"--start-address={first}",
                                    f"--stop-address={first + int(size, 16)}").stdout
            theirs = [int(address, 16) for address in re.findall(r"^ +(\w+):", text, re.MULTILINE)]
            self.assertEqual(list(instructions(self.asm())), theirs, name)

    def test_aarch64(self):
        program = self.folder / "calls"
        subprocess.run(["aarch64-linux-gnu-as", PROGRAMS / "calls.s", "-o", f"{program}.o"],
                       check=True)
        self.run_command("aarch64-linux-gnu-ld", "--build-id", f"{program}.o", "-o", program)
        start = self.symbols(program)["_start"]
        self.write(self.hits(program, [start + 4] * 3 + [start + 8]))
        self.assertEqual(list(instructions(self.asm()).values()), [
            (0, 0, "┌──", f"↓ cbz x0, {start + 20:x}"),
            (75, 75, "│┌►", "subs x0, x0, #1"),
            (25, 25, "│└─", f"↑ b.ne {start + 4:x}"),
            (0, 0, "│", "→ bl helper"),
            (0, 0, "│", ".inst 0xffffffff"),
            (0, 0, "└─►", "← ret")])

    def write_jit(self, machine, entries, *hits):
        self.dump = self.folder / f"jit-{NO_SUCH_PID}.dump"
        self.dump.write_bytes(jitdump(machine, entries))
        self.write([mapping(self.dump, 0x1000, 0x1000), ANONYMOUS,
                    *(sample(ip, time) for ip, time in hits)])

    def words(self, *flags):
        return [row[3] for row in instructions(self.asm(*flags)).values()]

    def test_jitdump_code_is_that_of_its_time(self):
        call = b"\xe8" + struct.pack("<i", 0x100 - 5)
        entries = [load(100, CODE, "first", X86_LOOP), load(150, CODE + 0x100, "helper", b"\xc3"),
                   load(200, CODE, "second", call + b"\xc3"), move(300, CODE, 2 * CODE, 6)]
        self.write_jit(EM_X86_64, entries, (CODE + 2, 150), (2 * CODE, 350))
        for _ in ("with names from the dump", "with stored names"):
            self.assertEqual(self.words("first"), ["decl %edi", f"↑ jne {CODE:x}", "← retq"])
            self.assertEqual(self.words("second"), ["→ callq helper", "← retq"])
            self.perch("rewrite", "--embed-symbols", "-o", "perf.data")
        self.dump.write_bytes(jitdump(EM_X86_64, [load(101, CODE, "first", X86_LOOP)]))
        self.assertIn("lacks the code that ran", self.refusal("first"))

    def test_the_summarys_name_stands_for_every_tier(self):
        entries = [load(1, CODE, "JS:^f", X86_LOOP), load(1, CODE + 16, "JS:*f", b"\xc3")]
        self.write_jit(EM_X86_64, entries, (CODE, 5), (CODE + 16, 5), (CODE + 16, 6))
        self.assertEqual(self.words("JS:*f"), ["← retq"])
        self.assertEqual(self.words("JS:f"), ["← retq", "decl %edi", f"↑ jne {CODE:x}", "← retq"])

    def test_a_jitdump_names_its_machine(self):
        self.write_jit(EM_AARCH64, [load(1, CODE, "loop", AARCH64_LOOP)], (CODE, 5))
        self.assertEqual(self.words(), ["subs x0, x0, #1", f"↑ b.ne {CODE:x}", "← ret"])
        self.write_jit(EM_RISCV, [load(1, CODE, "loop", AARCH64_LOOP)], (CODE, 5))
        self.assertIn("only x86 and aarch64", self.refusal())

    def test_samples_within_an_instruction_are_counted(self):
        self.write_jit(EM_X86_64, [load(1, CODE, "loop", X86_LOOP)], (CODE, 5), (CODE + 1, 6))
        self.assertIn("50.00% of its own samples lie at the start of no instruction", self.asm())

    def test_local_shares_round_as_perfs_do(self):
        self.write_jit(EM_X86_64, [load(1, CODE, "loop", X86_LOOP)], (CODE, 5),
                       *[(CODE + 2, 6)] * 31)
        self.assertEqual([row[0] for row in instructions(self.asm()).values()], [3.12, 96.88, 0])

    def test_choosing_the_function(self):
        entries = [load(1, CODE, "Queue::push", X86_LOOP),
                   load(1, CODE + 16, "Stack::push", b"\xc3"),
                   (0, 1, [CODE + 32, CODE + 32, 1, 0], b"lost\0")]
        self.write_jit(EM_X86_64, entries, (CODE, 5), *[(CODE + 16, 5)] * 3, *[(CODE + 32, 5)] * 4)
        self.assertRegex(self.refusal("push"),
                         r"37.50%  Stack::push\n.*12.50%  Queue::push\n.*fits 2 functions")
        result = self.perch("annotate", "--asm", "perf.data")
        self.assertRegex(result.stdout, r"^# Stack::push: 37.50%")
        self.assertIn("passing over 1 hotter function: cannot disassemble lost", result.stderr)
