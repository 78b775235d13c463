"""Why threads wait, on programs that know the answer."""

import json
import re
from collections import Counter

from capture import PIPES, RecorderCase, wait_for_state
from support import kernel


class WaitCase(RecorderCase):
    def setUp(self):
        super().setUp()
        self.program = self.copy_of("waiting")

    @staticmethod
    def truth(output):
        return {name: float(ms) for name, ms in map(str.split, output.splitlines())}

    def run_waiting(self, name, *flags):
        """The program's own figures, in milliseconds."""
        return self.truth(self.record("--off-cpu", *flags, self.program, name).stdout)

    def report(self, keys, *flags):
        return json.loads(self.perch("report", "--json", "--sort", keys, *flags).stdout)

    def rows(self, keys, *flags):
        """Those of the idle threads too."""
        report = self.report(keys, *flags)
        return [row for table in report["tables"] + report["idle"]["tables"]
                for row in table["rows"]]

    def waits(self, *flags):
        times = Counter()
        for row in self.rows("wait", *flags):
            times[row["wait"], row["sym"]] += row["total_ns"] / 1e6
        return times

    def assert_close(self, measured, truth, slack=0):
        self.assertAlmostEqual(measured, truth, delta=truth / 10 + slack)

    def assert_reasons(self, truth, reasons, *flags):
        waits = self.waits(*flags)
        for function, reason in reasons.items():
            with self.subTest(function, waits=waits):
                self.assert_close(waits[reason, function], truth[function])

    def assert_slow_holder(self, truth):
        lock = self.report("lock", "--comms", "waiting")["tables"][0]["rows"][0]
        self.assertRegex(lock["lock"], r"^cache\+0x8 \(0x[0-9a-f]+\)$")
        self.assertEqual(lock["count"], truth["count"])
        self.assert_close(lock["total_ns"] / 1e6, truth["take"])
        self.assert_close(lock["longest_ns"] / 1e6, truth["longest"])
        return lock


class Privileged(WaitCase):
    def setUp(self):
        super().setUp()
        self.need_tracepoints()

    def test_a_mix_of_waits(self):
        truth = self.run_waiting("mix")
        self.assert_reasons(truth, {"take": "lock", "fetch": "network", "back_off": "sleep"})
        # Writing runs as long as it waits, and a virtual machine's clock of CPU time misses some of
        # that, so the program knows only the sum.
        commit = {reason: ms for (reason, function), ms in self.waits("--wall").items()
                  if function == "commit"}
        self.assert_close(sum(commit.values()), truth["commit"])
        sleeps = sum(commit.values()) - sum(commit.get(reason, 0) for reason in
                                            ("running", "runnable", "preempted"))
        self.assert_close(commit.get("disk", 0), sleeps)

        report = self.report("wait")
        self.assertEqual(report["idle"]["threads"], 6)
        self.assertEqual(report["idle"]["tables"][0]["rows"][0]["sym"], "wait_for_work")
        self.assertNotIn("wait_for_work", json.dumps(report["tables"]))

        summary = self.perch("report", "--wall", "--summary").stdout
        self.assertRegex(summary, r"\d +lock +take \(waiting.c:\d+\) < mix")
        self.assertRegex(summary, r"ledger_lock \(0x\w+\) < hold_slowly < serve")
        self.assertIn("6 of 8 threads only idled", summary)
        self.assertLessEqual(len(summary.splitlines()), 43)
        self.assertLessEqual(max(map(len, summary.splitlines())), 100)

        server = next(row for row in self.rows("waker,sym") if row["sym"] == "fetch")
        self.assertRegex(server["waker"], r"^\d+:server$")
        self.assertEqual([call["function"] for call in server["wakers"][1:3]],
                         ["send_late", "serve"])

    def test_polls_pipes_and_children(self):
        self.assert_reasons(self.run_waiting("others"),
                            {"watch": "poll", "fetch": "pipe", "reap": "child"})

    def test_eight_busy_threads_on_one_cpu(self):
        truth = self.run_waiting("busy")
        queued = sum(ms for (reason, _), ms in self.waits("--comms", "busy").items()
                     if reason == "preempted")
        self.assert_close(queued, truth["crunch"])
        self.assertGreater(queued, 6 * 8 * 50 * 0.8)

    def test_a_lock_with_one_slow_holder(self):
        for flags in ((), ("--call-graph", "dwarf", "--no-unwind")):
            truth = self.run_waiting("holder", *flags)
            lock = self.assert_slow_holder(truth)
            self.assertEqual([(call["function"], call["weight"]) for call in lock["wakers"][1:3]],
                             [("hold_slowly", lock["self"]), ("hold_cache", lock["self"])])

    def test_a_lock_keeps_its_name_without_the_program(self):
        truth = self.run_waiting("holder")
        self.program.unlink()
        self.assert_slow_holder(truth)
        self.assertEqual(self.perf_samples(), self.samples())
        self.assertEqual(self.info()["quality"]["samples"], self.samples())
        self.assertEqual({sample["event"] for sample in self.jsonl()} - {"cpu-clock", "cycles"},
                         {"offcpu-time"})
        self.assertGreaterEqual(len(self.jsonl("--event", "offcpu-waker")), truth["count"])

    def test_tids_of_a_namespace(self):
        self.need_namespaces()
        truth = self.truth(self.run_command(
            "unshare", "-p", "-f", "--mount-proc", self.perch_path, "record", "--off-cpu",
            self.program, "holder").stdout)
        self.assertEqual(self.assert_slow_holder(truth)["wakers"][1]["function"], "hold_slowly")

    def test_the_run_queue_after_a_timer_is_no_sleep(self):
        truth = self.run_waiting("late")
        waits = self.waits()
        self.assertGreater(truth["queued"], 50)
        self.assert_close(waits["runnable", "back_off"] + waits["preempted", "back_off"],
                          truth["queued"])
        self.assert_close(waits["sleep", "back_off"], truth["back_off"])
        self.assertTrue(any(stack[-1] == "[runnable]" and "back_off" in stack
                            for stack in self.folded("--wall")))

    def test_time_clips_a_wait(self):
        self.record("--off-cpu", "sleep", "0.3")
        wait = max(self.jsonl("--event", "offcpu-time"), key=lambda sample: sample["period"])
        start = wait["time"] - wait["period"]
        span = f"{start + 50_000_000}ns,{start + 150_000_000}ns"
        clipped, = self.jsonl("--wall", "--time", span)
        self.assertEqual((clipped["time"], clipped["period"]), (start + 150_000_000, 100_000_000))
        self.perch("rewrite", "-i", "perf.data", "-o", "part.data", "--time", span)
        self.assertEqual([sample["period"] for sample in self.jsonl("-i", "part.data")],
                         [100_000_000])

    def test_a_recording_by_perf(self):
        events = ("-e", "sched:sched_switch", "-e", "sched:sched_waking",
                  "-e", "syscalls:sys_enter_futex")
        for flags in (("--call-graph", "dwarf"), ("-e", "syscalls:sys_exit_futex")):
            truth = self.truth(self.perf_record("--switch-events", *events, *flags, self.program,
                                                "holder").stdout)
            self.assert_slow_holder(truth)
            waker = self.rows("lock,waker", "--comms", "waiting")[0]["waker"]
            self.assertRegex(waker, r"^\d+:holder$")
            if "dwarf" in flags:
                self.assert_reasons(truth, {"take": "lock"})

    def test_waits_without_an_end_are_left_out(self):
        self.perf_record("-e", "sched:sched_switch", self.program, "holder")
        said = self.perch("report", "--sort", "wait", status=None).stderr
        self.assertRegex(said, r"left out \d+ waits whose end .* --switch-events")


