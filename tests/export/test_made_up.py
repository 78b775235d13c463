"""Branches, memory samples, cgroups and losses, which take special hardware or luck to record."""

import json
import struct

from rewrite.made import ATTR, FEATURE, IN_USER, MMAP, SAMPLE, USER, padded, record
from support import Case

LOST, LOST_SAMPLES, CGROUP_NAME = 2, 13, 19
IP_AND_TID, BRANCHES, WEIGHT, SOURCE, CGROUP = 3, 1 << 11, 1 << 14, 1 << 15, 1 << 21
CHAIN, EXCLUDE_KERNEL = 1 << 5, 1 << 5
MISPREDICTED, PREDICTED = 1, 2
L1_HIT, L3_MISS = (0x08 | 0x02) << 5, (0x40 | 0x04) << 5
BY_FILTER = 1 << 15
PID, APP, LIB = 7, 0x10000, 0x20000


def mmap(start, path):
    return record(MMAP, struct.pack("<iiQQQ", PID, PID, start, 4096, 0) + padded(path), USER)


def sample(*words):
    return record(SAMPLE, struct.pack(f"<Qii{len(words)}Q", APP, PID, PID, *words), USER)


def lost(count):
    return record(LOST, struct.pack("<QQ", 1, count))


def lost_samples(count, misc=0):
    return record(LOST_SAMPLES, struct.pack("<Q", count), misc)


