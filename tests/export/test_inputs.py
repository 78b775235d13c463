"""Folded text as people save it, and many inputs at once."""

import gzip
import json
from collections import Counter

from support import Case

CLEAN = "main;a b 3\nmain;café;c 4\n"


class Folded(Case):
    def export(self, data, *flags, status=0):
        (self.folder / "in.folded").write_bytes(data.encode() if isinstance(data, str) else data)
        return self.perch("export", "-i", "in.folded", *flags, status=status)

    def test_every_spelling_gives_the_same(self):
        for text in (CLEAN, CLEAN.replace("\n", "\r\n"), CLEAN.replace("\n", "\r"), CLEAN.strip(),
                     "\ufeff" + CLEAN, "\n\n" + CLEAN.replace("\n", " \t\n\n"),
                     "# made by hand\n" + CLEAN, "main;café;c\t4.0\nmain;a b 1\nmain;a b  2\n"):
            result = self.export(text)
            self.assertEqual((result.stdout, result.stderr), (CLEAN, ""), repr(text))

    def test_a_pipe(self):
        self.assertEqual(self.perch("export", "-i", "-", input=CLEAN).stdout, CLEAN)

    def test_a_bad_line_is_named(self):
        result = self.export(CLEAN + "main;no weight\n")
        self.assertEqual(result.stdout, CLEAN)
        self.assertIn("line 3", result.stderr)
        self.assertIn("line 3", self.export(CLEAN + "main;x\n", "--strict", status=1).stderr)

    def test_other_text_is_refused(self):
        self.assertIn("not a recording", self.export("Dear all,\nhello.\n", status=1).stderr)
        self.assertIn("UTF-8", self.export(CLEAN.encode("utf-16"), status=1).stderr)

    def test_control_codes_stay_text(self):
        self.assertEqual(self.export("a\x1b[2Jb 1\n").stdout, "a\\x1b[2Jb 1\n")

    def test_a_failure_keeps_the_old_output(self):
        (self.folder / "old.svg").write_text("precious")
        self.export("nothing here\n", "-o", "old.svg", status=1)
        self.assertEqual([path.read_text() for path in self.folder.glob("old*")], ["precious"])

    def test_an_input_is_never_replaced(self):
        (self.folder / "link").symlink_to("in.folded")
        for name in ("in.folded", "./link"):
            self.assertIn("an input", self.export(CLEAN, "-f", "svg", "-o", name, status=2).stderr)
            self.perch("diff", "in.folded", "in.folded", "-f", "text", "-o", name, status=2)
            self.assertEqual((self.folder / "in.folded").read_text(), CLEAN)


class Many(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "all").mkdir()
        for name, flags in (("a", "-O2"), ("b", "-O1")):
            self.perch("record", "-F", 300, "--label", f"zone={name}", "-o", f"all/{name}.data",
                       self.compile("split.c", flags))

    def test_builds_add_up_by_name_and_a_bad_file_is_skipped(self):
        parts = [self.folded("-i", f"all/{name}.data") for name in "ab"]
        self.assertEqual(self.folded("-i", "all/a.data", "-i", "all/b.data"), parts[0] + parts[1])
        self.assertEqual(self.folded("-i", "all", "--label", "zone=b"), parts[1])
        report = json.loads(self.perch("report", "-i", "all", "--json", "-s", "label:zone").stdout)
        self.assertEqual({row["label:zone"]: row["samples"] for row in report["tables"][0]["rows"]},
                         {"a": parts[0].total(), "b": parts[1].total()})

        (self.folder / "all/bad.data").write_bytes(bytes(200))
        self.assertEqual(self.folded("-i", "all"), parts[0] + parts[1])
        self.assertIn("bad.data", self.perch("report", "-i", "all").stderr)
        self.assertIn("bad.data", self.perch("report", "-i", "all", "--strict", status=1).stderr)

    def test_rows_for_databases(self):
        self.perch("export", "-i", "all", "-o", "rows.stacks.jsonl.gz")
        with gzip.open(self.folder / "rows.stacks.jsonl.gz") as lines:
            rows = [json.loads(line) for line in lines]
        totals = Counter()
        for row in rows:
            totals[(row["comm"], *row["stack"])] += row["samples"]
            self.assertEqual((row["schema"], row["unit"]), (1, "nanoseconds"))
            self.assertEqual(row["recording"], f"all/{row['labels']['zone']}.data")
            self.assertGreater(row["end_ns"] - row["start_ns"], 5e8)
        self.assertEqual(totals, self.folded("-i", "all"))
        self.assertEqual(len({(row["recording"], row["comm"], *row["stack"]) for row in rows}),
                         len(rows))
