"""LinuxTracepoints' test files decode to the values in their reference JSON."""

import json
import os
import re
import struct
from pathlib import Path

from support import Case
from support.tracepoints import Recording, format_text

FOLDER = Path(os.environ["PERCH_CORPUS"]) / "linuxtracepoints"
HEADER_FIELDS = [("u8 eventheader_flags", 8, 1, 0), ("u8 version", 9, 1, 0), ("u16 id", 10, 2, 0),
                 ("u16 tag", 12, 2, 0), ("u8 opcode", 14, 1, 0), ("u8 level", 15, 1, 0)]
# The reference spells a code point past U+10FFFF as if UTF-8 had a way to. perch writes U+FFFD.
NO_CHARACTER = re.compile(rb"[\xf5-\xff][\x80-\xbf]+|\xf4[\x90-\xbf][\x80-\xbf]+")


def events_of(document):
    """Objects become lists of pairs, because a key may repeat."""
    return json.loads(document, object_pairs_hook=list)[0][1]


def reference(name):
    fragment = NO_CHARACTER.sub("\ufffd".encode(), (FOLDER / name).read_bytes())
    # Only the C API shows the tags of fields.
    return events_of("{" + re.sub(r';tag=0x\w+"', '"', fragment.decode("utf-8-sig")) + "}")


def wrap_bare_events(data):
    """Each is its size, its tracepoint's name and its bytes."""
    recording, numbers = Recording(), {}
    while data:
        size, = struct.unpack_from("<I", data)
        name, event = data[4:size].split(b"\0", 1)
        number = numbers.setdefault(name, len(numbers) + 1)
        recording.add_format(number, "user_events",
                             format_text(name.decode(), number, HEADER_FIELDS, '""'))
        recording.add_sample(number, event)
        data = data[size:]
    return recording


class Reference(Case):
    def assert_decodes_to(self, expected, *flags):
        found = events_of(self.perch("export", "-f", "perf-decode", *flags).stdout)
        self.assertEqual(len(found), len(expected))
        for ours, theirs in zip(found, expected):
            self.assertEqual(ours, theirs)

    def test_recording(self):
        # The reference has the order of the file, and perch that of time.
        expected = sorted(reference("perf.data.linux.json"),
                          key=lambda event: dict(dict(event)["meta"])["time"])
        self.assert_decodes_to(expected, "-i", FOLDER / "perf.data")

    def test_bare_events(self):
        name = "EventHeaderInterceptorLE64.dat"
        wrap_bare_events((FOLDER / name).read_bytes()).save(self.folder / "perf.data")
        self.assert_decodes_to(
            reference(name + ".linux.json"),
            "--meta", "id,version,level,keyword,opcode,tag,activity,relatedActivity")
