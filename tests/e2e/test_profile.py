"""The main job: record a program whose split of time is known, and see that split."""

import re
from collections import Counter

from support import BUILD, Case, share


def chains(script):
    """Each sample of perf's layout as its thread, time and addresses."""
    return [(block.split()[:3], re.findall(r"^\t\s*([0-9a-f]+) ", block, re.MULTILINE))
            for block in script.strip().split("\n\n")]


class Profile(Case):
    def assert_split(self, stacks):
        for path, expected in ((("main", "heavy"), 3 / 6), (("main", "light"), 1 / 6),
                               (("in_thread",), 1 / 6), (("main", "in_child"), 1 / 6)):
            self.assertAlmostEqual(share(stacks, *path, "work", "inlined_leaf"), expected,
                                   delta=0.05, msg=path)
        for stack in stacks:
            if "heavy" in stack:
                self.assertEqual(stack[:2], ("split", "_start"))
            if "in_thread" in stack and "work" in stack:
                self.assertEqual(stack[0], "helper")
                self.assertIn("start_thread", stack)

    def record_split(self):
        result = self.perch("record", "--", self.compile("split.c"))
        stacks = self.folded()
        self.assert_split(stacks)
        self.assertRegex(result.stderr.splitlines()[-1], rf"\b{sum(stacks.values())} samples")
        return result

    def test_shares_and_stacks(self):
        self.record_split()
        pids = Counter(sample["pid"] for sample in self.jsonl())
        self.assertEqual(len(pids), 2)

    def test_shares_and_stacks_without_privileges(self):
        self.drop_privileges()
        self.assertIn("user space", self.record_split().stderr)

    def test_the_recording_needs_no_binary(self):
        program = self.compile("split.c", "-Wl,--build-id")
        self.run_command("objcopy", "--only-keep-debug", program, "split.debug")
        self.run_command("objcopy", "--strip-all", "--add-gnu-debuglink=split.debug", program)
        self.perch("record", program)
        commands = (["report", "--sort", "sym,srcline"], ["export", "-f", "jsonl"], ["script"])
        before = [self.perch(*command).stdout for command in commands]
        program.unlink()
        (self.folder / "split.debug").unlink()
        self.assertEqual([self.perch(*command).stdout for command in commands], before)
        self.assertRegex(before[0], r"inlined_leaf \(inlined\) +split\.c:10\n")

    def test_perf_sees_the_same_chains(self):
        self.perch("record", self.compile("split.c"))
        ours = chains(self.perch("script", "--no-inline").stdout)
        self.assertGreater(len(ours), 400)
        self.assertEqual(chains(self.perf("script", "--no-inline").stdout), ours)

    def test_perfs_recordings(self):
        program = self.compile("split.c")
        self.perf_record("-e", "cpu-clock", "-F", 999, "--call-graph", "dwarf", program)
        self.assert_split(self.folded())

        program = self.compile("split.c", "-O0")
        self.perf_record("-e", "cpu-clock", "-F", 999, "-g", program)
        self.assertAlmostEqual(share(self.folded(), "main", "heavy", "work"), 0.5, delta=0.05)

        self.perf_record("-e", "cpu-clock", "-F", 999, program)
        self.assertGreater(share(self.folded(), "work", "inlined_leaf"), 0.9)
        self.assertEqual(share(self.folded(), "main"), 0)

    def test_the_example(self):
        self.perch("record", self.compile("split.c"))
        lines = self.run_command(BUILD / "examples/hot_functions").stdout.splitlines()
        expected = sum(n for stack, n in self.folded().items() if stack[-1] == "inlined_leaf")
        self.assertEqual(lines[0].split(), [str(expected), "inlined_leaf"])
