"""The text of perf script, and folded text with two counts, as inputs."""

import gzip
import json
import re
from collections import Counter

from support import Case

SCRIPT = """\
Web Content 2  4711/4712  [003] 100.000100:     250000 cpu-clock:u:\x20
\t            1139 step+0x9 (inlined)
\t            1139 Shop::add (int, char)+0x19 (/opt/my app/shop (deleted))
\t            2200 [unknown] (/usr/lib/libfoo.so)
\t            1050 main+0x10 (/opt/my app/shop (deleted))

cc1    12/12    [000] 100.500000:     750000 cpu-clock:u:\x20
\tffffffff81000010 clear_page+0x0 ([kernel.kallsyms])
\t            face add+0x1 (/usr/bin/cc1)
\t               0 [unknown] ([unknown])

"""
FOLDED = ("Web Content 2;main;libfoo.so+0x2200;Shop::add (int, char);step 250000\n"
          "cc1;[unknown];add;clear_page 750000\n")
TWO_COUNTS = "main;gone 900 0\nmain;same 1000 1010\nmain;worker 2 1000 3000\n"


def as_people_save(text):
    return (text.replace("\n", "\r\n"), "\ufeff" + text, text.strip(), text.replace("\n", "\n\n"),
            "# ========\n# cmdline : perf record -g sleep 1 2\n#\n\n" + text,
            text.replace("\n", " \n"), text.expandtabs(4), re.sub(r"(?m)^\s+", "", text),
            re.sub(r"[ \t]+", " ", text), text.encode("utf-16"), gzip.compress(text.encode()))


class Text(Case):
    def read(self, data, *arguments, status=0):
        (self.folder / "in.txt").write_bytes(data.encode() if isinstance(data, str) else data)
        return self.perch(*arguments, "-i", "in.txt", status=status)


class Script(Text):
    def test_every_spelling_gives_the_same(self):
        for text in (SCRIPT, *as_people_save(SCRIPT)):
            result = self.read(text, "export")
            self.assertEqual((result.stdout, result.stderr), (FOLDED, ""), repr(text))

    def test_filters(self):
        first, second = FOLDED.splitlines(keepends=True)
        for flags, expected in ((["--pid", 4711], first), (["--tid", 12], second),
                                (["--cpu", 3], first), (["--comms", "cc1"], second),
                                (["--time", "+0.1,1"], second), (["--symbols", "step"], first),
                                (["--dsos", "[kernel.kallsyms]"], second),
                                (["--ignore", "libfoo"], second),
                                (["--no-inline"], FOLDED.replace(";step", "")),
                                (["--weight", "samples"], re.sub(r"\d+\n", "1\n", FOLDED))):
            self.assertEqual(self.read(SCRIPT, "export", *flags).stdout, expected, flags)
        self.assertIn("need the recording", self.read(SCRIPT, "export", "--wall", status=1).stderr)

    def test_unlike_events_are_not_added(self):
        text = SCRIPT.replace("750000 cpu-clock:u", "7 page-faults")
        result = self.read(text, "export")
        self.assertEqual(result.stdout, FOLDED.splitlines(keepends=True)[0])
        self.assertIn("page-faults", result.stderr)
        self.assertEqual(self.read(text, "export", "--event", "page-faults").stdout,
                         "cc1;[unknown];add;clear_page 7\n")

    def test_what_is_left_out_or_unnamed_is_said(self):
        result = self.read(SCRIPT + "Processed 2 events and lost 1 chunks!\n", "export")
        self.assertEqual(result.stdout, FOLDED)
        self.assertIn("line 12", result.stderr)
        quality = json.loads(self.read(SCRIPT, "report", "--json").stdout)["quality"]
        self.assertEqual([quality[key] for key in ("samples", "complete", "frames", "unnamed")],
                         [2, 0, 6, 2])

    def test_every_view_takes_it(self):
        for arguments in (["report"], ["report", "-s", "comm,dso,sym"], ["export", "-f", "svg"],
                          ["export", "-f", "html"], ["export", "-f", "speedscope"],
                          ["diff", "-i", "in.txt"]):
            self.assertIn("clear_page", self.read(SCRIPT, *arguments).stdout, arguments)

    def check_choices(self, choices, *flags):
        """The functions of the program itself get the samples that they have in the recording."""
        def own(stacks):
            found = Counter()
            for stack, count in stacks.items():
                found[tuple(frame for frame in stack if frame in names)] += count
            return found
        program = self.compile("split.c", "-O1", "-fno-inline", "-fno-omit-frame-pointer",
                               name="cc1")
        names = set(re.findall(r" [tT] (\w+)", self.run_command("nm", program).stdout))
        self.perf_record("-e", "cpu-clock:u", "-F", 199, "--sample-cpu", *flags, program)
        expected = own(self.folded())
        self.assertGreater(expected.total() - expected[()], 50)
        for choice in choices:
            text = self.perf("script", *choice.split()).stdout
            self.assertEqual(self.read(text, "export").stderr, "", choice)
            self.assertEqual(own(self.folded("-i", "in.txt")), expected, choice)
            if "-F" not in choice or "comm" in choice:
                self.assertEqual({stack[0] for stack in self.folded("-i", "in.txt")},
                                 {stack[0] for stack in self.folded()}, choice)

    CHOICES = ("", "--header --ns --show-mmap-events --show-task-events", "-F +pid,+misc",
               "-F comm,pid,tid,cpu,time,event,ip,sym,dso", "-F comm,tid,period,event,ip,sym",
               "-F comm,ip,sym", "-F ip,sym,symoff", "-F time,period,ip,sym,dso",
               "-F comm,pid,tid,period,ip,sym,dso", "-F +srcline")

    def test_perfs_choices_of_fields_with_stacks(self):
        self.check_choices(self.CHOICES, "-g")

    def test_perfs_choices_of_fields_without_stacks(self):
        self.check_choices((*self.CHOICES, "-F +addr"), "-d")


