"""`perch stat` and `perch list` on processes of our own. Whole-machine targets are in tests/vm."""

import csv
import json
import os
import re
import signal
import subprocess
import unittest
from pathlib import Path

from support import Case
from support.counts import GETPPID, stat_lines, stat_values, value

needs_root = unittest.skipIf(os.geteuid() != 0, "tracepoints and probes need privileges")


class Counts(Case):
    @needs_root
    def test_calls_writes_and_system_calls_are_exact(self):
        program = self.compile("counted.c", "-no-pie")
        address = re.search(r"(\w+) B written", self.run_command("nm", program).stdout)[1]
        events = [f"mem:0x{address}/8:w:u", "uprobe:./counted:one_round",
                  "uretprobe:counted:one_round", GETPPID, "syscalls:sys_exit_getpp*"]
        self.assertEqual(stat_values(self, "-e", ",".join(events), program, 321), [321] * 5)

    @needs_root
    def test_a_uprobe_finds_the_default_version_in_a_library(self):
        program = self.compile("counted.c")
        libc = re.search(r"/\S+/libc\.so\.6", self.run_command("ldd", program).stdout)[0]
        with self.start(program, 1, 3) as process:
            os.waitpid(process.pid, os.WUNTRACED)
            # Its old version comes first in the table.
            counts = stat_values(self, "-e", f"uprobe:{libc}:pthread_join", "-p", process.pid,
                                 "sh", "-c", wake_and_await(process))
        self.assertEqual(counts, [3])
        result = self.perch("stat", "-e", f"uprobe:{libc}:pthread_jion", "true", status=1)
        self.assertIn("did you mean pthread_join", result.stderr)

    @needs_root
    def test_children_count_unless_left_out(self):
        self.compile("counted.c")
        command = ["sh", "-c", "./counted 10; ./counted 20; exec ./counted 300"]
        event = ["-e", "uprobe:counted:one_round"]
        self.assertEqual(stat_values(self, *event, *command), [330])
        self.assertEqual(stat_values(self, *event, "--no-inherit", *command), [300])

    @needs_root
    def test_an_inherited_probe_leaves_no_definition_behind(self):
        def defined():
            return Path("/sys/kernel/tracing/uprobe_events").read_text()

        self.compile("counted.c", name="with blank")
        event = ["-e", "uprobe:with blank:one_round"]
        killed = self.start(self.perch_path, "stat", *event, "sh", "-c", "kill -9 $PPID")
        killed.wait()
        self.assertEqual(stat_values(self, *event, "./with blank", 3), [3])
        self.assertNotIn(f"perch/u{killed.pid}_", defined())
        pid = self.perch("stat", *event, "sh", "-c", "echo $PPID").stdout.strip()
        self.assertNotIn(f"perch/u{pid}_", defined())

    @needs_root
    def test_a_filter_picks_hits(self):
        counts = stat_values(self, "-e", "syscalls:sys_enter_mmap", "--filter", "len == 1",
                             self.compile("counted.c"), 17)
        self.assertEqual(counts, [17])
        counts = stat_values(self, "-e", "syscalls:sys_enter_mmap", "--filter", "len == 1",
                             "-e", "syscalls:sys_enter_close", "--filter", "fd == 99",
                             "-e", "syscalls:sys_enter_exit_group", "./counted", 17)
        self.assertEqual(counts, [17, 0, 1])

    @needs_root
    def test_each_thread_of_a_running_process(self):
        process = self.start(self.compile("counted.c"), 100, 3)
        os.waitpid(process.pid, os.WUNTRACED)
        tids = os.listdir(f"/proc/{process.pid}/task")
        lines = stat_lines(self, "--per-thread", "-e", GETPPID, "-p", process.pid,
                           "sh", "-c", wake_and_await(process))
        self.assertEqual({line["thread"]: value(line) for line in lines},
                         {f"counted-{tid}": 100 * place for place, tid in enumerate(tids)})

    @needs_root
    def test_repeats_give_the_mean_and_its_standard_error(self):
        self.compile("counted.c")
        script = "echo >>runs; exec ./counted $((100 * $(wc -l <runs)))"
        line, = stat_lines(self, "-r", 3, "-e", "uprobe:counted:one_round", "sh", "-c", script)
        self.assertEqual((value(line), line["variance"]), (200, 28.87))

    @needs_root
    def test_intervals_add_up(self):
        self.compile("counted.c")
        lines = stat_lines(self, "-I", 10, "-e", "uprobe:counted:one_round",
                           "sh", "-c", "./counted 500; sleep 0.1; ./counted 700")
        times = [line["interval"] for line in lines]
        self.assertGreater(len(times), 1)
        self.assertEqual(times, sorted(set(times)))
        self.assertEqual(sum(value(line) for line in lines if line["event-runtime"]), 1200)

    def test_without_privileges_user_space_is_counted_and_marked(self):
        level = int(Path("/proc/sys/kernel/perf_event_paranoid").read_text())
        if level != 2:
            self.skipTest(f"perf_event_paranoid is {level}")
        program = self.compile("counted.c")
        self.drop_privileges()
        line, = stat_lines(self, "-e", "faults", program, 5000)
        self.assertEqual(line["event"], "faults:u")
        self.assertAlmostEqual(value(line), 5100, delta=100)
        self.assertIn("paranoid", self.perch("stat", "-e", "cs:k", "true", status=1).stderr)

    def test_derived_figures_follow_from_the_counts(self):
        clock, faults, duration = stat_lines(self, "-e", "task-clock,faults,duration_time", "true")
        self.assertAlmostEqual(clock["metric-value"], value(clock) * 1e6 / value(duration), 4)
        per_second = faults["metric-value"] * {"/sec": 1, "K/sec": 1e3}[faults["metric-unit"]]
        self.assertAlmostEqual(per_second / (value(faults) / value(clock) * 1e3), 1, 3)


