"""The list of skipped tests that ends each run of ./dev test."""

import sys

from support import TESTS, Case

LOG = """\
1/2 Test: kernel/counters
[ RUN      ] counts
[       OK ] counts
[ RUN      ] probes
chatter
the kernel has no uprobes
[  SKIPPED ] probes
[ RUN      ] silent
[  SKIPPED ] silent
[  SKIPPED ] 2 test(s), listed below:
[  SKIPPED ] probes
[  SKIPPED ] silent
2/2 Test: e2e/stat
"""
SUITE = """
import unittest
class Some(unittest.TestCase):
    def test_passes(self): pass
    def test_plain(self): self.skipTest("it's plain")
    def test_described(self):
        "A description."
        self.skipTest("described")
    def test_parts(self):
        with self.subTest(1): self.skipTest("in part")
"""
SKIPS = ["e2e/stat test_described: described", "e2e/stat test_parts: in part",
         "e2e/stat test_plain: it's plain", "kernel/counters probes: the kernel has no uprobes",
         "kernel/counters silent: no reason given"]


class Skips(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "suite.py").write_text(SUITE)
        output = self.run_command(sys.executable, "-m", "unittest", "-v", "suite.py").stderr
        (self.folder / "Testing/Temporary").mkdir(parents=True)
        (self.folder / "Testing/Temporary/LastTest.log").write_text(LOG + output)

    def list_skips(self, *expected, **options):
        return self.run_command(sys.executable, TESTS.parent / "scripts/skips.py", ".", *expected,
                                **options)

    def test_each_is_listed_with_its_reason(self):
        self.assertEqual(self.list_skips().stdout.splitlines(),
                         ["5 skipped", *("  " + line for line in SKIPS)])

    def test_one_that_is_not_expected_fails(self):
        lines = [line.replace(":", "  #") + "\n" for line in SKIPS]
        (self.folder / "all").write_text("".join(lines))
        (self.folder / "most").write_text("".join(lines[1:]))
        self.list_skips("all")
        self.assertIn("test_described was skipped", self.list_skips("most", status=1).stderr)
