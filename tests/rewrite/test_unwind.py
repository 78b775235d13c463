"""rewrite on perf's own recordings of a program with a known split of time."""

import json
import socket
import struct

from support import Case, share


class Unwinding(Case):
    def setUp(self):
        super().setUp()
        self.program = self.compile("split.c")

    def record(self, *flags):
        self.perf("record", "-N", "-e", "cpu-clock", "-F", "999", "--call-graph", "dwarf,8192",
                  "-o", "in.data", *flags, self.program)
        return self.folded("-i", "in.data")

    def rewrite(self, *flags):
        return self.perch("rewrite", "-i", "in.data", "-o", "perf.data", *flags)

    def records(self, path, types):
        text = self.perch("dump", "--json", "--type", types, "-i", path).stdout
        return [json.loads(line) for line in text.splitlines()]

    def test_the_small_file_opens_without_the_binary(self):
        stacks = self.record()
        self.assertGreater(share(stacks, "work", "inlined_leaf"), 0.8)
        self.rewrite("--unwind", "--embed-symbols")
        sizes = [(self.folder / name).stat().st_size for name in ("in.data", "perf.data")]
        self.assertLess(sizes[1], sizes[0] / 20)
        perfs_view = self.perf("script", "-i", "perf.data").stdout
        self.assertGreater(perfs_view.count(" main+"), 0.7 * stacks.total())
        self.program.unlink()
        self.assertEqual(self.folded(), stacks)

        self.perch("rewrite", "-o", "perf.data", "--unwind", "--embed-symbols")
        self.assertEqual(self.folded(), stacks)
        self.assertLess((self.folder / "perf.data").stat().st_size, sizes[1] * 1.05)

    def test_a_moved_binary_is_found_under_its_new_name(self):
        stacks = self.record("--no-buildid")
        moved = self.program.rename(self.folder / "moved")
        self.assertIn("cut short", self.rewrite("--unwind").stderr)
        self.rewrite("--unwind", "--build-ids", "--rename", f"{self.program}={moved}")
        self.assertEqual(self.folded(), stacks)
        [build_id] = self.perf("buildid-list", "-i", moved).stdout.split()
        self.assertIn(f"{build_id} {moved}", self.perf("buildid-list", "-i", "perf.data").stdout)

    def test_dumps_that_could_not_be_unwound_are_not_lost_in_place(self):
        self.record()
        original = (self.folder / "in.data").read_bytes()
        self.program.unlink()
        self.perch("rewrite", "-i", "in.data", "-o", "in.data", "--unwind")
        self.assertEqual((self.folder / "in.data.old").read_bytes(), original)

    def test_an_anonymous_file_has_the_same_stacks(self):
        stacks = self.record()
        self.rewrite("--unwind", "--embed-symbols", "--anonymize")
        self.assertEqual(self.folded(), stacks)
        output = (self.folder / "perf.data").read_bytes()
        for record in self.records("in.data", "MMAP,MMAP2,SAMPLE"):
            address = int(record.get("start") or record["ip"], 16)
            self.assertNotIn(struct.pack("=Q", address), output)
        self.assertNotIn(b"--call-graph", output)
        self.assertNotIn(socket.gethostname().encode().ljust(64, b"\0"), output)

    def test_anonymizing_alone_drops_the_dumps(self):
        count = self.record().total()
        self.assertIn("--unwind keeps them", self.rewrite("--anonymize").stderr)
        samples = self.records("perf.data", "SAMPLE")
        self.assertEqual(len(samples), count)
        self.assertFalse(any("stack" in sample or "user_registers" in sample for sample in samples))
