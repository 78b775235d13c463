"""Counting on all CPUs, on some, and in cgroups."""

import json

from support.counts import stat_lines, stat_values, tally_table, value
from vm import GuestCase

ROUND = "uprobe:counted:one_round"


class Targets(GuestCase):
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

    def test_a_plan_without_a_command_measures_the_machine_for_its_duration(self):
        plan = {"duration": 0.2, "events": [
            {"group_name": "fixed", "event_name": "unhalted_core_cycles"},
            {"event_name": "cpu-clock"}, {"event_name": "task-clock", "rate": 20000000}]}
        (self.folder / "plan").write_text(json.dumps(plan))
        table = tally_table(self.perch("run", "plan").stdout)
        for cpu in "CPU 0", "CPU 1":
            self.assertGreater(table[cpu]["cycles"], 0)
            self.assertGreater(table[cpu]["cpu-clock"], 0.2e9)
        self.assertEqual(self.info("-i", "perf.0.data")["events"][0]["name"], "task-clock")