class TwoCounts(Text):
    def test_diff_compares_them(self):
        (self.folder / "old").write_text("main;gone 900\nmain;same 1000\nmain;worker 2 1000\n")
        (self.folder / "new").write_text("main;same 1010\nmain;worker 2 3000\n")
        expected = self.perch("diff", "old", "new", "--json").stdout
        for text in (TWO_COUNTS, *as_people_save(TWO_COUNTS)):
            self.assertEqual(self.read(text, "diff", "--json").stdout, expected, repr(text))
        self.assertIn("worker 2", self.perch("diff", "-", "--fail-above", 50, input=TWO_COUNTS,
                                             status=3).stderr)

    def test_a_picture_is_of_the_comparison(self):
        for kind in ("svg", "html"):
            self.assertEqual(self.read(TWO_COUNTS, "export", "-f", kind, "--title", "t").stdout,
                             self.read(TWO_COUNTS, "diff", "-f", kind, "--title", "t").stdout)

    def test_one_profile_is_the_new_one_unless_the_old_is_picked(self):
        result = self.read(TWO_COUNTS, "export")
        self.assertEqual(result.stdout, "main;same 1010\nmain;worker 2 3000\n")
        self.assertIn("perch diff in.txt", result.stderr)
        self.assertEqual(self.read(TWO_COUNTS, "export", "--event", "old").stdout,
                         "main;gone 900\nmain;same 1000\nmain;worker 2 1000\n")
        self.assertIn("perch diff in.txt", self.read(TWO_COUNTS, "report").stderr)

    def test_a_name_may_end_in_a_number(self):
        for text in ("main;idle 3\nmain;worker 2 5\n", "main;worker 2\t5\n"):
            result = self.read(text, "export")
            self.assertEqual((result.stdout, result.stderr), (text.replace("\t", " "), ""))
