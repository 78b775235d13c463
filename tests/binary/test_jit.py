"""Names of generated code, from perf maps and jitdump files."""

import os
import struct

from binary.naming import NO_SUCH_PID, Naming, mapping, sample
from support import NOBODY

CODE = 0x10000
ANONYMOUS = mapping("//anon", CODE, 1 << 24)


def jitdump(entries, order="<"):
    content = struct.pack(order + "6IQQ", 0x4A695444, 1, 40, 62, 0, NO_SUCH_PID, 0, 0)
    for kind, time, numbers, rest in entries:
        body = struct.pack(f"{order}II{len(numbers)}Q", 0, 0, *numbers) + rest
        content += struct.pack(order + "IIQ", kind, 16 + len(body), time) + body
    return content


def load(time, start, size, name):
    return 0, time, [start, start, size, 0], name.encode() + b"\0" + b"\x90" * size


def move(time, old, new, size):
    return 1, time, [new, old, new, size, 0], b""


class PerfMap(Naming):
    def setUp(self):
        super().setUp()
        self.map = self.folder / f"tmp/perf-{NO_SUCH_PID}.map"
        self.map.parent.mkdir()

    def names_at(self, *ips):
        return self.names([ANONYMOUS, *map(sample, ips)], "--symfs", self.folder)

    def test_the_later_entry_wins(self):
        self.map.write_text("10000 800000 large\n10000 100 first\n10080 100 JS:*second a.js:1\n")
        self.assertEqual(self.names_at(0x1007F, 0x10080, 0x10180, 0x810000),
                         [["first"], ["JS:*second a.js:1"], ["large"], []])

    def test_a_map_that_comes_after_the_names_were_stored(self):
        self.names_at(CODE)
        self.perch("rewrite", "--embed-symbols", "--symfs", self.folder, "-o", "stored.data")
        self.map.write_text(f"{CODE:x} 10 late\n")
        script = self.perch("script", "-i", "stored.data", "--symfs", self.folder)
        self.assertIn("late", script.stdout)

    def test_as_people_write_it(self):
        self.map.write_bytes("\ufeff0x10000 0x10 één\r\n\r\n  1001A\t6  last".encode())
        self.assertEqual(self.names_at(0x10000, 0x1001F), [["één"], ["last"]])
        self.assertEqual(self.warnings, [])

    def test_long_map(self):
        ips = range(CODE, CODE + 16 * 9000, 16)
        self.map.write_text("".join(f"{ip:x} 10 code_{ip}\n" for ip in ips))
        self.assertEqual(self.names_at(*ips), [[f"code_{ip}"] for ip in ips])

    def test_damaged_lines_cost_only_their_names(self):
        self.map.write_bytes(b"10000 10 before\nnonsense\n\0\xff\n10010 10 after\n")
        self.assertEqual(self.names_at(0x10000, 0x10010), [["before"], ["after"]])
        self.assert_one_warning(self.map.name, "damaged")

    def test_a_map_in_utf16_is_called_so(self):
        self.map.write_text("10000 10 wide\n", encoding="utf-16")
        self.assertEqual(self.names_at(0x10000), [[]])
        self.assert_one_warning(self.map.name, "UTF-16")

    def test_a_fifo_is_not_read(self):
        os.mkfifo(self.map)
        self.assertEqual(self.names_at(CODE), [[]])
        self.assert_one_warning(self.map.name, "not a regular file")

    def test_root_does_not_trust_a_stranger(self):
        if os.geteuid() != 0:
            self.skipTest("only root can give a file away")
        self.map.write_text("10000 10 planted\n")
        os.chown(self.map, NOBODY, NOBODY)
        self.assertEqual(self.names_at(CODE), [[]])
        self.assert_one_warning(self.map.name, "owns")


class Jitdump(Naming):
    def names_at(self, content, *hits):
        dump = self.folder / f"jit-{NO_SUCH_PID}.dump"
        dump.write_bytes(content)
        samples = [sample(ip, time) for ip, time in hits]
        return self.names([mapping(dump, 0x1000, 0x1000), ANONYMOUS, *samples])

    def test_time_tells_code_apart(self):
        entries = [load(100, CODE, 9000, "first"), (2, 150, [0, 0], b"lines"),
                   load(200, CODE, 16, "second"), move(300, CODE, 2 * CODE, 16)]
        hits = [(CODE, 99), (CODE, 199), (CODE, 200), (CODE + 16, 250), (2 * CODE, 300)]
        for order in "<>":
            self.assertEqual(self.names_at(jitdump(entries, order), *hits),
                             [["first"], ["first"], ["second"], ["first"], ["second"]])
            self.assertEqual(self.warnings, [])

    def test_a_dump_that_has_grown_adds_to_the_stored_names(self):
        entries = [load(100, CODE, 16, "early"), load(200, 2 * CODE, 16, "late")]
        self.names_at(jitdump(entries[:1]), (CODE, 150), (2 * CODE, 250))
        self.perch("rewrite", "--embed-symbols", "-o", "perf.data")
        others = [load(101, CODE, 16, "other"), entries[1]]
        for content, second in ((entries, "late"), (others, None), ([], None)):
            (self.folder / f"jit-{NO_SUCH_PID}.dump").write_bytes(jitdump(content))
            self.assertEqual([sample["stack"][0].get("function") for sample in self.jsonl()],
                             ["early", second])

    def test_damage_keeps_what_came_before(self):
        content = jitdump([load(1, CODE, 16, "sound")]) + struct.pack("<IIQ", 0, 3, 0)
        self.assertEqual(self.names_at(content, (CODE, 5)), [["sound"]])
        self.assert_one_warning(".dump", "damaged")

    def test_some_other_file(self):
        self.assertEqual(self.names_at(b"not a jitdump" * 9, (CODE, 5)), [[]])
        self.assert_one_warning(".dump", "damaged")
