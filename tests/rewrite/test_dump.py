import json

from rewrite import made
from support import Case


class Dump(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "perf.data").write_bytes(made.recording(
            made.mmap(7, 0x1000, 0x2000, 0, '/tmp/a "b"\x1b'),
            made.sample(7, 20, 0x1234, [made.IN_USER, 0x1234]),
            made.auxtrace(0, b"first..."),
            made.auxtrace(1, b"second.."),
            made.sample(7, 10, 0x1238),
            made.auxtrace(0, b"third..."),
            made.record(200, b"\1\2\3\4\5\6\7\10")))

    def records(self, *flags):
        text = self.perch("dump", "--json", *flags).stdout
        return [json.loads(line) for line in text.splitlines()]

    def test_json_has_every_record_as_stored(self):
        records = self.records()
        self.assertEqual([record["type"] for record in records],
                         ["HEADER_ATTR", "MMAP", "SAMPLE", "AUXTRACE", "AUXTRACE", "SAMPLE",
                          "AUXTRACE", "UNKNOWN"])
        self.assertEqual(records[0]["attr"]["sample_type"], ["ip", "tid", "time", "callchain"])
        self.assertEqual(records[1]["path"], '/tmp/a "b"\x1b')
        self.assertEqual(records[2]["offset"], records[1]["offset"] + records[1]["size"])
        self.assertEqual(records[2]["chain"], ["0xfffffffffffffe00", "0x1234"])
        self.assertEqual((records[-1]["type_number"], records[-1]["bytes"]),
                         (200, "0102030405060708"))

    def test_text_is_indented_and_has_no_control_codes(self):
        text = self.perch("dump", "--type", "mmap").stdout
        self.assertTrue(text.startswith("MMAP:\n  offset: 160\n"), text)
        self.assertIn('  path: /tmp/a "b"\\x1b\n', text)

    def test_types_and_order_can_be_chosen(self):
        records = self.records("--type", "PERF_RECORD_SAMPLE, 200", "--order")
        self.assertEqual([record.get("time") for record in records], [None, 10, 20])
        self.assertIn("no such records", self.perch("dump", "--type", "EXIT").stderr)
        self.assertIn("MMAP3", self.perch("dump", "--type", "MMAP3", status=2).stderr)

    def test_traces_are_extracted(self):
        self.assertEqual(self.perch("dump", "--aux").stdout, "first...second..third...")
        self.perch("dump", "--aux-index", "0", "-o", "trace")
        self.assertEqual((self.folder / "trace").read_bytes(), b"first...third...")

    def test_a_full_disk_is_a_failure(self):
        self.assertIn("No space", self.perch("dump", "-o", "/dev/full", status=1).stderr)
