"""Small recordings in pipe mode, made byte by byte."""

import struct

MMAP, COMM, FORK, SAMPLE, MMAP2, DEFERRED = 1, 3, 7, 9, 10, 22
ATTR, BUILD_ID, AUXTRACE, FEATURE, COMPRESSED = 64, 67, 71, 80, 81
KERNEL, USER = 1, 2
SOFTWARE, TRACEPOINT = 1, 2
IN_KERNEL, IN_USER, USER_DEFERRED = (2**64 - n for n in (128, 512, 640))
IP_TID_TIME_CHAIN = 0x27
SAMPLE_ID_ALL, DEFER_CALLCHAIN = 1 << 18, 1 << 38


def record(kind, body=b"", misc=0):
    return struct.pack("<IHH", kind, misc, 8 + len(body)) + body


def padded(text):
    data = text.encode() + b"\0"
    return data + bytes(-len(data) % 8)


def trailer(pid, time):
    return struct.pack("<iiQ", pid, pid, time)


def recording(*records, kind=SOFTWARE, flags=0):
    attr = struct.pack("<IIQQQQQ", kind, 128, 0, 1000, IP_TID_TIME_CHAIN, 0, SAMPLE_ID_ALL | flags)
    start = b"PERFILE2" + struct.pack("<Q", 16) + record(ATTR, attr.ljust(128, b"\0") + b"\1" * 8)
    return start + b"".join(records)


def text_feature(number, text):
    return record(FEATURE, struct.pack("<QI", number, 68) + text.encode().ljust(68, b"\0"))


def mmap(pid, start, length, offset, path, time=0):
    body = struct.pack("<iiQQQ", pid, pid, start, length, offset) + padded(path)
    return record(MMAP, body + trailer(pid, time), KERNEL if pid == -1 else USER)


def mmap_with_id(pid, start, path, build_id):
    body = struct.pack("<iiQQQI20sII", pid, pid, start, 4096, 0, len(build_id), build_id, 5, 2)
    return record(MMAP2, body + padded(path) + trailer(pid, 0), USER | 1 << 14)


def build_id(path, value):
    body = struct.pack("<i20sI", -1, value, len(value)) + padded(path)
    return record(BUILD_ID, body, USER | 1 << 15)


def fork(parent, child, time):
    body = struct.pack("<iiiiQ", child, parent, child, parent, time)
    return record(FORK, body + trailer(parent, time))


def words(values):
    return struct.pack(f"<{len(values) + 1}Q", len(values), *values)


def sample(pid, time, ip, chain=()):
    body = struct.pack("<QiiQ", ip, pid, pid, time) + words(chain)
    return record(SAMPLE, body, KERNEL if ip >> 63 else USER)


def deferred(pid, time, cookie, chain):
    return record(DEFERRED, struct.pack("<Q", cookie) + words(chain) + trailer(pid, time), USER)


def auxtrace(index, trace):
    return record(AUXTRACE, struct.pack("<QQQIiiI", len(trace), 0, 0, index, -1, index, 0)) + trace
