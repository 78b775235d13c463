"""What the recorder samples: perf's flags, pipes and off-CPU time."""

import json
import os
import re
import time
from collections import Counter

from capture import CALL, RecorderCase, totals, wait_for_state
from support import kernel, share

PREEMPTED = 1 << 14


class Flags(RecorderCase):
    def test_each_flag_shows_in_the_attr_that_perf_reads(self):
        for flags, wanted, unwanted in (
            ([], ["sample_freq }: 999", "CALLCHAIN", "clockid: 1"], ["STACK_USER", "REGS_USER"]),
            (["-c", "500000", "--call-graph", "none"], ["sample_freq }: 500000"], ["CALLCHAIN"]),
            (["--no-unwind", "--call-graph", "dwarf,4093"], ["sample_stack_user: 4096"], []),
            (["-d", "-W", "--sample-cpu"], ["ADDR", "DATA_SRC", "WEIGHT", "|CPU", "mmap_data"], []),
            (["-k", "CLOCK_BOOTTIME", "--switch-events"], ["clockid: 7", "context_switch: 1"], []),
            (["--all-user", "-m", "2M", "-F", "50"], ["exclude_kernel: 1", "freq }: 50,"], []),
        ):
            said = self.record("-q", "-e", "cpu-clock", *flags, "true").stderr
            attr = self.perf("evlist", "-v").stdout
            self.assertEqual(said, "")
            self.assertEqual([word for word in wanted + unwanted if word in attr], wanted, attr)

    def test_it_makes_do_and_says_so(self):
        said = self.record("-e", "cycles:u", "-F", "2000000000", "true").stderr
        rate = re.search(r"sampling at (\d+) Hz", said)[1]
        self.assertIn(f"sample_freq }}: {rate},", self.perf("evlist", "-v").stdout)
        self.assertEqual(self.info()["events"][0]["name"],
                         "cpu-clock:u" if "cannot sample cycles" in said else "cycles:u")

    def test_the_clock_in_place_of_the_default_is_told_in_the_closing_line(self):
        said = self.record("--all-user", "true").stderr
        self.assertEqual(len(said.splitlines()), 1, said)
        self.assertEqual("cpu-clock" in said, "cpu-clock" in self.info()["events"][0]["name"])

    def test_the_command_line_of_cargo_flamegraph(self):
        self.record("-F", "997", "--call-graph", "dwarf,64000", "-g", "-o", "out",
                    self.subject, "burn")
        self.assertIn(" burn", self.perch("script", "--force", "-i", "out").stdout)

    def test_frame_pointers(self):
        program = self.compile("subject.c", "-O0", name="framed")
        for kind in ("fp", "fp,defer"):
            if "defer" in kind and not kernel.defers_call_chains():
                self.skipTest("this kernel cannot defer call chains")
            self.record("--call-graph", kind, program, "burn")
            self.assertGreater(share(self.folded(), "main", "burn"), 0.5)
            self.assertIn(" burn", self.perf("script").stdout)

    def test_cut_stacks_are_joined_unless_that_is_turned_off(self):
        program = self.compile("../cases/programs/deep.c")
        for flags, joins in (([], True), (["--no-stitch"], False)):
            said = self.record(*flags, "--call-graph", "dwarf,16384", program).stderr
            self.assertEqual("% joined" in said, joins, said)
            self.assertEqual("--no-stitch" in self.perch("report").stdout, joins)
            self.assertEqual(share(self.folded(), *["descend"] * 100) > 0, joins)

    def test_a_function_without_tables_or_a_return_is_read_from_its_start(self):
        if os.uname().machine != "x86_64":
            self.skipTest("the program is x86-64 code")
        self.record(self.compile("no_return.c"))
        self.assertGreater(share(self.folded(), "main", "forever", "work"), 0.9)

    def test_an_event_keeps_its_given_name_whatever_is_sampled(self):
        self.record("-e", "cycles/name=tick/", "true")
        self.assertEqual(self.info()["events"][0]["name"], "tick")

    def group_counts(self, *flags):
        """For each file, how many system calls each getppid sample stands for."""
        self.need_tracepoints()
        recorder = self.launch("-e", f"{{{CALL},raw_syscalls:sys_enter}}:S", "--no-inherit", *flags,
                               "taskset", "-c", min(os.sched_getaffinity(0)), self.subject, "obey")
        self.tell(recorder, 50)
        self.command("snapshot")
        time.sleep(1.1 if "--backtrack" in flags else 0)
        self.tell(recorder, 3)
        self.finish(recorder)
        return [[sample["counters"]["raw_syscalls:sys_enter"] for sample in self.jsonl("-i", path)]
                for path in [*self.series(), *self.folder.glob("perf.data")]]

    def test_a_group_is_read_at_each_sample_and_anew_in_each_file(self):
        first, second = self.group_counts("--rotate", "1000")
        self.assertEqual(first[1:], [1] * 49)
        self.assertEqual(second, [3, 1, 1])  # with the write of "done" and the next read

    def test_a_backtrack_counts_a_group_from_its_start(self):
        self.assertEqual(self.group_counts("--backtrack", "1")[1], [3, 1, 1])

    def test_a_pipe_has_names_and_perf_reads_it(self):
        for flags in ("", "-z"):
            script = f"{self.perch_path} record {flags} -o - ./subject wall | tee piped | " \
                     f"{self.perch_path} script -i -"
            result = self.run_command("bash", "-o", "pipefail", "-c", script)
            self.assertIn(" spin+", result.stdout)
            with open(self.folder / "piped") as piped:
                theirs = self.perf("script", "-i", "-", stdin=piped).stdout
            self.assertIn(" spin+", theirs)
            self.assertEqual(len(re.findall("cpu-clock|cycles", theirs)), totals(result.stderr)[0])


