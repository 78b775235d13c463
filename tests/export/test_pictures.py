"""The flame graph, speedscope and trace exports. tests/browser opens them in their consumers."""

import gzip
import json
from collections import Counter, defaultdict
from xml.etree import ElementTree

from support import Case

HOSTILE = b"</script>]]>&\"'\x1b[2J\xff"
PRECIOUS = "longer than the profile " * 100


class Views(Case):
    def record(self, *flags):
        self.perf("record", "-o", "perf.data", *flags, self.compile("phases.c"), 90, 30)

    def export(self, kind, *flags):
        return self.perch("export", "-f", kind, *flags).stdout

    def boxes(self, *flags):
        """Each box's title, left edge and width, in whole percent."""
        groups = ElementTree.fromstring(self.export("svg", *flags)).findall(".//*[@data-place]")
        left, width = (float(groups[0][1].get(name)) for name in ("x", "width"))
        return [(title.text, round(100 * (float(rect.get("x")) - left) / width),
                 round(100 * float(rect.get("width")) / width)) for title, rect, _ in groups]

    def test_flame_graph_layout(self):
        (self.folder / "in").write_text("a;b 1\na;c;d 5\na 2\ne 2\n")
        self.assertEqual(self.boxes("-i", "in"), [
            ("all (10 samples, 100.00%)", 0, 100), ("a (8 samples, 80.00%)", 0, 80),
            ("c (5 samples, 50.00%)", 0, 50), ("d (5 samples, 50.00%)", 0, 50),
            ("b (1 sample, 10.00%)", 50, 10), ("e (2 samples, 20.00%)", 80, 20)])

    def test_hostile_names_stay_text(self):
        (self.folder / "in").write_bytes(HOSTILE + b" 1\n")
        self.assertEqual(self.boxes("-i", "in")[1][0],
                         "</script>]]>&\"'\\x1b[2J\\xff (1 sample, 100.00%)")
        frames = json.loads(self.export("speedscope", "-i", "in"))["shared"]["frames"]
        self.assertEqual(frames, [{"name": HOSTILE.decode("latin-1")}])
        self.assertEqual(self.export("html", "-i", "in").count("</script>"), 2)

    def test_no_samples_give_a_message_and_no_file(self):
        self.perf("record", "-o", "perf.data", "-e", "dummy:u", "true")
        for name in ("out.svg", "out.html", "out.pprof", "out.speedscope.json", "out.trace.json"):
            self.assertIn("no samples", self.perch("export", "-o", name, status=1).stderr)
            self.assertFalse((self.folder / name).exists())

    def test_speedscope_has_every_stack_in_time_order(self):
        self.record("-e", "cpu-clock:u", "--call-graph", "dwarf")
        document = json.loads(self.export("speedscope", "--weight", "samples"))
        names = [frame["name"] for frame in document["shared"]["frames"]]
        [thread] = document["profiles"]
        stacks = [("phases", *(names[frame] for frame in stack)) for stack in thread["samples"]]
        counts = Counter()
        for stack, weight in zip(stacks, thread["weights"], strict=True):
            counts[stack] += weight
        self.assertEqual(counts, self.folded())
        phases = [name for stack in stacks for name in stack if name.endswith("_phase")]
        self.assertEqual(phases, sorted(phases))

    def test_trace_slices_nest_and_cover_the_samples(self):
        self.record("-e", "cpu-clock:u", "-c", "1000000", "--call-graph", "dwarf")
        events = json.loads(self.export("trace"))["traceEvents"]
        self.assertIn(("thread_name", {"name": "phases"}),
                      [(event["name"], event["args"]) for event in events if event["ph"] == "M"])
        begun, slices, now = [], defaultdict(list), 0
        for event in (event for event in events if event["ph"] in "BE"):
            self.assertGreaterEqual(event["ts"], now)
            now = event["ts"]
            if event["ph"] == "B":
                begun.append(event)
            else:
                self.assertEqual(begun[-1]["name"], event["name"])
                slices[event["name"]].append((begun.pop()["ts"], now))
        self.assertEqual(begun, [])
        samples = self.jsonl()
        for phase in ("first_phase", "second_phase"):
            count = sum(any(frame.get("function") == phase for frame in sample["stack"])
                        for sample in samples)
            milliseconds = sum(end - start for start, end in slices[phase]) / 1000
            # A slice bridges a gap of one period at most, as when the thread is preempted.
            self.assertTrue(0.9 * count <= milliseconds <= 2 * count, (count, milliseconds))

    def test_trace_puts_a_wait_before_its_end(self):
        self.perch("record", "--off-cpu", "sleep", "0.3")
        wait = max(self.jsonl("--event", "offcpu-time"), key=lambda sample: sample["period"])
        events = json.loads(self.export("trace", "--event", "offcpu-time"))["traceEvents"]
        times = sorted({event["ts"] for event in events if event["ph"] in "BE"})
        longest = max(zip(times, times[1:]), key=lambda pair: pair[1] - pair[0])
        self.assertAlmostEqual(longest[0], (wait["time"] - wait["period"]) / 1000, delta=1)
        self.assertAlmostEqual(longest[1], wait["time"] / 1000, delta=1)

    def test_trace_has_counters(self):
        self.record("-e", "{cpu-clock,page-faults}:S")
        events = json.loads(self.export("trace"))["traceEvents"]
        faults = sum(event["args"]["change"] for event in events
                     if event["ph"] == "C" and event["name"].startswith("page-faults"))
        folded = self.export("folded", "--event", "page-faults").splitlines()
        self.assertEqual(faults, sum(int(line.split()[-1]) for line in folded))
        self.assertGreater(faults, 0)

    def test_trace_has_tracepoints_with_their_fields(self):
        if "sys_enter_write" not in self.perf("list", "syscalls:*", status=None).stdout:
            self.skipTest("the kernel shows this user no tracepoints")
        self.perf("record", "-o", "perf.data", "-e", "syscalls:sys_enter_write", "dd",
                  "if=/dev/zero", "of=/dev/null", "bs=7", "count=3", "status=none")
        events = json.loads(self.export("trace"))["traceEvents"]
        hits = [(event["name"], event["args"]["count"]) for event in events if event["ph"] == "i"]
        self.assertEqual(hits, [("syscalls:sys_enter_write", 7)] * 3)

    def test_perf_to_profile_replaces_a_file_only_on_request(self):
        (self.folder / "in").write_text("main;work 1\n")
        (self.folder / "out").write_text(PRECIOUS)
        (self.folder / "perf_to_profile").symlink_to(self.perch_path)
        command = ("./perf_to_profile", "-i", "in", "-o", "out")
        self.assertIn("-f", self.run_command(*command, status=1).stderr)
        self.run_command(*command, "-f", "-i", "absent", status=1)
        self.assertEqual((self.folder / "out").read_text(), PRECIOUS)
        self.run_command(*command, "-f", "-j")
        self.assertIn(b"work", gzip.decompress((self.folder / "out").read_bytes()))
