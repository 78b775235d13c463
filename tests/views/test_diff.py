"""perch diff: what it finds, what it calls noise, and what it refuses."""

import json
import random
from collections import Counter
from xml.etree import ElementTree

from support import Case

# A profile's usual shape: a few heavy functions and a long tail. The second has 8.5%.
COSTS = {f"f{rank}": 1 / rank for rank in range(1, 201)}
PAIRS = 20


def sample(generator, costs, rate=5000):
    """A run's samples: they arrive at random, so their number varies too."""
    count, time, duration = 0, 0, sum(costs.values())
    while (time := time + generator.expovariate(rate)) < duration:
        count += 1
    return Counter(generator.choices(list(costs), list(costs.values()), k=count))


class Diff(Case):
    def write(self, name, counts, scale=1):
        lines = (f"main;{stack} {count * scale}\n" for stack, count in counts.items())
        (self.folder / name).write_text("".join(lines))

    def write_pair(self, old, new):
        self.write("old", old)
        self.write("new", new)

    def changes(self, *flags):
        """The verdicts that are not noise, by function."""
        result = json.loads(self.perch("diff", "--json", "old", "new", *flags).stdout)
        return {line["function"]: line["verdict"] for line in result["functions"]
                if line["verdict"] != "noise"}

    def test_finds_a_planted_slowdown(self):
        found = 0
        for seed in range(PAIRS):
            generator = random.Random(seed)
            slowed = COSTS | {"f2": COSTS["f2"] * 1.2}
            self.write_pair(sample(generator, COSTS), sample(generator, slowed))
            status = self.perch("diff", "old", "new", "--fail-above", "10", status=None).returncode
            found += status == 3 and self.changes().get("f2") == "slower"
        self.assertGreaterEqual(found, PAIRS - 1)

    def test_raises_few_false_alarms(self):
        alarms = Counter()
        for seed in range(PAIRS, 2 * PAIRS):
            generator = random.Random(seed)
            self.write_pair(sample(generator, COSTS), sample(generator, COSTS))
            status = self.perch("diff", "old", "new", "--fail-above", "0", status=None).returncode
            alarms["by cost"] += status != 0 or bool(self.changes())
            self.write("new", sample(generator, COSTS, rate=100))
            alarms["by share, at a fiftieth of the rate"] += bool(self.changes("--by-share"))
        self.assertLessEqual(max(alarms.values()), 1, alarms)

    def test_finds_a_slowdown_in_recordings(self):
        program = self.compile("phases.c")
        for name, milliseconds in (("old", 400), ("new", 480)):
            self.perf("record", "-e", "cpu-clock:u", "-F", "5000", "-o", name, program, 400,
                      milliseconds)
        self.assertEqual(self.changes("--no-inline"), {"second_phase": "slower"})
        command = ("diff", "old", "new", "--no-inline", "--fail-above")
        self.assertIn("regression: second_phase", self.perch(*command, "12", status=3).stderr)
        self.perch(*command, "40")

        self.perch("export", "-i", "old", "--no-inline", "-o", "old.folded")
        (self.folder / "old.folded").replace(self.folder / "old")
        self.assertEqual(self.changes("--no-inline"), {"second_phase": "slower"})

    def test_inlined_code_stands_under_the_function_that_holds_it(self):
        self.write_pair({"a;min_[i]": 1000, "a": 100, "b;min_[i]": 1000},
                        {"a;min_[i]": 2000, "a": 100, "b;min_[i]": 1000})
        lines = self.perch("diff", "old", "new").stdout.splitlines()[5:8]
        self.assertEqual([(*line.split()[:2], line[79:]) for line in lines],
                         [("1100", "2100", "a"), ("1000", "2000", "  min_[i] (inlined)"),
                          ("1000", "1000", "b")])
        self.assertEqual(self.changes(), {"min_[i]": "slower"})
        for flags in ([], ["--children"]):
            result = json.loads(self.perch("diff", "--json", "old", "new", *flags).stdout)
            self.assertEqual([(row["function"], row.get("inlined_in"), row["new_cost"])
                              for row in result["real_functions"] if row["function"] != "main"],
                             [("a", None, 2100), ("min_[i]", "a", 2000),
                              ("b", None, 1000), ("min_[i]", "b", 1000)])

    def test_text_shows_costs_shares_the_new_and_the_vanished(self):
        self.write_pair({"up": 1000, "same": 2900, "gone": 100},
                        {"up": 1900, "same": 2950, "\x1b[0mborn": 150})
        lines = self.perch("diff", "old", "new").stdout.splitlines()[4:]
        self.assertEqual([" ".join(line.split()) for line in lines], [
            "4000 5000 +25.0% 100.00% 100.00% +0.00 slower [total]",
            "1000 1900 +90.0% 25.00% 38.00% +13.00 slower up",
            "0 150 new 0.00% 3.00% +3.00 slower \\x1b[0mborn",
            "100 0 gone 2.50% 0.00% -2.50 faster gone",
            "2900 2950 +1.7% 72.50% 59.00% -13.50 noise same",
        ])

    def test_a_longer_run_changes_costs_but_not_shares(self):
        self.write_pair({"a": 1000, "b": 3000}, {"a": 2000, "b": 6000})
        self.assertIn("--by-share", self.perch("diff", "old", "new", "--fail-above", "50",
                                               status=3).stderr)
        self.perch("diff", "old", "new", "--fail-above", "0", "--by-share")

    def test_children_show_a_slowdown_that_is_spread_thin(self):
        self.write_pair(*({f"parse;f{i}": count for i in range(100)} for count in (20, 26)))
        self.assertEqual(self.changes(), {})
        self.assertEqual(self.changes("--children"), {"main": "slower", "parse": "slower"})

    def test_a_tiny_function_fails_only_on_request(self):
        self.write_pair({"big": 100000}, {"big": 100000, "tiny": 100})
        self.perch("diff", "old", "new", "--fail-above", "10")
        self.perch("diff", "old", "new", "--fail-above", "10", "--least-share", "0", status=3)

    def test_periods_in_folded_text_are_not_taken_for_samples(self):
        self.write("old", {"a": 101, "b": 300}, scale=1001001)
        self.write("new", {"a": 110, "b": 601}, scale=1001001)
        self.assertEqual(self.changes(), {"b": "slower"})

    def test_folders_add_up(self):
        for side, count in (("old", 100), ("new", 130)):
            (self.folder / side).mkdir()
            for host in range(10):
                self.write(f"{side}/{host}.folded", {"a": count, "b": 100})
        self.assertEqual(self.changes(), {"a": "slower"})

    def test_flame_graph_colours(self):
        self.write_pair({"up": 1000, "same": 1000, "down": 1000},
                        {"up": 2000, "same": 1010, "down": 500})
        self.perch("diff", "old", "new", "-o", "diff.svg")
        boxes = ElementTree.parse(self.folder / "diff.svg").findall(".//*[@data-place]")
        fills = {box[0].text: box[1].get("fill") for box in boxes}
        self.assertEqual(fills["up (1000 to 2000, +100.0%, slower, 56.98%)"], "#f45d52")
        self.assertEqual(fills["same (1000 to 1010, +1.0%, noise, 28.77%)"], "#e2e4e9")
        self.assertEqual(fills["down (1000 to 500, -50.0%, faster, 14.25%)"], "#4b98f1")

    def test_refusals(self):
        program = self.compile("phases.c")
        self.perf("record", "-e", "cpu-clock", "-o", "old", program, 20, 0)
        self.perf("record", "-e", "page-faults", "-c", "1", "-o", "new", program, 0, 0)
        self.assertIn("--event", self.perch("diff", "old", "new", status=2).stderr)
        self.assertIn("absent", self.perch("diff", "old", "absent", status=1).stderr)
        self.assertIn("svg", self.perch("diff", "old", "old", "-f", "png", status=2).stderr)
        self.perch("diff", "old", status=2)
