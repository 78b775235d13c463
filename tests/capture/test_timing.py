"""When the recorder records: limits, control, backtracking and rotation."""

import signal
import time

from capture import CALL, RecorderCase, totals, wait_until
from support import share


class Timing(RecorderCase):
    def test_duration_ends_the_workload(self):
        self.record("--duration", "0.3", self.compile("endless.c"))
        times = [sample["time"] for sample in self.jsonl()]
        self.assertTrue(times)
        self.assertTrue(self.info()["complete"])

    def test_delay(self):
        self.need_tracepoints()
        script = "./subject calls 5; sleep 3; exec ./subject calls 70"
        self.assertEqual(totals(self.record("-e", CALL, "-D", "1500", "sh", "-c", script).stderr),
                         (70, 0))

    def test_max_size(self):
        self.need_tracepoints()
        said = self.record("-e", CALL, "--max-size", "64K", self.subject, "calls", 10**10).stderr
        self.assertIn("size limit", said)
        self.assertTrue(self.info()["complete"])
        self.assertAlmostEqual((self.folder / "perf.data").stat().st_size, 65536, delta=16384)

    def test_control(self):
        self.need_tracepoints()
        recorder = self.launch("-e", CALL, "-g", "-D", "-1", self.subject, "obey")
        for calls, word in ((1, "enable"), (2, "disable"), (40, "enable\r"), (80, "stop")):
            self.tell(recorder, calls)
            self.command(word)
        self.assertEqual(recorder.wait(), 0)
        stacks = self.folded()
        self.assertEqual((stacks.total(), share(stacks, "obey", "hit")), (82, 1))

    def test_a_wait_that_is_open_at_enabling_counts_from_then(self):
        recorder = self.launch("--off-cpu", "-D", "-1", self.subject, "obey")
        time.sleep(0.2)
        before = time.monotonic()
        self.command("enable")
        time.sleep(0.5)
        self.finish(recorder)
        waits = [sample["period"] for sample in self.jsonl("--event", "offcpu-time")]
        self.assertTrue(0.45 < sum(waits) / 1e9 < time.monotonic() - before + 0.05, waits)


class Backtracking(RecorderCase):
    def test_snapshots_hold_the_recent_past(self):
        self.need_tracepoints()
        recorder = self.launch("-e", CALL, "-g", "--backtrack", "1", self.subject, "obey")
        self.tell(recorder, 5000)
        time.sleep(1.1)
        self.subject.unlink()
        self.assertFalse((self.folder / "perf.data").exists())
        self.tell(recorder, 30)
        self.command("snapshot")
        self.assertEqual((self.samples(), self.perf_samples()), (30, 30))
        recorder.send_signal(signal.SIGUSR2)
        wait_until(self.series)
        time.sleep(1.1)
        self.tell(recorder, 7)
        self.finish(recorder)
        stacks = self.folded()
        self.assertEqual((stacks.total(), share(stacks, "obey", "hit")), (7, 1))
        self.assertEqual((len(self.series()), self.samples(self.series()[0])), (2, 30))

    def test_its_memory_is_bounded(self):
        self.need_tracepoints()
        self.record("-e", CALL, "--backtrack", "100", "--max-size", "64K",
                    self.subject, "calls", 20000)
        self.assertTrue(500 < self.samples() < 1000, self.samples())
        self.assertEqual({sample["comm"] for sample in self.jsonl()}, {"subject"})


class Rotation(RecorderCase):
    def test_no_hit_is_lost_or_doubled(self):
        self.need_tracepoints()
        recorder = self.launch("-e", CALL, "-g", "--rotate", "0.1", "--label", "host=a=b",
                               self.subject, "obey")
        calls = 0
        while len(self.series()) < 4:
            self.tell(recorder, 5)
            calls += 5
            time.sleep(0.001)
        self.assertEqual(totals(self.finish(recorder)), (calls, 0))
        self.subject.unlink()
        samples = [sample for path in self.series() for sample in self.jsonl("-i", path)]
        self.assertEqual(len(samples), calls)
        self.assertEqual(len({sample["time"] for sample in samples}), calls)
        self.assertEqual({(sample["comm"], sample["stack"][1]["function"]) for sample in samples},
                         {("subject", "hit")})
        self.assertEqual(sum(map(self.perf_samples, self.series())), calls)
        for path in self.series():
            info = self.info("-i", path)
            self.assertEqual((info["complete"], info["labels"]), (True, {"host": "a=b"}))
        self.assertEqual(list(self.folder.glob(".perf*")), [])

    def test_only_the_newest_are_kept(self):
        self.need_tracepoints()
        (self.folder / "perf.data.notes").touch()
        recorder = self.launch("-e", CALL, "--rotate", "1000", "--keep", "2", self.subject, "obey")
        for calls in (1, 2, 3):
            self.tell(recorder, calls)
            self.command("snapshot")
        self.tell(recorder, 4)
        self.finish(recorder)
        self.assertEqual([self.samples(path) for path in self.series()], [3, 4])
        self.assertTrue((self.folder / "perf.data.notes").exists())

    def test_the_file_of_a_killed_recorder_joins_the_next_series(self):
        recorder = self.launch("--rotate", "1000", self.subject, "obey")
        wait_until(lambda: any(path.stat().st_size for path in self.folder.glob(".perf*")))
        self.assertNotIn(".cut", self.record("--rotate", "1000", "true").stderr)
        recorder.kill()
        recorder.wait()
        self.assertIn(".cut", self.record("--rotate", "1000", "true").stderr)
        self.assertEqual([path.suffix == ".cut" for path in self.series()], [False, True, False])
        self.record("--rotate", "1000", "--keep", "1", "true")
        self.assertEqual(len(list(self.folder.glob("*perf.data*"))), 1)