class Anyone(WaitCase):
    def become_a_user(self):
        self.drop_privileges()
        if kernel.paranoid_level() < 2:
            self.skipTest("this machine lets any user sample the kernel")

    def test_sleeping_threads_are_read(self):
        self.become_a_user()
        self.program = self.compile("waiting.c", "-O0")
        truth = self.run_waiting("holder")
        rows = [row for row in self.rows("wait") if (row["wait"], row["sym"]) == ("lock", "take")]
        self.assertEqual([call["function"] for call in rows[0]["callers"][:2]],
                         ["slow_holder", "main"])
        # A crowded machine may keep the reader from a wait, which then has no stack.
        quality = self.report("wait")["quality"]
        read, unread = rows[0]["total_ns"] / 1e6, quality["stackless_ns"] / 1e6
        self.assertTrue(truth["take"] / 2 < read < 1.1 * truth["take"] < 1.2 * (read + unread))
        self.assertEqual(quality["cut"], 0)
        self.assertRegex(self.rows("lock", "--comms", "waiting")[0]["lock"], r"^cache\+0x8 ")

    def test_reasons_come_from_system_calls(self):
        self.become_a_user()
        self.assert_reasons(self.run_waiting("others"),
                            {"watch": "poll", "fetch": "pipe", "reap": "child"})

    def test_waits_without_stacks_are_told(self):
        self.become_a_user()
        said = self.record("--off-cpu", self.program, "busy").stderr
        self.assertLess(float(re.search(r"([\d.]+)% of stacks complete", said)[1]), 100)
        self.assertLess(float(re.search(r"([\d.]+)% of waiting time with stacks", said)[1]), 50)
        report = self.perch("report", "--wall", "--stdio").stdout
        self.assertRegex(report, r"waits: [\d.]+% of their time has no stack")

    def test_threads_that_slept_before_have_stacks(self):
        program = self.start(self.copy_of("stuck"), "deadlock", **PIPES)
        self.assertEqual(program.stdout.readline(), "ready\n")
        wait_for_state(program, "S")
        for flags in ((), ("--call-graph", "fp"), ("--backtrack", "0.1"), ("--rotate", "0.1")):
            self.record("--off-cpu", "-p", program.pid, "--duration", "0.3", *flags)
            for path in self.series()[:3] if "--rotate" in flags else ["perf.data"]:
                rows = self.report("lock,sym", "-i", path)["tables"][0]["rows"]
                self.assertEqual({(row["sym"], row["lock"].split()[0]) for row in rows},
                                 {("debit", "savings"), ("credit", "checking")})

    def test_a_recording_without_waits_says_how_to_get_them(self):
        self.record(self.program, "busy")
        for key in ("wait", "waker", "lock"):
            self.assertIn("--off-cpu", self.perch("report", "--sort", key, status=1).stderr)