class MadeUp(Case):
    def write(self, fields, *records, flags=0):
        attr = struct.pack("<IIQQQQQ", 0, 128, 0, 1000, IP_AND_TID | fields, 0, flags)
        attr = attr.ljust(128, b"\0")
        start = b"PERFILE2" + struct.pack("<Q", 16) + record(ATTR, attr + b"\1" * 8)
        maps = mmap(APP, "/gone/app") + mmap(LIB, "/gone/lib")
        (self.folder / "perf.data").write_bytes(start + maps + b"".join(records))

    def rows(self, keys, *flags):
        report = json.loads(self.perch("report", "--json", "--sort", keys, *flags).stdout)
        return [(*(row[key] for key in keys.split(",")), row["self"])
                for row in report["tables"][0]["rows"]]

    def advice(self):
        binaries = json.loads(self.perch("report", "--json").stdout)["quality"]["binaries"]
        return {binary["name"]: binary["unnamed_advice"] for binary in binaries}

    def test_a_user_only_event_skids_into_the_kernel(self):
        ip = 0xFFFFFFFF81000010
        for chain in ((), (IN_USER, ip, APP + 1)):
            body = struct.pack(f"<QiiQ{len(chain)}Q", ip, PID, PID, len(chain), *chain)
            self.write(CHAIN, record(SAMPLE, body, USER), flags=EXCLUDE_KERNEL)
            [sampled] = self.jsonl()
            self.assertEqual([frame["binary"] for frame in sampled["stack"]],
                             ["[kernel.kallsyms]", *["/gone/app"] * bool(chain)])
        self.write(0, record(SAMPLE, struct.pack("<Qii", 0xFFFF << 48, PID, PID), USER),
                   flags=EXCLUDE_KERNEL)
        self.assertIn("skid", self.advice()["[kernel.kallsyms]"])

    def test_only_unmapped_callers_are_put_down_to_frame_pointers(self):
        self.write(CHAIN, sample(3, IN_USER, APP, 0x1234))
        self.assertIn("--call-graph dwarf", self.advice()["[unknown]"])
        self.write(0, record(SAMPLE, struct.pack("<Qii", 0x1234, PID, PID), USER))
        self.assertNotIn("--call-graph", self.advice()["[unknown]"])

    def test_cpu_domains(self):
        def text(value):
            return struct.pack("<I", 64) + value.encode().ljust(64, b"\0")
        for version, name in ((16, b""), (17, text("SMT"))):
            cpus = b"".join(struct.pack("<3I", cpu, 1, 0) + name + text("03") + text("0-1")
                            for cpu in range(2))
            self.write(0, record(FEATURE, struct.pack("<Q2I", 32, version, 1) + cpus), sample())
            self.perch("rewrite", "-o", "file.data", "--endian", "big")
            shown = self.perch("info", "--json", "-i", "file.data").stdout
            self.assertEqual((shown.count("0-1"), shown.count("SMT")), (2, 2 * bool(name)), shown)

    def test_branches(self):
        call, back = (APP + 1, LIB + 2, PREDICTED), (LIB + 3, APP + 4, MISPREDICTED)
        self.write(BRANCHES, sample(2, *call, *back), sample(2, *call, 0, 0, 0))
        self.assertEqual(self.rows("sym_from,dso_to,mispredict", "-b"),
                         [("app+0x1", "lib", "no", 2), ("lib+0x3", "app", "yes", 1)])
        self.assertIn("# cycles: 3 branches\n", self.perch("report", "-b").stdout)
        self.assertEqual(self.perch("script", "-F", "brstack").stdout.split()[:2],
                         ["0x10001/0x20002/P/-/-/0/", "0x20003/0x10004/M/-/-/0/"])

    def test_memory_samples_are_weighed_by_latency(self):
        self.write(WEIGHT | SOURCE, sample(4, L1_HIT), sample(7, L1_HIT), sample(300, L3_MISS))
        self.assertEqual(self.rows("mem,latency", "--mem-mode"),
                         [("miss l3", "256-511", 300), ("hit l1", "4-7", 11)])

    def test_cgroups(self):
        names = [record(CGROUP_NAME, struct.pack("<Q", number) + padded(path))
                 for number, path in ((5, "/web"), (6, "/db"))]
        self.write(CGROUP, *names, sample(5), sample(6), sample(5))
        self.assertEqual(self.rows("cgroup"), [("/web", 2000), ("/db", 1000)])

    def test_what_was_not_recorded_is_named(self):
        self.write(0, sample())
        for flags, remedy, status in ((["-b"], "-b", 1), (["--mem-mode"], "-d -W", 1),
                                      (["--cpu", "0"], "--sample-cpu", 1),
                                      (["--sort", "cpu"], "--sample-cpu", 0),
                                      (["--sort", "cgroup"], "--all-cgroups", 0),
                                      (["--wall"], "running time only", 1),
                                      (["-k", "typo"], "--vmlinux typo gives no names", 0),
                                      (["--symfs", "typo"], "--symfs typo gives no names", 0)):
            self.assertIn(remedy, self.perch("report", *flags, status=status).stderr)

    def test_a_loss_is_counted_once_and_blamed_on_its_cause(self):
        for losses, cause in (([lost(3)], "the recorder fell behind"),
                              ([lost(3), lost_samples(3)], "the recorder fell behind"),
                              ([lost_samples(1), lost_samples(2)], "the kernel skipped them")):
            self.write(0, sample(), *losses)
            quality = self.info()["quality"]
            self.assertEqual(quality["lost"], 3)
            self.assertIn(cause, quality["lost_advice"])
            self.assertIn(f"75.0% lost: {cause}", self.perch("report").stdout)

    def test_what_a_filter_left_out_is_no_loss(self):
        self.write(0, sample(), lost_samples(3, BY_FILTER))
        self.assertEqual(self.info()["quality"]["lost"], 0)

    def test_a_poor_profile_says_so_first(self):
        self.write(0, sample())
        lines = self.perch("report").stdout.splitlines()
        self.assertEqual(lines[0], "# Quality: 0.0% of samples lost, 0.0% of stacks cut, "
                                   "100.0% of frames unnamed")
        self.assertRegex(lines[1], "app: 100.0% unnamed: the file is not here; .*--symfs")
        self.assertIn("# cycles: 1 sample, 1000 events", lines)
