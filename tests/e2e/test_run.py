"""`perch run` on commands of our own. Plans for the whole machine are in tests/vm."""

import json
import os
import re

from support import Case, kernel
from support.counts import tally_table


class Run(Case):
    def setUp(self):
        super().setUp()
        program = self.compile("counted.c", "-no-pie")
        address = re.search(r"(\w+) B written", self.run_command("nm", program).stdout)[1]
        self.writes = f"mem:0x{address}/8:w"

    def run_plan(self, plan, *command, **options):
        (self.folder / "plan.json").write_text("// a comment\n" + json.dumps(plan))
        return self.perch("run", "plan.json", "--", *command, **options)

    def event(self, name, rate=0, *flags):
        return {"event_name": name, "rate": rate, "flags": ["user", *flags]}

    def test_a_tally_has_a_row_for_each_cpu(self):
        first, last = min(os.sched_getaffinity(0)), max(os.sched_getaffinity(0))
        script = f"taskset -c {first} ./counted 30; taskset -c {last} ./counted 1500"
        plan = {"events": [self.event(self.writes), self.event("faults")]}
        text = self.run_plan(plan, "sh", "-c", script).stdout
        table = tally_table(text)
        self.assertIn(" 1,530 |", text)
        self.assertEqual(table.pop("total"), {
            self.writes: 1530, "faults": sum(row.get("faults", 0) for row in table.values())})
        self.assertEqual(table[f"CPU {last}"][self.writes], 1500 if first != last else 1530)

    def test_each_iteration_runs_the_command_and_gets_a_table(self):
        plan = {"config_name": "mine", "num_iterations": 2, "events": [self.event(self.writes)]}
        text = self.run_plan(plan, "sh", "-c", "./counted 7; exit 3", status=3).stdout
        for number, part in enumerate(text.split("\n\n")):
            self.assertTrue(part.startswith(f"mine, iteration {number}:\n"))
            self.assertEqual(tally_table(part)["total"], {self.writes: 7})
        self.assertEqual(number, 1)

    def test_a_duration_cuts_the_command_short(self):
        for rate in 0, 1000:
            plan = {"duration": 0.05, "events": [self.event("faults", rate), self.event("cs")]}
            self.assertIn("total", self.run_plan(plan, "sleep", 1000).stdout)

    def test_followers_are_read_at_each_tick_of_the_timebase(self):
        plan = {"num_iterations": 2, "output_path_prefix": "out", "buffer_size_in_mb": 1,
                "session_result_spec_path": "session.json",
                "events": [self.event("faults"), self.event(self.writes, 100, "timebase", "pc")]}
        cpu = min(os.sched_getaffinity(0))
        if not kernel.inherits_sampled_counts():
            self.skipTest("before Linux 6.12, children cannot inherit counts in samples")
        self.run_plan(plan, "taskset", "-c", cpu, "./counted", 1000)
        for path in "out.0.data", "out.1.data":
            samples = self.jsonl("-i", path, "--event", self.writes)
            self.assertEqual({sample["stack"][0]["function"] for sample in samples}, {"one_round"})
            self.assertEqual([sample["counters"]["faults"] for sample in samples[1:]], [100] * 9)
        report = self.perch("report", "-i", "out.0.data").stdout
        self.assertRegex(report, r"faults.*\n(.*\n)*.*one_round")
        self.assertIn("faults", self.perf("script", "-i", "out.0.data").stdout)
        self.assertEqual(json.loads((self.folder / "session.json").read_text()),
                         {"num_iterations": 2, "num_traces": 1, "output_path_prefix": "out"})

    def test_without_a_timebase_the_events_without_a_rate_are_tallied(self):
        plan = {"events": [self.event("faults", 1), self.event(self.writes)]}
        text = self.run_plan(plan, "./counted", 200).stdout
        self.assertEqual(tally_table(text)["total"], {self.writes: 200})
        event, = self.info("-i", "perf.0.data")["events"]
        self.assertEqual(event["name"], "faults")
        self.assertAlmostEqual(event["samples"], 300, delta=100)

    def test_a_bad_plan_runs_nothing(self):
        result = self.run_plan({"events": [self.event("cs", 0, "pc")]}, "touch", "ran", status=2)
        self.assertIn("plan.json: events[0]: flags: the flag pc needs a rate", result.stderr)
        self.assertFalse((self.folder / "ran").exists())
        self.assertIn("No such file", self.perch("run", "absent", status=1).stderr)
