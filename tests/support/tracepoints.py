"""Recordings of tracepoints that no kernel had to produce."""

import struct

TYPE_TRACEPOINT = 2
SAMPLE, HEADER_ATTR, HEADER_TRACING_DATA = 9, 64, 66
TID, TIME, CPU, PERIOD, RAW, IDENTIFIER = 2, 4, 0x80, 0x100, 0x400, 0x10000
ATTR_SIZE = 128
HEADER_PAGE = (b"\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
               b"\tfield: local_t commit;\toffset:8;\tsize:8;\tsigned:1;\n"
               b"\tfield: char data;\toffset:16;\tsize:4080;\tsigned:0;\n")
COMMON_FIELDS = [("unsigned short common_type", 0, 2, 0), ("unsigned char common_flags", 2, 1, 0),
                 ("unsigned char common_preempt_count", 3, 1, 0), ("int common_pid", 4, 4, 1)]


def format_text(name, number, fields, print_fmt):
    """Each field is its declaration, offset, size and whether it is signed."""
    def lines(group):
        return "".join("\tfield:{};\toffset:{};\tsize:{};\tsigned:{};\n".format(*field)
                       for field in group)
    return (f"name: {name}\nID: {number}\nformat:\n{lines(COMMON_FIELDS)}\n{lines(fields)}\n"
            f"print fmt: {print_fmt}\n").encode()


class Recording:
    """Builds a recording in pipe mode, in the byte order "<" or ">"."""

    def __init__(self, order="<"):
        self.order = order
        self.formats = {}
        self.samples = []

    def pack(self, layout, *values):
        return struct.pack(self.order + layout, *values)

    def record(self, kind, body):
        return self.pack("IHH", kind, 0, 8 + len(body)) + body

    def add_format(self, number, system, text):
        self.formats[number] = (system, text)

    def add_sample(self, number, own_fields):
        raw = self.pack("HBBi", number, 0, 0, 1) + own_fields
        raw += bytes(-(len(raw) + 4) % 8)
        time = 1000 * (len(self.samples) + 1)
        self.samples.append(self.record(
            SAMPLE, self.pack("QIIQIIQI", number, 1, 1, time, 0, 0, 1, len(raw)) + raw))

    def attr(self, number):
        attr = self.pack("IIQQQ", TYPE_TRACEPOINT, ATTR_SIZE, number, 1,
                         IDENTIFIER | TID | TIME | CPU | PERIOD | RAW)
        return self.record(HEADER_ATTR, attr.ljust(ATTR_SIZE, b"\0") + self.pack("Q", number))

    def tracing_data(self):
        data = b"\x17\x08\x44tracing0.6\0" + self.pack("BBI", self.order == ">", 8, 4096)
        data += b"header_page\0" + self.pack("Q", len(HEADER_PAGE)) + HEADER_PAGE
        data += b"header_event\0" + self.pack("QII", 0, 0, len(self.formats))
        data += b"".join(system.encode() + b"\0" + self.pack("IQ", 1, len(text)) + text
                         for system, text in self.formats.values())
        data += self.pack("IIQ", 0, 0, 0)
        data += bytes(-len(data) % 8)
        return self.record(HEADER_TRACING_DATA, self.pack("II", len(data), 0)) + data

    def save(self, path):
        magic = int.from_bytes(b"PERFILE2", "little")
        path.write_bytes(b"".join([self.pack("QQ", magic, 16), *map(self.attr, self.formats),
                                   self.tracing_data(), *self.samples]))