class OffCpu(RecorderCase):
    def wall_times(self, *flags):
        """Milliseconds under each frame."""
        times = Counter()
        for line in self.perch("export", "-f", "folded", "--wall", *flags).stdout.splitlines():
            stack, nanoseconds = line.rsplit(" ", 1)
            times.update(dict.fromkeys(stack.split(";"), int(nanoseconds) / 1e6))
        return times

    def start_sleeper(self):
        subject = self.start_subject("obey")
        wait_for_state(subject, "S")
        return subject

    def waits(self):
        records = map(json.loads, self.perch("dump", "--json").stdout.splitlines())
        return [record for record in records
                if record.get("type") == "SAMPLE" and record["event"] == "offcpu-time"]

    def test_sleeping_300_ms_and_spinning_100_ms(self):
        self.need_tracepoints()
        nap, spin = map(float, self.record("--off-cpu", self.subject, "wall").stdout.split())
        times = self.wall_times()
        self.assertAlmostEqual(times["nap"], nap, delta=10)
        self.assertAlmostEqual(times["spin"], spin, delta=20)
        self.assertIn("offcpu-time", self.perf("script").stdout)
        self.assertNotIn("SWITCH", self.info()["records"])

    def test_without_privileges_a_sleeping_thread_is_read(self):
        self.drop_privileges()
        if kernel.paranoid_level() < 2:
            self.skipTest("this machine lets any user sample the kernel")
        said = self.record("--off-cpu", self.subject, "wall").stderr
        self.assertIn("short waits have no stacks", said)
        times = self.wall_times()
        self.assertGreater(times["[off-cpu]"], 299)
        self.assertGreater(times["nap"], 299)

    def test_blocked_and_preempted_time_are_told_apart(self):
        pinned = ("taskset", "-c", min(os.sched_getaffinity(0)))
        self.start(*pinned, self.compile("endless.c"))
        self.record("--off-cpu", *pinned, self.subject, "wall")
        times = Counter()
        for wait in self.waits():
            times[bool(int(wait["misc"], 16) & PREEMPTED)] += wait["period"] / 1e6
        self.assertGreater(times[False], 299)
        self.assertGreater(times[True], 25)

    def test_open_waits_are_closed_and_shared_among_files(self):
        subject = self.start_sleeper()
        started = time.monotonic()
        self.record("--off-cpu", "-p", subject.pid, "--duration", "0.5", "--rotate", "0.3")
        elapsed = (time.monotonic() - started) * 1000
        times = [self.wall_times("-i", path)["[off-cpu]"] for path in self.series()]
        self.assertGreater(times[0], 299)
        self.assertTrue(499 < sum(times) < elapsed, times)

    def test_a_backtrack_holds_only_its_part_of_a_wait(self):
        subject = self.start_sleeper()
        self.record("--off-cpu", "-p", subject.pid, "--duration", "0.5", "--backtrack", "0.2")
        self.assertAlmostEqual(self.wall_times()["[off-cpu]"], 200, delta=1)
