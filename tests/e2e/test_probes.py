"""Where probes go, what they read, and that they go away again."""

import json
import os
import select
import signal
import subprocess
from pathlib import Path

from support import PROGRAMS
from support.calls import CallsCase, needs_root
from support.counts import stat_values

SOURCE = (PROGRAMS / "calls.cc").read_text().splitlines()
LINE = next(at for at, text in enumerate(SOURCE, 1) if "the line of the test" in text)


@needs_root
class Probes(CallsCase):
    def fields(self, *names):
        return [tuple(sample["fields"][name] for name in names) for sample in self.jsonl()
                if names[0] in sample["fields"]]

    def test_arguments_and_results_travel_with_the_recording(self):
        arguments = [f"arg{i}" for i in range(6)]
        for flags in [], ["--no-inherit"]:
            self.perch("record", *flags, "-e", "uprobe:./calls:six,uretprobe:./calls:six",
                       "./calls", "six", 3)
            self.assertEqual(self.fields(*arguments),
                             [(i, -2, 3, 4, 5, 1 << 40) for i in (1, 2, 3)])
        (self.folder / "calls").unlink()
        self.assertEqual(self.fields("retval"), [(i + 10 + (1 << 40),) for i in (1, 2, 3)])
        self.assertEqual(len(self.jsonl("--where", "arg0 > 1 && arg1 < 0")), 2)
        self.assertIn(" -2", self.perch("report", "--sort", "field:arg1").stdout)
        self.assertRegex(self.perch("export", "-f", "folded", "--weight", "field:arg0").stdout,
                         r"^calls;_start;.*;main;.*six 6\n$")
        self.assertIn("arg0=3 arg1=-2 ", self.perf("script").stdout)

    def test_the_kernel_filters_on_arguments(self):
        self.perch("record", "-e", "uprobe:./calls:six", "--filter", "arg0 > 8",
                   "./calls", "six", 10)
        self.assertEqual(self.fields("arg0"), [(9,), (10,)])

    def test_every_overload_is_probed(self):
        events = "uprobe:./calls:shapes::area,uprobe:./calls:_ZN6shapes4areaEl"
        for flags in [], ["--no-inherit"]:
            self.assertEqual(stat_values(self, *flags, "-e", events, "./calls", "areas", 7),
                             [14, 7])
        self.perch("record", "--function", "./calls:shapes::area", "./calls", "areas", 7)
        self.assertEqual(self.latency()[0]["shapes::area"]["calls"], 14)

    def test_a_line(self):
        events = f"uprobe:./calls:calls.cc:{LINE},uprobe:./calls:programs/calls.cc:{LINE + 1}:u"
        self.assertEqual(stat_values(self, "-e", events, "./calls", "six", 9), [9, 9])
        for place, cause in [(f"calls.cc:{LINE - 2}", f"the next is line {LINE - 1}"),
                             ("alls.cc:1", "no code from a file")]:
            self.assertIn(cause, self.perch("stat", "-e", f"uprobe:./calls:{place}", "true",
                                            status=1).stderr)

    def test_usdt_arguments_at_two_places(self):
        self.perch("record", "-e", "usdt:./calls:shop:sale", "./calls", "marks", 3)
        self.assertEqual(self.fields("arg0", "arg1", "arg2"),
                         [each for i in range(3) for each in [(-i, 200 + i, 77), (5, i, i << 40)]])

    def test_usdt_semaphores(self):
        self.compile("guarded.c")
        self.assertEqual(self.run_command("./guarded").stdout, "0\n")
        for flags in [], ["--no-inherit"]:
            self.assertEqual(stat_values(self, *flags, "-e", "usdt:guarded:shop:*", "./guarded"),
                             [10])

    def test_usdt_probes_are_listed(self):
        for word in "usdt:./calls", "./calls", "usdt:./calls:shop":
            entry, = json.loads(self.perch("list", "--json", word).stdout)
            self.assertEqual((entry["name"], entry["description"]),
                             ("usdt:./calls:shop:sale", "arg0:s32 arg1:u8 arg2:s64"))
        self.assertIn("perch list usdt:./calls",
                      self.perch("stat", "-e", "usdt:./calls:shop:up", "true", status=1).stderr)

    def test_a_hit_every_ten_microseconds_is_not_lost(self):
        said = self.perch("record", "-e", "uprobe:./calls:serve",
                          "./calls", "paced", 100000).stderr
        self.assertIn("100000 samples, 0 lost", said)

    def test_stacks_that_give_way_are_told_of(self):
        said = self.perch("record", "-m", "1M", "-e", "uprobe:./calls:descend",
                          "./calls", "descend", 1).stderr
        self.assertIn("only 512 bytes of each stack", said)

    def test_a_killed_perch_leaves_no_probe(self):
        def defined():
            probes = Path("/sys/kernel/tracing/uprobe_events").read_text()
            return f"perch/u{recorder.pid}_" in probes

        recorder = self.start(self.perch_path, "record", "--function", "./calls:six", "sh", "-c",
                              "echo; exec cat", stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                              start_new_session=True)
        recorder.stdout.readline()
        self.assertTrue(defined())
        children = Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text().split()
        ends = [os.pidfd_open(int(child)) for child in children]
        os.killpg(recorder.pid, signal.SIGKILL)
        for end in ends:
            select.select([end], [], [], 100)
            os.close(end)
        self.assertFalse(defined())