def wake_and_await(process):
    return (f"kill -CONT {process.pid}; "
            f"until grep -q zombie /proc/{process.pid}/status; do sleep 0.01; done")


def shape(text):
    """The lines of a result, without what differs from run to run."""
    text = re.sub(r"[KMG]/sec", "/sec", re.sub(r"\d+", "0", text))
    lines = re.sub("(?m)^perch:.*", "", text).strip().splitlines()
    return [" ".join(line.split()) for line in lines]


class Layouts(Case):
    EVENTS = ["-e", "task-clock:u,faults:u,bus-cycles:u"]
    # perf prints no interval for a command that ends before perf has begun to wait for it.
    COMMAND = ["sh", "-c", "until grep -q '^State:.S' /proc/$PPID/status; do :; done"]

    def test_text_and_csv_are_laid_out_as_perfs(self):
        for flags in [[], ["-x,"], ["-x", ";", "-r2"], ["-I", 60000], ["-I", 60000, "-x,"]]:
            with self.subTest(flags):
                arguments = ["stat", *self.EVENTS, *flags, *self.COMMAND]
                self.assertEqual(shape(self.perch(*arguments).stderr),
                                 shape(self.perf(*arguments).stderr))

    def test_json_has_perfs_keys_and_types(self):
        for flags in [[], ["-r2"], ["-I", 60000]]:
            arguments = ["stat", "-j", *self.EVENTS, *flags, *self.COMMAND]
            ours, theirs = ([[(key, type(item)) for key, item in json.loads(line).items()]
                             for line in tool(*arguments).stderr.splitlines()]
                            for tool in (self.perch, self.perf))
            self.assertEqual(ours, theirs)

    def test_the_default_and_detailed_events_are_perfs(self):
        for flags in [[], ["-d"], ["-dd"], ["-d", "-dd"]]:
            ours, theirs = ([row[2] for row in csv.reader(
                tool("stat", "-x,", *flags, "true").stderr.splitlines()) if row[2]]
                for tool in (self.perch, self.perf))
            self.assertEqual(ours, theirs)

    def test_names_stay_text(self):
        name = '=a,"b"\x1b[31m'
        event = ["-e", f"faults/name='{name}'/u"]
        row, = csv.reader(self.perch("stat", "-x,", *event, "true").stderr.splitlines())
        self.assertEqual(row[2], "'" + name.replace("\x1b", "\\x1b"))
        self.assertEqual(stat_lines(self, *event, "true")[0]["event"], name)
        self.assertNotIn("\x1b", self.perch("stat", *event, "true", "\x1b").stderr)

    def test_digits_are_grouped_on_request(self):
        text = self.perch("stat", "-B", "-e", "faults", self.compile("counted.c"), 1000).stderr
        self.assertRegex(text, r" 1,\d\d\d +faults")

    def test_results_go_to_a_file_and_a_failure_keeps_the_old_one(self):
        result = self.perch("stat", "-x,", "-o", "out", "-e", "cs", "echo", "hello")
        self.assertEqual((result.stdout, result.stderr), ("hello\n", ""))
        self.perch("stat", "-x,", "-o", "out", "--append", "-e", "faults", "true")
        self.perch("stat", "-o", "out", "no-such-command", status=1)
        self.assertRegex((self.folder / "out").read_text(), r"(?s)^# started on.*,cs.*,faults")


