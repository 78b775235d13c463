"""`perch stat` and `list` with hardware counters and kprobes, and at each paranoid level."""

import json

from support.counts import stat_lines, stat_values, value
from vm import GuestCase


class Counting(GuestCase):
    def test_the_default_events_and_their_figures(self):
        lines = {line["event"]: line for line in stat_lines(self, self.compile("counted.c"), 2000)}
        self.assertAlmostEqual(lines["instructions"]["metric-value"], 1, delta=0.01)
        self.assertEqual(lines["instructions"]["metric-unit"], "insn per cycle")
        self.assertAlmostEqual(lines["cycles"]["metric-value"], 1, delta=0.02)
        self.assertEqual(lines["cycles"]["metric-unit"], "GHz")
        self.assertEqual(lines["stalled-cycles-backend"]["metric-unit"], "backend cycles idle")
        self.assertEqual(value(lines["branches"]), "<not supported>")

    def test_a_named_metric(self):
        cycles, instructions = stat_lines(self, "-M", "IPC", self.compile("counted.c"), 2000)
        self.assertEqual((cycles["event"], instructions["metric-unit"]),
                         ("cycles", "insn per cycle"))
        self.assertAlmostEqual(instructions["metric-value"], 1, delta=0.01)

    def test_multiplexed_counts_are_scaled_and_marked(self):
        command = ["-e", ",".join(["instructions:D"] + ["instructions"] * 10),
                   self.compile("counted.c"), 4000]
        exact, *shared = stat_lines(self, *command)
        for line in shared:
            self.assertAlmostEqual(line["pcnt-running"], 50, delta=15)
            self.assertAlmostEqual(value(line) / value(exact), 1, delta=0.05)
        exact, *shared = stat_values(self, "--no-scale", *command)
        self.assertAlmostEqual(sum(shared) / exact, 5, delta=0.25)
        self.assertRegex(self.perch("stat", *command).stderr, r"instructions +\(\d\d\.\d\d%\)")

    def test_a_group_that_never_fits_is_explained(self):
        events = "instructions:D,{" + ",".join(["instructions"] * 6) + "}"
        text = self.perch("stat", "-e", events, "true").stderr
        self.assertEqual(text.count("<not counted>"), 6)
        self.assertIn("split the group", text)

    def test_children_inherit_kprobes(self):
        self.compile("counted.c")
        counts = stat_values(self, "-e", "kprobe:__arm64_sys_getppid,kretprobe:__arm64_sys_getppid",
                             "sh", "-c", "./counted 20; ./counted 300; true")
        self.assertEqual(counts, [321, 321])  # the shell makes one call itself

    def test_list_marks_what_the_pmu_lacks(self):
        events = json.loads(self.perch("list", "--json", "hardware", "pmu").stdout)
        available = {event["name"]: event["available"] for event in events}
        self.assertTrue(available["instructions"] and available["armv8_pmuv3/inst_retired/"])
        self.assertFalse(available["branches"])

    def test_each_paranoid_level_allows_what_it_should(self):
        self.drop_privileges()
        for level in (-1, 0, 1, 2, 3):
            self.sysctl("kernel.perf_event_paranoid", level)
            for flags, needed in (["-e", "cycles:u"], 2), (["-e", "cycles:k"], 1), (["-a"], 0):
                with self.subTest(level=level, flags=flags):
                    result = self.perch("stat", *flags, "true", status=int(level > needed))
                    self.assertIn(f"perf_event_paranoid={needed}" if level > needed else "elapsed",
                                  result.stderr)
            if level < 3:
                line, = stat_lines(self, "-e", "cycles", "true")
                self.assertEqual(line["event"], "cycles:u" if level == 2 else "cycles")
                self.assertGreater(value(line), 0)
        self.assertIn("[not permitted]", self.perch("list", "task-clock").stdout)

    def test_tracefs_is_mounted_for_root_and_explained_to_others(self):
        command = ["stat", "-e", "sched:sched_switch", "true"]
        self.shell("umount /sys/kernel/tracing || true")
        self.drop_privileges()
        self.assertIn("sudo mount -t tracefs", self.perch(*command, status=1).stderr)
        self.assertEqual(self.guest.run([self.perch_path, *command]).returncode, 0)
        self.assertIn("remount", self.perch(*command, status=1).stderr)
