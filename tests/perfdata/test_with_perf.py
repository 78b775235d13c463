"""Recordings from stock perf, perch's as perf reads them, and files that are no recordings."""

import json
import re
import struct
import subprocess

from support import Case

BUSY = ("python3", "-S", "-c", "sum(range(3_000_000))")
DATA_SIZE_OFFSET = 48


class WithPerf(Case):
    def record(self, *flags, name="perf.data"):
        self.perf("record", "-q", "-N", "--no-bpf-event", "-e", "cpu-clock:u", "-F", 5000, *flags,
                  "-o", name, "--", *BUSY)

    def times_by_perf(self, name="perf.data", **options):
        times = self.perf("script", "-G", "-F", "time", "--ns", "-i", name,
                          **options).stdout.split()
        self.assertGreater(len(times), 20)
        return times

    def times(self, *flags, **options):
        return self.perch("script", "-G", "-F", "time", "--ns", *flags, **options).stdout.split()

    def piped(self, name):
        return self.start("cat", name, stdout=subprocess.PIPE).stdout

    def test_forms_that_perf_writes(self):
        for flags in (["-g"], ["-z", "--call-graph", "dwarf"], ["--threads"], ["--threads", "-z"]):
            with self.subTest(flags):
                name = "".join(flags).strip("-")
                self.record(*flags, name=name)
                self.assertEqual(self.times("-i", name, "--strict"), self.times_by_perf(name))

    def test_a_file_on_standard_input(self):
        self.record()
        self.assertEqual(self.times("-i", "-", stdin=self.piped("perf.data")), self.times_by_perf())

    def test_a_file_from_perf_stat(self):
        self.perf("stat", "record", "-o", "perf.data", "-e", "task-clock:u,page-faults:u", "true")
        info = self.info("--strict")
        self.assertEqual([event["name"] for event in info["events"]],
                         ["task-clock:u", "page-faults:u"])
        self.assertEqual((info["samples"], info["records"]["STAT"]), (0, 2))
        self.assertIn("stat", info["features"])

    def test_a_file_from_a_killed_perf(self):
        self.record()
        expected = self.times_by_perf()
        whole = (self.folder / "perf.data").read_bytes()
        offset, size = struct.unpack_from("=QQ", whole, DATA_SIZE_OFFSET - 8)
        (self.folder / "killed").write_bytes(
            whole[:DATA_SIZE_OFFSET] + bytes(8) + whole[DATA_SIZE_OFFSET + 8:offset + size - 3])
        self.assertEqual(self.times("-i", "killed"), expected)
        result = self.perch("info", "--json", "-i", "killed")
        self.assertFalse(json.loads(result.stdout)["complete"])
        self.assertEqual(len(re.findall("killed: ", result.stderr)), 1)
        self.perch("info", "--strict", "-i", "killed", status=1)

    def test_perf_reads_what_perch_writes(self):
        self.record("-g")
        expected = self.times_by_perf()
        for flags in ([], ["-z"], ["--pipe"], ["--pipe", "-z"]):
            with self.subTest(flags):
                self.perch("rewrite", "-i", "perf.data", "-o", "out", *flags)
                found = (self.times_by_perf("-", stdin=self.piped("out"))
                         if "--pipe" in flags else self.times_by_perf("out"))
                self.assertEqual(found, expected)

    def test_info_agrees_with_perf(self):
        self.record("-k", "monotonic")
        info = self.info()
        self.assertEqual(info["samples"], len(self.times_by_perf()))
        periods = self.perf("script", "-i", "perf.data", "-F", "period").stdout
        self.assertEqual(info["events"][0]["period"], sum(map(int, periods.split())))
        header = self.perf("report", "-i", "perf.data", "--header-only").stdout
        self.assertIn(f"# hostname : {info['features']['hostname']}\n", header)
        self.assertIn(f"# total memory : {info['features']['memory_kib']} kB\n", header)
        reference = float(re.search(r"reference time: .* = ([\d.]+) \(TOD\)", header)[1])
        self.assertLess(abs(info["first_wall_time"] / 1e9 - reference), 60)
        text = self.perch("info").stdout
        for line in self.perf("buildid-list", "-i", "perf.data").stdout.splitlines():
            build_id, path = line.split()
            self.assertIn({"path": path, "build_id": build_id}, info["mapped_files"])
            self.assertRegex(text, f"{build_id} +{re.escape(path)}\n")


class BadInput(Case):
    def test_each_gets_one_line_with_a_remedy(self):
        (self.folder / "empty").touch()
        (self.folder / "text").write_text("these are no samples\n")
        (self.folder / "secret").touch(0)
        (self.folder / "folder").mkdir()
        self.drop_privileges()
        for name, words in (("missing", "no such file.*perch record"),
                            ("empty", "empty.*record again"),
                            ("text", "not a perf.data recording: name a file"),
                            ("/bin/true", "it is a program; profile it"),
                            ("secret", "permission denied.*chown"),
                            ("folder", "it is a folder.*name a file")):
            with self.subTest(name):
                result = self.perch("info", "-i", name, status=1)
                self.assertRegex(result.stderr, rf"\Aperch: {name}: .*{words}.*\n\Z")
                self.assertEqual(result.stdout, "")