class Courses(Case):
    def test_the_commands_exit_status_is_passed_on(self):
        self.perch("stat", "sh", "-c", "exit 7", status=7)
        self.perch("stat", "-r2", "sh", "-c", "test -e ran || { : >ran; exit 5; }", status=5)
        self.perch("stat", "sh", "-c", "kill -9 $$", status=137)

    def test_each_run_gets_our_limits_and_signals(self):
        script = "ulimit -n; grep SigIgn /proc/self/status"
        both = f"ulimit -Sn 64; {script}; exec {self.perch_path} stat -r2 sh -c '{script}'"
        lines = self.run_command("sh", "-c", both).stdout.splitlines()
        self.assertEqual(lines, lines[:2] * 3)

    def test_time_limits_end_the_command(self):
        self.assertIn("elapsed", self.perch("stat", "--timeout", 20, "sleep", 1000).stderr)
        lines = stat_lines(self, "-e", "cs", "-I", 10, "--interval-count", 3, "sleep", 1000)
        self.assertEqual(len(lines), 3)

    def test_a_delay_leaves_out_the_start(self):
        count, = stat_values(self, "-e", "faults", "-D", 60000, "true")
        self.assertEqual(count, "<not counted>")

    def test_counting_a_process_ends_with_it_or_with_a_signal(self):
        for ending in ("exit", "signal"):
            sleeper = self.start("sleep", 1000)
            stat = self.start(self.perch_path, "stat", "-I", 10, "-e", "cs", "-p", sleeper.pid,
                              stderr=subprocess.PIPE)
            self.assertIn(b"counts", stat.stderr.readline())
            (sleeper if ending == "exit" else stat).send_signal(signal.SIGTERM)
            self.assertIn(b" cs", stat.stderr.read())
            self.assertEqual(stat.wait(), 0)

    def test_wrong_calls_are_explained_and_run_nothing(self):
        for flags, status, cause in [
            (["-A"], 2, "-a or -C"), (["--per-thread"], 2, "(-p)"), (["-r2", "-I10"], 2, "-I"),
            (["-x,", "-j"], 2, "JSON"), (["--interval-count", 1], 2, "-I"),
            (["--filter", "a == 1"], 2, "tracepoint"), (["-e", "cs:z"], 2, "^ column 4"),
            (["-e", "page-fault"], 1, "did you mean page-faults"), (["-p", 4194305], 1, "4194305"),
        ]:
            self.assertIn(cause, self.perch("stat", *flags, "touch", "ran", status=status).stderr)
            self.assertFalse((self.folder / "ran").exists())


class Listing(Case):
    def names(self, *patterns):
        return [event["name"] for event in json.loads(self.perch("list", "-j", *patterns).stdout)]

    def test_patterns_are_kinds_wildcards_or_parts(self):
        self.assertEqual(self.names("m??or-faults"), ["minor-faults", "major-faults"])
        self.assertEqual(self.names("ITLB-LOAD"), ["iTLB-loads", "iTLB-load-misses"])
        self.assertIn("branches", self.names("branch-instructions"))
        self.assertEqual(len(self.names("hw")), 10)
        self.assertEqual(self.names("no such thing"), [])

    def test_what_is_marked_available_is_what_stat_counts(self):
        events = json.loads(self.perch("list", "--json", "hardware", "software", "cache").stdout)
        counts = stat_values(self, "-e", ",".join(event["name"] for event in events), "true")
        self.assertEqual([event["available"] for event in events],
                         [count != "<not supported>" for count in counts])
        self.assertTrue(all(event["description"] for event in events))
        self.assertTrue(all(event["available"] or event["reason"] for event in events))
        marked = self.perch("list", "hardware", "software", "cache").stdout.count("[not supported]")
        self.assertEqual(marked, counts.count("<not supported>"))

    @needs_root
    def test_the_tracepoints_are_those_that_perf_lists(self):
        ours = self.names("tracepoint")
        theirs = self.perf("list", "--raw-dump", "tracepoint").stdout.split()
        self.assertEqual(sorted(ours), sorted(theirs))
