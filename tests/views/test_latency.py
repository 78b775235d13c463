"""Pairing, on made-up recordings in the shape of perf's."""

import struct

from support.calls import LatencyCase
from support.tracepoints import ATTR_SIZE, SAMPLE, Recording, format_text

ENTER, EXIT, ENTRY, RETURN = 1, 2, 3, 4
MMAP, LOST, TASK_EXIT, HEADER_FEATURE, ARCH = 1, 2, 4, 80, 6
SAMPLE_ID_ALL = 1 << 18
FORMATS = {ENTER: ("raw_syscalls", "sys_enter", ["id"]),
           EXIT: ("raw_syscalls", "sys_exit", ["id", "ret"]),
           ENTRY: ("probe_app", "work_1", ["__probe_ip"]),
           RETURN: ("probe_app", "work__return_1", ["__probe_func", "__probe_ret_ip"])}


class Calls(Recording):
    def __init__(self, arch="x86_64"):
        super().__init__()
        for number, (system, name, fields) in FORMATS.items():
            fields = [(f"long {field}", 8 + 8 * at, 8, 1) for at, field in enumerate(fields)]
            self.add_format(number, system, format_text(name, number, fields, '""'))
        self.samples.append(self.record(HEADER_FEATURE,
                                        self.pack("QI12s", ARCH, 12, arch.encode())))

    def attr(self, number):
        attr = bytearray(super().attr(number))
        struct.pack_into("<Q", attr, 8 + 40, SAMPLE_ID_ALL)
        assert len(attr) == 8 + ATTR_SIZE + 8
        return bytes(attr)

    def hit(self, event, time, first=0, second=0, tid=1, cpu=0):
        raw = self.pack("HBBiqq4x", event, 0, 0, tid, first, second)
        self.samples.append(self.record(
            SAMPLE, self.pack("QIIQIIQI", event, tid, tid, time, cpu, 0, 1, len(raw)) + raw))

    def call(self, number, start, end, result=0, **where):
        self.hit(ENTER, start, number, **where)
        self.hit(EXIT, end, number, result, **where)

    def other(self, kind, body, time, tid=1, cpu=0):
        self.samples.append(self.record(
            kind, body + self.pack("IIQIIQ", tid, tid, time, cpu, 0, ENTER)))


class Pairing(LatencyCase):
    def read(self, recording):
        recording.save(self.folder / "perf.data")
        return self.latency()

    def test_names_follow_the_recorded_architecture(self):
        for arch, names in [("x86_64", ["close", "uname", "statx", "mseal"]),
                            ("i686", ["read", "dup2", "inotify_init1", "mseal"]),
                            ("aarch64", ["io_cancel", "read", "syscall_332", "mseal"]),
                            ("sparc64", [f"syscall_{number}" for number in (3, 63, 332, 462)])]:
            recording = Calls(arch)
            for at, number in enumerate([3, 63, 332, 462], 1):
                recording.call(number, 100 * at, 100 * at + 10 - at)
            self.assertEqual(list(self.read(recording)[0]), names)

    def test_a_32_bit_process_has_its_own_numbers(self):
        recording = Calls()
        recording.other(MMAP, struct.pack("<IIQQQ8s", 2, 2, 0xf7f00000, 4096, 0, b"[vdso]"), 1, 2)
        recording.call(3, 10, 19, tid=1)
        recording.call(3, 20, 21, tid=2)
        self.assertEqual(list(self.read(recording)[0]), ["close", "read"])

    def test_the_figures_are_exact(self):
        recording = Calls()
        durations = [(at * 7919 % 1000 + 1) ** 3 for at in range(1000)]
        for at, duration in enumerate(durations, 1):
            recording.call(0, at << 32, (at << 32) + duration, [-4096, -4095, -1, 0][at % 4])
        row = self.read(recording)[0]["read"]
        self.assertEqual([row[key] for key in "calls errors total_ns p50_ns p99_ns max_ns".split()],
                         [1000, 500, sum(durations), 500 ** 3, 990 ** 3, 1000 ** 3])
        for bucket in row["histogram"]:
            start = bucket["from_ns"]
            self.assertEqual(bucket["calls"],
                             sum(start <= each < max(2 * start, 2) for each in durations))
        self.assertRegex(self.perch("latency").stdout,
                         r"\n +1000 +500 +251 s +125 ms +970 ms +1.00 s .* read\n")

    def test_a_record_that_perf_wrote_twice_counts_once(self):
        recording = Calls()
        for event, time in zip([ENTER, ENTER, EXIT, EXIT, ENTER, EXIT], [10, 10, 20, 20, 20, 20]):
            recording.hit(event, time)
        rows, apart = self.read(recording)
        self.assertEqual((rows["read"]["calls"], apart), (2, {}))

    def test_calls_that_are_open_at_either_end(self):
        recording = Calls()
        recording.hit(EXIT, 10, 7)
        recording.call(0, 20, 30, -4)
        recording.call(202, 40, 50, -512)
        recording.other(TASK_EXIT, struct.pack("<IIIIQ", 1, 1, 1, 1, 60), 60)
        recording.hit(ENTER, 70, 7, tid=2)
        rows, apart = self.read(recording)
        self.assertEqual((list(rows), apart), (["read"], {"poll": (1, 1, 0), "futex": (1, 0, 0)}))

    def test_a_loss_that_is_reported_late_spoils_calls_on_other_cpus(self):
        recording = Calls()
        recording.call(0, 10, 11)
        recording.hit(ENTER, 20, 0, cpu=1)  # the last record that fitted there
        recording.hit(EXIT, 500, 0)
        recording.hit(ENTER, 900, 1, tid=2, cpu=1)
        recording.other(LOST, struct.pack("<QQ", ENTER, 2), 901, tid=2, cpu=1)
        recording.call(0, 1000, 1002)
        rows, apart = self.read(recording)
        self.assertEqual((rows["read"]["total_ns"], apart["read"]), (3, (0, 0, 1)))

    def test_without_a_stack_pointer_only_balanced_calls_count(self):
        recording = Calls()
        for at, event in enumerate([ENTRY, ENTRY, RETURN, RETURN, ENTRY, ENTRY, RETURN], 1):
            recording.hit(event, 10 * at)
        rows, apart = self.read(recording)
        self.assertEqual((rows["work_1"]["total_ns"], apart), (30 + 10, {"work_1": (1, 0, 1)}))
        self.assertIn("no stack pointer", self.perch("latency").stderr)
