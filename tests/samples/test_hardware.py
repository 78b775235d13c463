"""What only real hardware records: several kinds of core, growing periods and LBR call stacks."""

import json
import struct

from rewrite.made import (ATTR, IN_KERNEL, IN_USER, KERNEL, MMAP, SAMPLE, USER, padded, record,
                          words)
from support import Case

EVENT_UPDATE, NAME = 78, 2
IP, TID, TIME, CHAIN, PERIOD, BRANCHES, IDENTIFIER = 1, 2, 4, 1 << 5, 1 << 8, 1 << 11, 1 << 16
FREQ, CALL_STACK = 1 << 10, 1 << 11
PID, APP, MS = 7, 0x10000, 1_000_000
INTEL = ("cpu_atom/cycles/P", "cpu_core/cycles/P")


def event(number, name, kind=0, config=0, fields=0, branches=0):
    attr = struct.pack("<IIQQQQQ24xQ", kind, 128, config, 1000,
                       IDENTIFIER | IP | TID | TIME | PERIOD | fields, 0, FREQ, branches)
    return (record(ATTR, attr.ljust(128, b"\0") + struct.pack("<Q", number))
            + record(EVENT_UPDATE, struct.pack("<QQ", NAME, number) + padded(name)))


def sample(number, time, period=2 * MS, ip=APP, rest=b""):
    body = struct.pack("<QQiiQQ", number, ip, PID, PID, time, period)
    return record(SAMPLE, body + rest, KERNEL if ip >> 63 else USER)


class Hardware(Case):
    def write(self, events, samples):
        mapping = record(MMAP, struct.pack("<iiQQQ", PID, PID, APP, 4096, 0) + padded("/app"), USER)
        (self.folder / "perf.data").write_bytes(
            b"PERFILE2" + struct.pack("<Q", 16) + b"".join([*events, mapping, *samples]))

    def write_hybrid(self, names=INTEL, kinds=(0, 0)):
        """Three samples on the first kind of core, and seven on the second."""
        self.write([event(number, name, kind, 0 if kind else (number + 8) << 32)
                    for number, (name, kind) in enumerate(zip(names, kinds), 1)],
                   [sample(1 + (i >= 3), (i + 1) * MS, ip=APP + i) for i in range(10)])

    def tables(self, *flags):
        report = json.loads(self.perch("report", "--json", *flags).stdout)
        return [[(event["name"], event["samples"]) for event in table["events"]]
                for table in report["tables"]]

    def slices(self):
        trace = json.loads(self.perch("export", "-f", "trace").stdout)["traceEvents"]
        edges = [event["ts"] for event in trace if event["ph"] in "BE"]
        return [round(end - start, 3) for start, end in zip(edges[::2], edges[1::2])]

    def test_parts_are_added(self):
        for names, kinds, whole in (
                (INTEL, (0, 0), "cycles:P"),
                (("cpu_atom/cycles:Pu/", "cpu_core/cycles:Pu/"), (0, 0), "cycles:Pu"),
                (("armv8_cortex_a55/cpu_cycles/", "armv8_cortex_a76/cpu_cycles/"), (8, 9),
                 "cycles"),
                (("apple_icestorm_pmu/cycles/u", "apple_firestorm_pmu/cycles/u"), (0, 0),
                 "cycles:u"),
                (("cycles", "cycles"), (0, 0), "cycles")):
            with self.subTest(names):
                self.write_hybrid(names, kinds)
                self.assertEqual(self.tables(), [[(whole, 10)]])
                self.assertEqual(self.perch("export").stderr, "")
                self.assertEqual(self.folded().total(), 10)
                self.assertEqual(self.folded("--event", "cycles").total(), 10)
                self.assertEqual(self.folded("--wall").total(), 10)
                self.assertEqual(len(self.slices()), 10)

    def test_a_part_keeps_its_name(self):
        self.write_hybrid()
        self.assertEqual(self.tables("--event", INTEL[0]), [[(INTEL[0], 3)]])
        self.assertEqual(self.tables("--event", "cpu_core/cycles/"), [[(INTEL[1], 7)]])
        self.assertEqual(self.tables("--sort", "event"), [[(INTEL[0], 3), (INTEL[1], 7)]])
        self.assertEqual({sample["event"] for sample in self.jsonl()}, set(INTEL))
        self.assertEqual([event["samples"] for event in self.info()["events"]], [3, 7])

    def test_unlike_events_stay_apart(self):
        for names in (("cpu_atom/cycles/", "cpu_core/instructions/"),
                      ("cpu_atom/cycles/u", "cpu_core/cycles/k"),
                      ("uncore_imc_0/reads/", "uncore_imc_1/reads/")):
            self.write_hybrid(names, (8, 9))
            self.assertEqual(self.tables(), [[(names[0], 3)], [(names[1], 7)]])

    def test_first_samples_weigh_the_time_that_they_took(self):
        early = [(0, 1), (3000, 1), (4000, 11), (9000, 318), (20000, 10652)]
        steady = [(20000 + i * MS + (-1) ** i * 50000, 2 * MS) for i in range(1, 5)]
        self.write([event(1, "cycles")], [sample(1, MS + time, period, APP + i)
                                          for i, (time, period) in enumerate(early + steady)])
        total = sum(int(line.split()[-1]) for line in self.perch("export", "--wall").stdout
                    .splitlines())
        self.assertTrue(4 * MS <= total <= 4 * MS + 20000, total)
        self.assertLess(self.slices()[4], 1000)
        self.write([event(1, "cycles")], [sample(1, MS, 1)])
        self.assertLess(self.slices()[0], 1)

    def lbr_sample(self, chain, calls):
        branches = [word for call in calls for word in (APP + call, APP + 0x800, 0)]
        rest = words(chain) + struct.pack(f"<{len(branches) + 1}Q", len(calls), *branches)
        self.write([event(1, "cycles", fields=CHAIN | BRANCHES, branches=CALL_STACK)],
                   [sample(1, MS, ip=chain[1], rest=rest)])
        return next(iter(self.folded()))[1:]

    def test_the_branch_stack_gives_the_callers(self):
        kernel = 0xffffffff81000000
        self.assertEqual(self.lbr_sample([IN_USER, APP + 1, APP + 0x99], [2, 3]),
                         ("app+0x3", "app+0x2", "app+0x1"))
        self.assertEqual(self.lbr_sample([IN_KERNEL, kernel, IN_USER, APP + 1], [2]),
                         ("app+0x2", "app+0x1", "[unknown]"))
        self.assertEqual(self.lbr_sample([IN_KERNEL, kernel], [2]), ("[unknown]",))

    def test_a_full_branch_stack_is_cut(self):
        self.assertEqual(self.lbr_sample([IN_USER, APP], [2] * 31)[0], "app+0x2")
        self.assertEqual(self.lbr_sample([IN_USER, APP], [2] * 32)[0], "[truncated]")
        self.assertIn("the CPU keeps only the innermost calls", self.perch("report").stdout)
