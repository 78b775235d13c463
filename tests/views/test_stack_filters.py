"""--focus, --ignore and --hide in every reading command. tests/browser compares them with pprof."""

import json
import re
from collections import Counter

from support import Case

FILTERS = ({"focus": "^heavy$"}, {"ignore": "^(heavy|in_thread)$"}, {"hide": "^inlined_leaf$"},
           {"hide": "^(heavy|light)$"}, {"focus": "^main$", "ignore": "^light$", "hide": "^main$"})


def apply(stacks, focus="", ignore="^$", hide="^$"):
    """What the filters should make of counts by thread name and frames."""
    kept = Counter()
    for (thread, *frames), count in stacks.items():
        shown = [frame for frame in frames if not re.search(hide, frame)]
        if (shown and any(re.search(focus, frame) for frame in frames)
                and not any(re.search(ignore, frame) for frame in frames)):
            kept[thread, *shown] += count
    return kept


class Filters(Case):
    def test_every_command_shows_the_same_stacks(self):
        self.perch("record", self.compile("split.c"))
        self.perch("export", "--weight", "samples", "-o", "all.folded")
        everything = self.folded()
        for patterns in FILTERS:
            with self.subTest(**patterns):
                stacks = apply(everything, **patterns)
                self.assertNotEqual(stacks, everything)
                self.check(stacks, [f"--{name}={pattern}" for name, pattern in patterns.items()])

    def check(self, stacks, flags):
        total = stacks.total()
        self.assertEqual(self.folded(*flags), stacks)
        self.assertEqual(self.folded("-i", "all.folded", *flags), stacks)
        self.assertEqual(Counter(len(sample["stack"]) for sample in self.jsonl(*flags)),
                         Counter(len(stack) - 1 - ("[truncated]" in stack)
                                 for stack in stacks.elements()))
        script = self.perch("script", "-F", "comm,ip,sym", *flags).stdout
        self.assertEqual(script.count("\n\n"), total)
        for name in ("heavy", "main"):
            self.assertEqual(len(re.findall(rf" {name}$", script, re.M)),
                             sum(name in stack for stack in stacks.elements()))
        self.assertEqual(self.info(*flags)["quality"]["samples"], total)

        for path in ("perf.data", "all.folded"):
            for layout in ([], ["--no-children", "-g", "none"]):
                report = self.perch("report", "-i", path, "--json", "-s", "sym", *layout, *flags)
                rows = json.loads(report.stdout)["tables"][0]["rows"]
                self.assertEqual(+Counter({row["sym"]: row["samples"] for row in rows}),
                                 Counter(stack[-1] for stack in stacks.elements()))
            self.assertIn(f"\n{total} samples",
                          self.perch("report", "--summary", "-i", path, *flags).stdout)
            diff = json.loads(self.perch("diff", "--json", path, path, *flags).stdout)
            self.assertEqual((diff["old_samples"], diff["new_samples"]), (total, total))

        own = sum(next(frame.get("function") for frame in sample["stack"] if not frame["inline"])
                  == "work" for sample in self.jsonl(*flags))
        heading = self.perch("annotate", "work", *flags).stdout
        self.assertAlmostEqual(float(re.search(r"([\d.]+)% in its own", heading)[1]),
                               100 * own / total, delta=0.01)
        for kind in ("speedscope", "trace"):
            self.assertEqual('"light"' in self.perch("export", "-f", kind, *flags).stdout,
                             any("light" in stack for stack in stacks))

    def test_patterns_match_files_and_binaries(self):
        self.perch("record", self.compile("phases.c"), 100, 0)
        self.assertEqual(self.folded("--focus", r"/phases\.c$"), self.folded("--focus", "^main$"))
        self.assertNotIn("libc", self.perch("script", "--hide", "libc").stdout)

    def test_wrong_patterns(self):
        (self.folder / "perf.data").write_text("main;a 1\n")
        self.assertIn("regular expression", self.perch("report", "--focus", "(", status=2).stderr)
        for flag in ("--focus=b", "--ignore=a", "--hide=."):
            self.assertIn("filters", self.perch("report", flag, status=1).stderr)
