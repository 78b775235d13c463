"""Any number of threads gives the same bytes."""

import json
import shutil

from support import PERCH, TESTS, Case, share
from support.calls import needs_root
from support.tracepoints import Recording, format_text

CASES = TESTS / "cases/programs"
FOLDED = ("export", "-f", "folded")
FINISHED_ROUND = 68


class Jobs(Case):
    def record(self, *words, copy_size=8192):
        self.perf_record("-e", "cpu-clock", "-F", 5000, "--call-graph", f"dwarf,{copy_size}",
                         "-m", "4M", "-k", "mono", *words)

    def assert_same(self, *commands, **options):
        for command in commands:
            results = [self.perch(*command, "--jobs", jobs, text=False, **options)
                       for jobs in (1, 2, 16)]
            self.assertTrue(results[0].stdout, command)
            self.assertEqual(len({(each.stdout, each.stderr) for each in results}), 1, command)

    def assert_same_one_by_one(self):
        """A filter on stacks has each interned at once, and this one changes none."""
        for command in (FOLDED, ["script"]):
            self.assertEqual(self.perch(*command, "--jobs", 16).stdout,
                             self.perch(*command, "--hide", "^no such frame$").stdout, command)

    def test_every_output(self):
        self.record(self.compile("split.c"))
        shutil.copy(self.folder / "perf.data", self.folder / "copy.data")
        self.assert_same(["script"], ["report"], ["report", "-i", "perf.data", "-i", "copy.data"],
                         *(["export", "-f", name]
                           for name in ("folded", "jsonl", "svg", "pprof", "html")))
        self.assertGreater(share(self.folded("--jobs", 16), "main", "heavy", "work"), 0.3)

    def test_stacks_that_are_joined(self):
        self.record(self.compile(CASES / "deep.c"), copy_size=1024)
        self.assert_same(FOLDED, ["script"])
        self.assert_same_one_by_one()

    def test_frame_pointers(self):
        self.perf_record("-e", "cpu-clock", "-F", 20000, "-g",
                         self.compile("split.c", "-fno-omit-frame-pointer"))
        self.assert_same(FOLDED, ["script"], ["export", "-f", "speedscope"])
        self.assert_same_one_by_one()

    def test_compressed(self):
        self.record("-z", self.compile("split.c"))
        self.assert_same(FOLDED, ["script"])
        self.assertGreater(share(self.folded("--jobs", 16), "main", "heavy", "work"), 0.3)

    def test_through_a_pipe(self):
        program = self.compile("split.c")
        for flags in ([], ["-z"]):
            stream = self.perf("record", "--no-bpf-event", "-o", "-", "-e", "cpu-clock", "-F", 5000,
                               "--call-graph", "dwarf", *flags, program, text=False).stdout
            self.assert_same((*FOLDED, "-i", "-"), input=stream)
            piped = self.perch(*FOLDED, "-i", "-", "--jobs", 16, input=stream, text=False).stdout
            self.assertIn(b"main;heavy;work", piped)

    def test_a_pipe_that_keeps_bringing_formats(self):
        recording, expected = Recording(), []
        for turn in range(1, 201):
            recording.add_format(turn, "made", format_text(
                f"up{turn}", turn, [("int number", 8, 4, 1)], f'"turn{turn}=%d", REC->number'))
            recording.samples += [recording.attr(turn), recording.tracing_data()]
            for number in range(100):
                recording.add_sample(turn - number % turn, recording.pack("i", number))
                expected.append(f"turn{turn - number % turn}={number}")
            recording.samples += [recording.record(FINISHED_ROUND, b"")] * 2
        recording.formats = {1: recording.formats[1]}  # all that is known at the start
        recording.save(self.folder / "perf.data")
        self.assert_same(["script"])
        lines = self.perch("script", "-F", "trace").stdout.split()
        for line, expected_line in zip(lines, expected, strict=True):
            self.assertEqual(line, expected_line)

    def test_hundreds_of_processes(self):
        self.record("sh", "-c", "for i in $(seq 150); do ls -l /usr/lib | sort; done > /dev/null")
        self.assert_same(FOLDED, ["script"])
        self.assert_same_one_by_one()

    def test_a_large_space_that_keeps_changing(self):
        self.record(self.compile("many_maps.c"), copy_size=4096)
        self.assert_same(FOLDED)
        self.assert_same_one_by_one()

    def test_code_that_is_replaced(self):
        for name in ("jit_map_reuse.c", "jit_dump_reuse.c", "exec.c"):
            with self.subTest(name):
                self.record(self.compile(CASES / name))
                self.assert_same(FOLDED, ["script"])
                self.assert_same_one_by_one()

    @needs_root
    def test_calls(self):
        copy = "dd if=/dev/zero of=/dev/null bs=1 count=20000 status=none"
        self.perch("record", "--syscalls", "sh", "-c", f"{copy} & {copy}; wait; {copy}")
        self.assert_same(["latency", "--json"], ["export", "-f", "trace"], ["script"])
        rows = json.loads(self.perch("latency", "--json", "--calls", "write").stdout)["rows"]
        self.assertEqual(rows[0]["calls"], 60000)

    def test_debug_information_of_many_units(self):
        self.record(self.compile("split.c"))
        shutil.move(self.folder / "perf.data", self.folder / "first.data")
        self.record(PERCH, "script", "-i", "first.data")
        self.assert_same(FOLDED, ["export", "-f", "jsonl"])
