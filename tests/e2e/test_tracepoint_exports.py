"""The JSON exports, on made-up recordings."""

import json
import struct

from support import Case
from support.tracepoints import Recording, format_text

FIELDS = [("pid_t pid", 8, 4, 1), ("char name[12]", 12, 12, 0), ("u16 ports[2]", 24, 4, 0),
          ("__data_loc char[] far", 28, 4, 0)]
NAME = b"\x1b[2J\"\\\xff\xc3\xa9"


class Exports(Case):
    def save(self, order="<", name="perf.data"):
        recording = Recording(order)
        print_fmt = '"%d %s %s", 6 / REC->pid, REC->name, __get_str(far)'
        recording.add_format(5, "demo", format_text("hit", 5, FIELDS, print_fmt))
        for pid in -3, 0:
            recording.add_sample(5, struct.pack(order + "i12sHHI", pid, NAME, 80, 443, 0x4ffff))
        recording.save(self.folder / name)

    def decode(self, *flags):
        return json.loads(self.perch("export", "-f", "perf-decode", *flags).stdout)

    def test_jsonl_in_either_byte_order(self):
        for order in "<>":
            self.save(order)
            sample = self.jsonl()[0]
            self.assertEqual(sample.pop("fields"), {
                "pid": -3, "name": '\x1b[2J"\\ÿé', "ports": [80, 443], "far": None})
            sample.pop("comm", None)
            self.assertEqual(sample, {"time": 1000, "pid": 1, "tid": 1, "cpu": 0,
                                      "event": "demo:hit", "period": 1})

    def test_script_marks_faults_and_escapes_control_codes(self):
        self.save()
        first, second = self.perch("script").stdout.splitlines()
        self.assertIn('demo:hit: -2 \\x1b[2J"\\\\xffé <missing>', first)
        self.assertIn("demo:hit: <division by zero> ", second)

    def test_perf_decode(self):
        self.save()
        self.assertEqual(self.decode()["perf.data"][0], {
            "n": "demo:hit", "pid": "0xFFFFFFFD", "name": NAME.decode("latin-1"),
            "ports": [80, 443], "far": None, "meta": {"time": 1e-6, "cpu": 0, "pid": 1, "tid": 1}})

    def test_perf_decode_meta_keys(self):
        self.save()
        samples = self.decode("--meta", "event,provider,pid,tid", "--omit-same-tid")["perf.data"]
        self.assertEqual(samples[0]["meta"], {"pid": 1, "provider": "demo", "event": "hit"})
        refusal = self.perch("export", "-f", "perf-decode", "--meta", "when", status=None)
        self.assertNotEqual(refusal.returncode, 0)
        self.assertIn("choose from time, cpu", refusal.stderr)

    def test_perf_decode_has_a_key_for_each_file(self):
        self.save(name="a")
        self.save(">", name="b")
        files = self.decode("-i", "a", "-i", "b", "--where", "pid == 0")
        self.assertEqual(files["a"], files["b"])
        self.assertEqual(len(files["a"]), 1)

    def test_jsonl_has_stacks_and_counters(self):
        program = self.compile("tracepoints.c")
        self.perch("record", "-g", "-e", "{page-faults/period=1/,minor-faults}:S", "--", program)
        samples = self.jsonl()
        frame = next(frame for sample in samples for frame in sample["stack"]
                     if frame.get("function") == "use_a_file")
        self.assertEqual(frame["binary"], str(program))
        self.assertRegex(frame["file"], r"tracepoints\.c$")
        self.assertGreater(frame["line"], 0)
        self.assertIs(frame["inline"], True)
        self.assertEqual({len(sample["counters"]) for sample in samples}, {2})
        self.assertGreater(sum(sum(each["counters"].values()) for each in samples), len(samples))
