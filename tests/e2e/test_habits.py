"""What people type, and what they are used to from perf."""

import re
import shutil
import signal

from capture import CALL, RecorderCase, totals, wait_until
from rewrite import made
from support import Case
from support.counts import stat_values


class Words(Case):
    def setUp(self):
        super().setUp()
        samples = [made.sample(1, 10**10 + n * n * 10**8, 0x1000 + n) for n in range(5)]
        (self.folder / "a.data").write_bytes(made.recording(*samples))

    def times(self, *flags):
        text = self.perch("script", "a.data", "-F", "time", *flags).stdout
        return [float(word.rstrip(":")) for word in text.split()]

    def test_a_file_is_an_argument(self):
        for command in ("report", "script", "export", "info", "dump"):
            self.assertEqual(self.perch(command, "a.data").stdout,
                             self.perch(command, "-i", "a.data").stdout)
        self.perch("rewrite", "a.data", "-o", "b.data")
        self.assertEqual(sum(self.folded("a.data", "b.data").values()), 10)
        self.assertIn("'absent'", self.perch("annotate", "absent", "a.data", status=1).stderr)

    def test_ranges_of_time(self):
        self.assertEqual(self.times("--time", "10.1,10.9"), [10.1, 10.4, 10.9])
        self.assertEqual(self.times("--time", "10s100ms,10900ms"), [10.1, 10.4, 10.9])
        self.assertEqual(self.times("--time", "+400ms,1m"), [10.4, 10.9, 11.6])

    def test_relative_times(self):
        self.assertEqual(self.times("--reltime"), [0, 0.1, 0.4, 0.9, 1.6])
        self.assertEqual(self.times("--deltatime"), [0, 0.1, 0.3, 0.5, 0.7])
        self.assertEqual(self.times("--reltime", "--time", "0.4,1"), [0, 0.5])
        self.perch("script", "a.data", "--reltime", "--deltatime", status=2)

    def test_relative_times_are_perfs(self):
        self.perf_record("-e", "cpu-clock", self.compile("brief.c"))
        for flag in ("--reltime", "--deltatime"):
            flags = ["script", "-F", "tid,time", "--ns", flag]
            self.assertEqual(self.perch(*flags).stdout, self.perf(*flags).stdout)

    def test_units_in_flags(self):
        self.perch("record", "--duration", "50ms", "-D", "1ms", "--max-size", "1.5GB", "-m", "0.5M",
                   "--call-graph", "dwarf,8K", "sleep", 1000)
        said = self.perch("stat", "-I", "0.02s", "--interval-count", 2, "--timeout", "1h", "-x,",
                          "-e", "cs", "sleep", 1000).stderr
        self.assertEqual(len(said.splitlines()), 2)
        for flag, value in (("--duration", "10x"), ("--max-size", "1.5"), ("--delay", "1G")):
            said = self.perch("record", flag, value, "true", status=2).stderr
            self.assertIn(f"not '{value}'", said)

    def test_a_line_break_in_a_name_does_not_split_a_message(self):
        name = "one\ntwo"
        for words in ([name], ["report", name], ["annotate", name, "a.data"], ["record", name],
                      ["run", name], ["report", "--" + name], ["export", "a.data", "-f", name],
                      ["export", "a.data", "-o", name + "/x.svg"], ["record", "--name", name],
                      ["stat", "-e", name, "true"], ["report", "a.data", "--symfs", name]):
            said = self.perch(*words, status=None).stderr
            self.assertIn("one", said)
            self.assertNotIn("\ntwo", said)

    def test_wide_text_is_named(self):
        recording = (self.folder / "a.data").read_bytes().decode("latin-1")
        for encoding in ("UTF-16LE", "UTF-16BE", "UTF-32LE"):
            for mark in ("\ufeff", ""):
                (self.folder / "plan").write_bytes((mark + '{"events": []}').encode(encoding))
                self.assertIn(encoding, self.perch("run", "plan", "true", status=2).stderr)
                (self.folder / "wide").write_bytes((mark + recording).encode(encoding))
                for command in ("report", "script", "info", "dump"):
                    self.assertRegex(self.perch(command, "wide", status=1).stderr,
                                     f"{encoding}.*PowerShell")


