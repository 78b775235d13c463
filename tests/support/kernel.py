"""Asks the kernel itself what it offers, so that a fault of perch's cannot pass as a skip."""

import ctypes
import os
import struct
from pathlib import Path

PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}
SOFTWARE, BREAKPOINT = 1, 5
SAMPLE_TID, SAMPLE_READ, SAMPLE_CALLCHAIN = 1 << 1, 1 << 4, 1 << 5
INHERIT, USER_ONLY_AND_OFF, DEFER_CALLCHAIN = 1 << 1, 0b1100001, 1 << 38


def opens(kind=SOFTWARE, sample_type=0, flags=0, watch=(0, 0, 0)):
    attr = struct.pack("=IIQQQQQIIQQ", kind, 72, 0, 0, sample_type, 0, flags | USER_ONLY_AND_OFF, 0,
                       *watch)
    fd = ctypes.CDLL(None).syscall(PERF_EVENT_OPEN[os.uname().machine], attr, 0, -1, -1,
                                   ctypes.c_ulong(0))
    if fd >= 0:
        os.close(fd)
    return fd >= 0


def has_breakpoints():
    on_write, address, length = 2, 0x10000, 4
    return opens(BREAKPOINT, watch=(on_write, address, length))


def defers_call_chains():
    return opens(sample_type=SAMPLE_CALLCHAIN, flags=DEFER_CALLCHAIN)


def inherits_sampled_counts():
    return opens(sample_type=SAMPLE_READ | SAMPLE_TID, flags=INHERIT)


def paranoid_level():
    return int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
