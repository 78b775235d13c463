"""`report` on folded text, where every figure is exact, and on a recording for the other keys."""

import json
import re

from support import Case

STACKS = """\
main;parse;read 30
main;parse 10
main;draw;read 10
main;draw;draw;draw;fill 49
main;rare 1
"""


class Exact(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "perf.data").write_text(STACKS)

    def report(self, *flags):
        return self.perch("report", "--sort", "sym", *flags).stdout

    def rows(self, *flags):
        return json.loads(self.report("--json", *flags))["tables"][0]["rows"]

    def test_self_and_children_count_recursion_once(self):
        self.assertEqual([(row["sym"], row["self"], row["children"]) for row in self.rows()],
                         [("fill", 49, 49), ("read", 40, 40), ("parse", 10, 40), ("rare", 1, 1),
                          ("main", 0, 100), ("draw", 0, 59)])

    def test_children_can_lead_or_be_left_out(self):
        self.assertEqual([row["sym"] for row in self.rows("--children")][:2], ["main", "draw"])
        self.assertEqual(re.findall(r"([\d.]+)%  \[\.\] (\w+)", self.report("--no-children")),
                         [("49.00", "fill"), ("40.00", "read"), ("10.00", "parse"),
                          ("1.00", "rare")])

    def test_callers(self):
        self.assertIn("""\
    40.00%    40.00%  [.] read
            |--30.00%-- parse
            |   main
            `--10.00%-- draw
                main
""", self.report("-g", "callee"))

    def test_callees(self):
        main = next(row for row in self.rows("-g", "graph,5,caller") if row["sym"] == "main")
        self.assertEqual([tuple(call.values()) for call in main["callees"]],
                         [(0, "draw", 59), (1, "draw", 49), (2, "draw", 49), (3, "fill", 49),
                          (1, "read", 10), (0, "parse", 40), (1, "read", 30)])

    def test_limits(self):
        text = self.report("-g", "none", "--percent-limit", "2")
        self.assertNotIn("rare", text)
        self.assertNotIn("--30", text)
        self.assertIn("3 smaller rows", text)

    def test_wording(self):
        lines = self.report("--no-children", "--percent-limit", "2").splitlines()
        self.assertEqual(lines[0], "# 100 samples")
        self.assertIn("1 smaller row left out", lines[-1])

    def test_perfs_overhead_key_changes_nothing(self):
        self.assertEqual(self.perch("report", "--sort", "overhead,symbol").stdout, self.report())

    def test_wrong_calls(self):
        self.assertIn("srcline", self.perch("report", "--sort", "nope", status=2).stderr)
        self.assertIn("callee", self.perch("report", "-g", "nope", status=2).stderr)
        self.assertIn("--help", self.perch("report", "--nope", status=2).stderr)


class Recorded(Case):
    def table(self, keys, *flags):
        report = json.loads(self.perch("report", "--json", "--sort", keys, *flags).stdout)
        return report["tables"][0]["rows"]

    def test_keys_and_filters_agree_with_the_samples(self):
        self.perf_record("-e", "cpu-clock", "-F", 999, "--sample-cpu", self.compile("split.c"))
        samples = self.jsonl()
        for key, flag in (("comm", "--comms"), ("pid", "--pid"), ("cpu", "--cpu"),
                          ("event", "--event")):
            for row in self.table(key):
                expected = sum(str(sample[key]) == row[key] for sample in samples)
                self.assertEqual(row["samples"], expected, key)
                self.assertEqual(sum(self.folded(flag, row[key]).values()), expected, flag)
        row = self.table("dso")[0]
        self.assertEqual(self.folded("--dsos", row["dso"]).total(), row["samples"])
        in_work = sum(sample["stack"][-1].get("function") == "work" for sample in samples)
        self.assertEqual(self.folded("--symbols", "work").total(), in_work)
        self.assertEqual(self.table("srcline")[0]["srcline"], "split.c:10")

        start, end = (f"{samples[i]['time'] // 10**9}.{samples[i]['time'] % 10**9:09}"
                      for i in (10, 29))
        self.assertEqual(sum(self.folded("--time", f"{start},{end}").values()), 20)
        self.assertIn("filters", self.perch("report", "--pid", "1", status=1).stderr)
        self.assertIn("cpu-clock", self.perch("report", "--event", "nope", status=1).stderr)

    def test_unlike_events_are_not_added(self):
        self.perf_record("-e", "page-faults/period=1/,cpu-clock", self.compile("split.c"))
        events = self.info()["events"]
        result = self.perch("export", "--weight", "samples")
        self.assertIn("--event", result.stderr)
        self.assertEqual(sum(self.folded().values()), events[0]["samples"])
        tables = json.loads(self.perch("report", "--json").stdout)["tables"]
        self.assertEqual([table["events"][0]["samples"] for table in tables],
                         [event["samples"] for event in events])

    def test_a_sampled_group_has_a_column_for_each_counter(self):
        self.perf_record("-e", "{cpu-clock,page-faults}:S", "-F", 999, self.compile("split.c"))
        self.assertRegex(self.perch("report").stdout, r"# Overhead +page-faults +Command")
        faults = sum(row["counters"]["page-faults"] for row in self.table("comm"))
        theirs = self.perf("script", "-F", "period,event").stdout
        self.assertEqual(faults, sum(map(int, re.findall(r"(\d+) +page-faults", theirs))))
