"""The flags that `report` shares with perf's, against perf on the same recording."""

import re

from support import Case


def rows(text):
    return [" ".join(line.split()) for line in text.splitlines()
            if line.strip() and not line.startswith("#")]


class AgainstPerf(Case):
    def test_the_same_rows(self):
        program = self.compile("split.c", "-g0", "-O1", "-fno-omit-frame-pointer")
        self.perf_record("-g", "-e", "cpu-clock:u", "-F", 999, program)

        def both(*flags, only=r"\] work$"):
            common = ("report", "--stdio", *flags)
            texts = self.perch(*common, "--no-inline").stdout, self.perf(*common).stdout
            ours, theirs = ([re.sub(" *, *", ",", row) for row in rows(text)
                             if re.search(only, row)] for text in texts)
            self.assertTrue(theirs, flags)
            return ours, theirs

        flat = ("--no-children", "-g", "none")
        for flags in (["-F", "overhead,sample,period,sym"], ["-F", "sample,overhead,comm,sym"],
                      ["-t", ",", "-n"], ["-q"], ["--max-stack", "1"]):
            self.assertEqual(*both(*flat, *flags), flags)
        self.assertEqual(*both("-g", "none", "-F", "overhead_children,overhead,sym"))
        self.assertEqual(*both(*flat, "-F", "sym,sample", only=r"\] work "))
        self.assertEqual(*both(*flat, "--hierarchy", "-n", "-s", "comm,sym",
                               only="(split|helper|work)$"))
        for words in ("folded,5,callee", "folded,5,callee,count", "folded,5,callee,period"):
            ours, theirs = both("--no-children", "-g", words, only="^[^ ]+ work;")
            self.assertCountEqual([row.split(";")[:2] for row in ours],
                                  [row.split(";")[:2] for row in theirs])

        theirs = self.perf("report", "--header-only").stdout
        ours = self.perch("report", "--header-only").stdout.splitlines()[:-1]
        self.assertGreater(len(ours), 8)
        for line in ours:
            self.assertIn(line, theirs)
        self.assertRegex(self.perch("report", "--header").stdout, r"(?s)^# hostname .*\] work\n")


class Exact(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "perf.data").write_text(
            "main;a;leaf 50\nmain;b;min_[i];leaf 30\nmain;b 15\nmain;f<x,y> 5\nno weight\n")

    def report(self, *flags):
        return self.perch("report", "-q", "-s", "sym", *flags).stdout

    def test_quiet_leaves_rows_only(self):
        result = self.perch("report", "-q", "--percent-limit", "10")
        self.assertEqual((result.stderr, "#" in result.stdout), ("", False))

    def test_a_separator_stands_between_cells_only(self):
        self.assertEqual(self.report("-t", ",", "--no-children", "-g", "none"),
                         "80.00%,[.] leaf\n15.00%,[.] b\n5.00%,[.] f<x.y>\n")

    def test_fields_order_the_rows(self):
        self.assertEqual(self.report("-F", "sym,sample", "-t", " ", "-g", "none"),
                         "[.] b 15\n[.] f<x,y> 5\n[.] leaf 80\n")
        self.assertIn("period", self.perch("report", "-F", "nope", status=2).stderr)

    def test_folded_chains(self):
        self.assertEqual(rows(self.report("--no-children", "-g", "folded,10,count")),
                         ["80.00% [.] leaf", "50 leaf;a;main", "30 leaf;min_[i];b;main",
                          "15.00% [.] b", "15 b;main", "5.00% [.] f<x,y>"])
        self.assertIn("45.00% 15.00% [.] b|30.00% b;min_[i];leaf|15.00% b|",
                      "|".join(rows(self.report("--children", "-g", "folded"))))

    def test_inverted_goes_from_caller_to_callee(self):
        self.assertEqual(self.report("-G"), self.report("--children", "-g", "caller"))
        self.assertEqual(rows(self.report("-G", "--no-children", "-g", "folded"))[:3],
                         ["80.00% [.] leaf", "50.00% main;a;leaf", "30.00% main;b;min_[i];leaf"])

    def test_max_stack_keeps_the_innermost_real_frames(self):
        self.assertEqual(rows(self.report("--max-stack", "2", "-g", "folded"))[1:3],
                         ["50.00% leaf;a", "30.00% leaf;min_[i];b"])

    def test_a_hierarchy_refuses_what_it_cannot_show(self):
        for flag in ("--children", "--json", "-Fsym"):
            self.perch("report", "--hierarchy", flag, status=2)


class Unnamed(Case):
    def test_hide_unresolved(self):
        self.perch("record", self.compile("blame_sort.c", "-s"))
        self.assertIn("blame_sort+0x", self.perch("report").stdout)
        text = self.perch("report", "-U", "-q").stdout
        self.assertIn("__libc_start_main", text)
        self.assertNotIn("+0x", text)
        named = sum("function" in sample["stack"][0] for sample in self.jsonl())
        self.assertIn(f" {named} samples", self.perch("report", "-U").stdout)
