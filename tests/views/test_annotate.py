import shutil

from support import PROGRAMS, Case


class Annotate(Case):
    def costs(self, *flags):
        """The total and self percentages, by the text of the line."""
        lines = self.perch("annotate", "main", *flags).stdout.splitlines()
        return {line[27:].strip(): [float(cell.strip(" %") or 0) for cell in (line[:9], line[9:18])]
                for line in lines if not line.startswith("#")}

    def test_lines(self):
        (self.folder / "src").mkdir()
        for name in ("lines.c", "burn.h"):
            shutil.copy(PROGRAMS / name, self.folder / "src")
        self.perch("record", self.compile(self.folder / "src/lines.c"))
        costs = self.costs()
        for line, expected in (("BURN(100);", [25, 25]), ("inlined();", [50, 50]),
                               ("called();", [25, 0]), ("int main(void) {", [0, 0])):
            for found, wanted in zip(costs[line], expected):
                self.assertAlmostEqual(found, wanted, delta=5, msg=line)

        (self.folder / "src").rename(self.folder / "moved")
        result = self.perch("annotate", "main")
        self.assertIn("--source-dir", result.stderr)
        self.assertRegex(result.stdout, r"%\s+14\n")
        self.assertEqual(self.costs("--source-dir", "moved"), costs)
        (self.folder / "lines.c").write_text((PROGRAMS / "lines.c").read_text(), encoding="utf-16")
        self.assertIn("UTF-16", self.perch("annotate", "main", "--source-dir", ".").stderr)
        self.assertEqual(self.perch("annotate").stdout, result.stdout)
        self.assertIn("called", self.perch("annotate", "CALLED", status=1).stderr)
        self.assertEqual(self.perch("annotate", "inlined (inlined)").stdout,
                         self.perch("annotate", "inlined").stdout)
