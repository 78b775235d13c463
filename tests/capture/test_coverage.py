"""The CPU time that short threads hide from sampling is measured, stored and told."""

import re

from capture import RecorderCase, totals

SHORT = ["./short_threads", 600, 300]
MISSED = r"([\d.]+)% of CPU time missed: short threads.*-F.*--whole-cpus"


class Coverage(RecorderCase):
    def setUp(self):
        super().setUp()
        self.compile("short_threads.c")

    def quality(self, *flags):
        return self.info(*flags)["quality"]

    def assert_quiet(self, *arguments):
        self.assertNotIn("missed", self.record(*arguments).stderr)
        self.assertIsNone(self.quality().get("missed_advice"))

    def check_short_threads(self):
        said = self.record("-e", "cpu-clock", *SHORT).stderr
        quality = self.quality()
        # The program burns 360 ms by its own clock, and a sample stands for 1 ms.
        self.assertGreater(quality["cpu_time_ns"], 340e6)
        self.assertAlmostEqual(quality["sampled_ns"] / 1.001e6, totals(said)[0], delta=1)
        self.assertGreater(quality["missed_ns"] / 1e6, 0.9 * (360 - totals(said)[0]))
        self.assertTrue(quality["poor"])
        share = re.search(MISSED, said)[1]
        self.assertAlmostEqual(float(share), 100 * quality["missed_ns"] / quality["cpu_time_ns"],
                               delta=0.06)
        self.assertRegex(self.perch("report").stdout, f"CPU time: {share}% .* missed: short")
        self.assertRegex(self.perch("info").stdout, rf"missed CPU time .*\({share}%\): short")
        return quality

    def test_short_threads_are_told_of_everywhere(self):
        quality = self.check_short_threads()
        self.assertEqual(self.perf_samples(), quality["samples"])
        self.perch("rewrite", "perf.data", "--endian", "big", "-o", "big.data")
        self.assertEqual(self.quality("big.data")["missed_ns"], quality["missed_ns"])

    def test_and_to_a_user(self):
        self.drop_privileges()
        self.check_short_threads()

    def test_a_higher_rate_is_a_remedy(self):
        self.record("-e", "cpu-clock", "-F", 20000, "--call-graph", "none",
                    "./short_threads", 200, 900)
        quality = self.quality()
        self.assertLess(quality["missed_ns"], 0.1 * quality["cpu_time_ns"])

    def test_each_file_of_a_series_has_its_own(self):
        said = self.record("-e", "cpu-clock", "--rotate", "50ms", *SHORT).stderr
        parts = [self.quality(path) for path in self.series()]
        self.assertGreater(len([part for part in parts if part.get("missed_ns")]), 1)
        used, missed, sampled = (sum(part.get(key, 0) for part in parts)
                                 for key in ("cpu_time_ns", "missed_ns", "sampled_ns"))
        self.assertAlmostEqual(sampled / 1.001e6, totals(said)[0], delta=len(parts))
        self.assertAlmostEqual(100 * missed / used, float(re.search(MISSED, said)[1]), delta=0.06)

    def test_a_backtrack_counts_only_its_window(self):
        self.assert_quiet("--backtrack", "100ms", "sh", "-c",
                          "./short_threads 600 300; ./short_threads 1 400000")
        self.assertLess(self.quality()["cpu_time_ns"], 800e6)

    def test_ordinary_programs_raise_no_alarm(self):
        self.assert_quiet("true")
        self.assert_quiet("./short_threads", 8, 20000)
        self.assert_quiet("-e", "page-faults", *SHORT)

    def test_nor_does_time_in_the_kernel_that_a_user_cannot_see(self):
        self.drop_privileges()
        self.assert_quiet("./short_threads", 30, 8000, "kernel")

    def test_nor_do_tasks_that_are_left_out(self):
        self.assert_quiet("--no-inherit", *SHORT)
        self.assert_quiet("--exclude-process", "short_threads", *SHORT)

    def test_nor_do_threads_that_ended_while_sampling_was_off(self):
        recorder = self.launch("-D", -1, "--all-user", "sh", "-c", "./short_threads 600 100; "
                               "echo ready; read x; ./short_threads 1 100000 kernel")
        self.command("enable")
        self.assertNotIn("missed", self.finish(recorder))
        self.assertGreater(self.quality()["cpu_time_ns"], 190e6)

    def test_it_belongs_to_the_first_event(self):
        self.record("-e", "cpu-clock,page-faults", *SHORT)
        self.assertNotIn("missed_ns", self.quality("--event", "page-faults"))
