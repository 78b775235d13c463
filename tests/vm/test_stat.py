"""`perch stat` and `list` with hardware counters, on the whole machine and at each paranoid level."""

import json

from support.counts import stat_lines, stat_values, value
from vm import GuestCase

ROUND = "uprobe:counted:one_round"


class OneCpu(GuestCase):
    def test_the_default_events_and_their_figures(self):
        lines = {line["event"]: line for line in stat_lines(self, self.compile("counted.c"), 2000)}
        self.assertAlmostEqual(lines["instructions"]["metric-value"], 1, delta=0.01)
        self.assertEqual(lines["instructions"]["metric-unit"], "insn per cycle")
        self.assertAlmostEqual(lines["cycles"]["metric-value"], 1, delta=0.02)
        self.assertEqual(lines["cycles"]["metric-unit"], "GHz")
        self.assertEqual(lines["stalled-cycles-backend"]["metric-unit"], "backend cycles idle")
        self.assertEqual(value(lines["branches"]), "<not supported>")

    def test_multiplexed_counts_are_scaled_and_marked(self):
        command = ["-e", ",".join(["instructions:D"] + ["instructions"] * 10),
                   self.compile("counted.c"), 20000]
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


class TwoCpus(GuestCase):
    cpus = 2
    SPREAD = ["sh", "-c", "taskset 1 ./counted 30; taskset 2 ./counted 500"]

    def setUp(self):
        super().setUp()
        self.compile("counted.c")

    def counts_by(self, key, *arguments):
        return [(line[key], value(line)) for line in stat_lines(self, *arguments)]

    def test_all_cpus_together_and_apart(self):
        self.assertEqual(stat_values(self, "-a", "-e", ROUND, *self.SPREAD), [530])
        self.assertEqual(stat_values(self, "-C", 1, "-e", ROUND, *self.SPREAD), [500])
        self.assertEqual(self.counts_by("cpu", "-aA", "-e", ROUND, *self.SPREAD),
                         [("0", 30), ("1", 500)])
        cores = self.counts_by("core", "-a", "--per-core", "-e", ROUND, *self.SPREAD)
        self.assertEqual([count for _, count in cores], [30, 500])
        socket, = stat_lines(self, "-a", "--per-socket", "-e", ROUND, *self.SPREAD)
        self.assertEqual((socket["aggregate-number"], value(socket)), (2, 530))

    def test_the_layouts_by_cpu(self):
        text = self.perch("stat", "-aA", "-e", ROUND, *self.SPREAD).stderr
        self.assertRegex(text, f"'system wide':\n\nCPU0 +30 +{ROUND}\nCPU1 +500 +{ROUND}\n")
        text = self.perch("stat", "-aA", "-x,", "-e", ROUND, *self.SPREAD).stderr
        self.assertRegex(text, rf"^CPU0,30,,{ROUND},\d+,100.00,,\nCPU1,500,")

    def test_without_a_target_it_counts_the_machine(self):
        clock, cycles = stat_lines(self, "-e", "cpu-clock,cycles", "--timeout", 1000)
        self.assertAlmostEqual(clock["metric-value"], 2, delta=0.5)
        self.assertGreater(value(cycles), 0)

    def test_cgroups(self):
        self.shell("mkdir /sys/fs/cgroup/a /sys/fs/cgroup/b /sys/fs/cgroup/idle")
        command = ["sh", "-c", "./counted 4; echo $$ >/sys/fs/cgroup/a/cgroup.procs; ./counted 30; "
                               "echo $$ >/sys/fs/cgroup/b/cgroup.procs; ./counted 500"]
        self.assertEqual(self.counts_by("cgroup", "-e", f"{ROUND},{ROUND}", "-G", "a", *command),
                         [("a", 30), ("a", 30)])
        self.assertEqual(
            self.counts_by("cgroup", "-e", f"{ROUND},{ROUND},{ROUND}", "-G", "b,,a", *command),
            [("b", 500), ("", 534), ("a", 30)])
        busy, idle = stat_values(self, "-e", "cycles", "--for-each-cgroup", "b,idle", *command)
        self.assertGreater(busy, 0)
        self.assertEqual(idle, "<not counted>")
        self.assertIn("absent", self.perch("stat", "-G", "absent", "true", status=1).stderr)