class FromPerf(Case):
    def test_each_of_perfs_commands_is_there_or_has_a_way(self):
        names = set(self.perf("--list-cmds").stdout.split()) - {"help"}
        self.assertGreater(len(names), 20)
        for name in names:
            result = self.perch(name, "--help", status=None)
            self.assertTrue(result.returncode == 0 or "which is perf's; " in result.stderr, name)

    def test_and_each_of_their_flags(self):
        unexplained = []
        for command in ("record", "report", "script", "stat", "top", "annotate", "diff", "list"):
            usage = self.perf(command, "-h", status=None)
            lines = re.findall(r"(?m)^ {4,8}(-\w)?(?:, )?(--[\w-]+)?", usage.stdout + usage.stderr)
            flags = {flag for line in lines for flag in line if flag}
            self.assertGreater(len(flags), 5)
            for flag in flags:
                # One --help may be taken for a value. The other keeps the command from running.
                said = self.perch(command, flag, "--help", "--help", status=None).stderr
                if "has no flag" in said and "which is perf's; " not in said:
                    unexplained.append(f"{command} {flag}")
        self.assertEqual(sorted(unexplained), [])

    def test_stat_record(self):
        self.assertIn("--json -o FILE", self.perch("stat", "record", "true", status=1).stderr)

    def test_a_flag_with_its_value(self):
        self.assertIn("--sort tid", self.perch("report", "--threads=1", status=2).stderr)


class Recording(RecorderCase):
    def test_switch_output_on_a_signal(self):
        self.need_tracepoints()
        recorder = self.launch("-e", CALL, "--switch-output", "--switch-max-files", 2,
                               self.subject, "obey")
        for calls in (3, 5):
            self.tell(recorder, calls)
            self.command("snapshot")
        self.tell(recorder, 7)
        self.finish(recorder)
        self.assertEqual([self.samples(path) for path in self.series()], [5, 7])

    def test_switch_output_at_a_size(self):
        self.need_tracepoints()
        self.record("-e", CALL, "--switch-output=signal,64K,1h", self.subject, "calls", 3000)
        counts = [self.samples(path) for path in self.series()]
        self.assertEqual((sum(counts), len(counts) > 1), (3000, True))
        self.record("--switch-output=10", "true", status=2)

    def test_overwrite_is_a_flight_recorder(self):
        self.need_tracepoints()
        recorder = self.launch("-e", CALL, "--overwrite", "--switch-output", self.subject, "obey")
        self.tell(recorder, 3)
        self.assertFalse((self.folder / "perf.data").exists())
        recorder.send_signal(signal.SIGUSR2)
        wait_until((self.folder / "perf.data").exists)
        self.assertEqual(self.samples(), 3)
        self.finish(recorder)

    def test_a_probe_finds_its_library_as_the_loader_does(self):
        self.need_tracepoints()
        for name in ("libc", "libc.so.6"):
            said = self.record("-e", f"uprobe:{name}:getppid", self.subject, "calls", 7).stderr
            self.assertEqual(totals(said), (7, 0))
        loaded = re.search(r"libc.so.6 => (\S+)", self.run_command("ldd", self.subject).stdout)[1]
        (self.folder / "lib").mkdir()
        shutil.copy(loaded, self.folder / "lib")
        self.env["LD_LIBRARY_PATH"] = str(self.folder / "lib")
        calls = [self.subject, "calls", 7]
        self.assertEqual(stat_values(self, "-e", f"uprobe:libc:getppid,uprobe:{loaded}:getppid",
                                     *calls), [7, 0])
        shutil.copy(loaded, self.folder / "lib/libc.so.5")
        self.assertIn("may be", self.record("-e", "uprobe:libc:getppid", *calls, status=2).stderr)
        self.assertIn("library that the loader knows",
                      self.record("-e", "uprobe:libabsent:f", *calls, status=1).stderr)
