"""Folded text as people save it, and many inputs at once."""

import gzip
import json
import re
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
                     "# made by hand\n" + CLEAN, "main;café;c\t4.0\nmain;a b 1\nmain;a b  2\n",
                     CLEAN.encode("utf-16"), ("\ufeff" + CLEAN).encode("utf-16-be"),
                     gzip.compress(CLEAN[:5].encode()) + gzip.compress(CLEAN[5:].encode())):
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
        self.assertIn("UTF-16", self.export(CLEAN.encode("utf-16")[:-1], status=1).stderr)
        self.assertIn("gzip", self.export(gzip.compress(CLEAN.encode())[:-9], status=1).stderr)
        bomb = gzip.compress(b"a 1\n" * (1 << 20)) * 100
        self.assertIn("500 times", self.export(bomb, status=1).stderr)

    def test_weights_that_overflow_their_sum_are_refused(self):
        text = "a 8888888888888286262\nb 808888888888824186\n" * 2
        self.assertIn("2^64", self.export(text, "-f", "svg", status=1).stderr)

    def test_rounding_is_mentioned(self):
        result = self.export("a 0.4\nb 2.5\nc 1.00\n")
        self.assertEqual(result.stdout, "b 3\nc 1\n")
        self.assertIn("rounded 2 weights", result.stderr)

    def test_control_codes_stay_text(self):
        self.assertEqual(self.export("a\x1b[2Jb 1\n").stdout, "a\\x1b[2Jb 1\n")

    def test_a_failure_keeps_the_old_output(self):
        (self.folder / "old.svg").write_text("precious")
        self.export("nothing here\n", "-o", "old.svg", status=1)
        self.assertEqual([path.read_text() for path in self.folder.glob("*old.*")], ["precious"])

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

    def test_text_beside_recordings_is_skipped(self):
        both = self.folded("-i", "all")
        (self.folder / "all/NOTES").write_text("recorded on host 12\n")
        self.assertEqual(self.folded("-i", "all"), both)
        for _ in range(2):
            said = self.perch("export", "-i", "all", "-o", "all/flame.svg").stderr
        self.assertEqual(re.findall(r"skipped ([^:]+)", said), ["all/NOTES", "all/flame.svg"])

    def test_no_recording_is_replaced_by_an_output(self):
        before = (self.folder / "all/a.data").read_bytes()
        self.perch("export", "-i", "all", "-f", "svg", "-o", "all/a.data", status=2)
        self.perch("dump", "-i", "all/a.data", "-o", "all/a.data", status=2)
        with open(self.folder / "all/a.data") as file:
            self.perch("export", "-i", "-", "-f", "svg", "-o", "all/a.data", stdin=file, status=2)
        self.assertEqual((self.folder / "all/a.data").read_bytes(), before)

    def test_modifiers_do_not_part_an_event(self):
        for name, event in (("a", "cpu-clock:u"), ("b", "cpu-clock:up")):
            self.perch("record", "-F", 100, "-e", event, "-o", f"all/{name}.data", "./split")
        parts = [self.folded("-i", f"all/{name}.data") for name in "ab"]
        self.assertEqual(self.folded("-i", "all"), parts[0] + parts[1])

    def test_streams_follow_one_another(self):
        parts = [self.jsonl("-i", f"all/{name}.data") for name in "ab"]
        self.assertEqual(self.jsonl("-i", "all", "-i", "absent"), parts[0] + parts[1])
        self.perch("export", "-f", "jsonl", "-i", "all", "-i", "absent", "--strict", status=1)
        decoded = self.perch("export", "-f", "perf-decode", "-i", "all", "-i", "absent").stdout
        self.assertEqual(list(json.loads(decoded)), ["all/a.data", "all/b.data"])

    def test_diff_takes_its_sides_as_flags_too(self):
        self.assertEqual(self.perch("diff", "-i", "all/a.data", "-i", "all").stdout,
                         self.perch("diff", "all/a.data", "all").stdout)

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
