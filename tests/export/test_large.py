"""Exports that would be too large for their viewers."""

import subprocess

from rewrite import made
from support import Case


class Large(Case):
    def draw(self, lines):
        (self.folder / "stacks").write_text("\n".join(lines))
        result = self.perch("export", "-f", "svg", "stacks")
        return result.stdout, result.stderr

    def test_the_thinnest_boxes_go_first(self):
        deep = ";".join("abcdefghi")
        lines = [f"t;f{n};{deep} {2 if n < 2000 else 1}" for n in range(5000)]
        graph, said = self.draw(lines)
        self.assertIn("left out 30000 of 50002 boxes", said)
        self.assertIn("30000 boxes under a pixel wide are left out", graph)
        self.assertEqual(graph.count("<g data-place"), 20002)
        self.assertIn("<title>f1999 (", graph)
        self.assertIn("<title>all (7000 samples", graph)

        graph, said = self.draw(lines[1000:3000])
        self.assertEqual((graph.count("<g data-place"), said), (20002, ""))

    def test_boxes_that_can_be_seen_stay(self):
        deep = ";".join(f"g{n}" for n in range(39))
        graph, said = self.draw(f"t;f{n};{deep} 1" for n in range(1000))
        self.assertEqual(graph.count("<g data-place"), 40002)
        self.assertIn("40002 boxes, which a browser may not open", said)

    def test_a_long_trace_gets_a_warning(self):
        chains = [[made.IN_USER, *range(start, start + 100)] for start in (0x1000, 0x2000)]
        samples = [made.sample(1, n * 1000, chains[n % 2][1], chains[n % 2]) for n in range(10100)]
        (self.folder / "perf.data").write_bytes(made.recording(
            made.mmap(1, 0x1000, 0x1000, 0, "/a"), made.mmap(1, 0x2000, 0x1000, 0, "/b"), *samples))
        said = self.perch("export", "-f", "trace", stdout=subprocess.DEVNULL).stderr
        self.assertRegex(said, "2020000 events, which a viewer may not open.*--time")
        self.assertNotIn("viewer", self.perch("export", "-f", "trace", "--time", "+0,1ms").stderr)
