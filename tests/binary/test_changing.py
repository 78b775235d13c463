"""Files that are overwritten, cut or replaced under the commands."""

import json
import os
import shutil
import subprocess
import zlib

from binary.naming import CHAIN, Naming, recording, sample
from support import PERCH, share

CHANGES = {"overwritten": "cp {new} {old}", "cut": "truncate -s 100 {old}",
           "replaced": "cp {new} spare; mv spare {old}"}


class Changing(Naming):
    def test_a_program_and_a_library_while_they_are_recorded(self):
        flags = ["-shared", "-fPIC", "-Dmain=run"]
        self.compile("fixed_code.c", *flags, name="library.old")
        self.compile("fixed_code.c", *flags, "-Dcount_down=wrongfully", name="library.new")
        self.compile("fixed_code.c", name="program.old")
        self.compile("fixed_code.c", "-Dcount_down=wrongfully", name="program.new")
        shutil.copy(self.folder / "library.old", self.folder / "library")
        (self.folder / "host.c").write_text("int run(void); int main(void) { return run(); }")
        self.run_command("gcc", "host.c", "./library", "-o", "host")
        for how, change in CHANGES.items():
            with self.subTest(how):
                steps = ["cp program.old program; cp library.old library; ./program & ./host; wait"]
                steps += [change.format(old=old, new=f"{old}.new")
                          for old in ("program", "library")]
                result = self.perch("record", "-e", "cpu-clock:u", "sh", "-ec", "; ".join(steps))
                for name, comm in (("program", "program"), ("library", "host")):
                    stacks = self.folded("--comms", comm)
                    self.assertEqual(share(stacks, "wrongfully"), 0)
                    if not share(stacks, "count_down"):
                        self.assertRegex(result.stderr, f"/{name} (was|is) ")

    def test_a_program_while_its_names_are_read(self):
        self.compile("split.c", name="old")
        self.compile("split.c", "-Dlight=wrong", "-Din_child=is_wrong", name="new")
        shutil.copy(self.folder / "old", self.folder / "program")
        self.perf_record("-N", "-e", "cpu-clock:u", "-F", 5000, "--call-graph", "dwarf,2048",
                         "./program")
        for how, change in CHANGES.items():
            with self.subTest(how):
                shutil.copy(self.folder / "old", self.folder / "program")
                reader = self.start(PERCH, "export", "-f", "jsonl", stdout=subprocess.PIPE,
                                    stderr=subprocess.PIPE)
                while b"heavy" not in (line := reader.stdout.readline()):
                    self.assertTrue(line)
                self.run_command("sh", "-ec", change.format(old="program", new="new"))
                rest, warnings = reader.stdout.read(), reader.stderr.read().decode()
                self.assertEqual(reader.wait(), 0, warnings)
                self.assertNotIn(b"wrong", rest)
                if how == "replaced" or "/program " not in warnings:
                    self.assertIn(b"in_child", rest)

    def test_a_recording_while_it_is_read(self):
        count = 120_000
        old, new = (recording([sample(0x1000, time, pid) for time in range(1, count + 1)])
                    for pid in (1111, 2222))
        (self.folder / "new").write_bytes(new)
        for how, change in CHANGES.items():
            with self.subTest(how):
                (self.folder / "perf.data").write_bytes(old)
                os.utime(self.folder / "perf.data", (0, 0))
                reader = self.start(PERCH, "export", "-f", "jsonl", stdout=subprocess.PIPE,
                                    stderr=subprocess.PIPE)
                lines = [reader.stdout.readline()]  # the full pipe now holds it up
                self.run_command("sh", "-ec", change.format(old="perf.data", new="new"))
                lines += reader.stdout.readlines()
                warnings = reader.stderr.read().decode()
                self.assertEqual(reader.wait(), 0, warnings)
                self.assertEqual({line.split(b'"pid":')[1][:4] for line in lines}, {b"1111"})
                self.assertEqual(json.loads(lines[-1])["time"], len(lines))
                self.assertEqual(len(lines) == count, how == "replaced")
                self.assertEqual(warnings.count("cut or overwritten"), how != "replaced")

    def record_stack_copies(self):
        self.compile("fixed_code.c", name="program")
        self.perch("record", "-e", "cpu-clock:u", "-F", "5000", "--no-unwind", "sh", "-c",
                   "for i in 1 2 3 4 5 6; do ./program; done")
        path = self.folder / "perf.data"
        self.assertGreater(path.stat().st_size, 4 << 20)
        return path

    def test_stack_copies_that_are_cut_while_they_are_unwound(self):
        path = self.record_stack_copies()
        whole = self.perch("export", "-f", "jsonl", text=False).stdout
        reader = self.start(PERCH, "export", "-f", "jsonl", stdout=subprocess.PIPE,
                            stderr=subprocess.PIPE)
        output = reader.stdout.readline()
        os.truncate(path, 100)
        output += reader.stdout.read()
        warnings = reader.stderr.read().decode()
        self.assertEqual(reader.wait(), 0, warnings)
        self.assertLess(len(output), len(whole))
        self.assertEqual(output, whole[:len(output)])
        self.assertEqual(warnings.count("cut or overwritten"), 1, warnings)

    def test_threads_change_neither_results_nor_warnings(self):
        path = self.record_stack_copies()
        whole = path.read_bytes()
        middle = len(whole) // 2
        for how, content in (("whole", whole), ("cut", whole[:middle]),
                             ("damaged", whole[:middle] + bytes(1 << 17) + whole[middle:])):
            with self.subTest(how):
                path.write_bytes(content)
                one, many = (self.perch("export", "-f", "folded", "--jobs", jobs)
                             for jobs in ("1", "4"))
                self.assertIn("count_down", one.stdout)
                self.assertEqual((one.stdout, one.stderr), (many.stdout, many.stderr))

    def test_a_sparse_debug_file_costs_no_memory(self):
        program = self.compile("nested_inlines.c", "-Wl,--build-id=none")
        mark = self.symbols(program)["mark"]
        debug = self.split_off_debug(program)
        crc, size = zlib.crc32(debug.read_bytes()), debug.stat().st_size
        for _ in range(256):
            crc = zlib.crc32(bytes(1 << 20), crc)
        os.truncate(debug, size + (256 << 20))
        link = debug.name.encode().ljust(24, b"\0")[:(len(debug.name) + 4) // 4 * 4]
        (self.folder / "link").write_bytes(link + crc.to_bytes(4, "little"))
        self.run_command("objcopy", "--add-section", ".gnu_debuglink=link", program)
        self.assertEqual(self.names(self.hits(program, [mark])), [CHAIN])
        os.truncate(debug, 4 << 30)
        reader = self.start(PERCH, "report", stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(reader.pid, 0)
        self.assertEqual(status, 0)
        self.assertLess(usage.ru_maxrss, 200 << 10)
