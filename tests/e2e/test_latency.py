"""`record --syscalls`, `record --function` and `latency`, on a program with known answers."""

import os
import re
from collections import Counter, defaultdict

from support.calls import CallsCase, needs_root


@needs_root
class Syscalls(CallsCase):
    def strace_counts(self, *command):
        self.run_command("strace", "-f", "-c", "-U", "name,calls,errors", "-o", "counts", *command)
        lines = re.findall(r"^(\w+) +(\d+) *(\d*)$", (self.folder / "counts").read_text(), re.M)
        return {name: (int(calls), int(errors or 0)) for name, calls, errors in lines
                if name != "total"}

    def counts(self):
        rows, apart = self.latency()
        self.assertEqual(apart, {})
        return {name: (row["calls"], row["errors"]) for name, row in rows.items()}

    def test_counts_equal_straces(self):
        command = ["./calls", "syscalls", 300]
        expected = self.strace_counts(*command)
        self.assertEqual(expected["close"][1], 100)
        self.perch("record", "--syscalls", *command)
        self.assertEqual(self.counts(), expected)
        self.perf_record("-e", "raw_syscalls:*", *command)
        self.assertEqual(self.counts(), expected)

    def test_percentiles_are_those_of_sorting(self):
        self.perch("record", "--syscalls", "sh", "-c", "for i in $(seq 200); do sleep 0.002; done")
        durations = defaultdict(list)
        for event in self.trace():
            if event["ph"] == "X":
                durations[event["name"]].append(round(event["dur"] * 1000))
        rows = self.latency()[0]
        self.assertGreater(len(rows), 10)
        for name, row in rows.items():
            ordered = sorted(durations[name])
            self.assertEqual([row["p50_ns"], row["p99_ns"], row["max_ns"]],
                             [ordered[-(-len(ordered) * percent // 100) - 1]
                              for percent in (50, 99, 100)], name)

    def test_perfs_events_for_single_calls(self):
        self.perf_record("-e", "syscalls:sys_*_close,syscalls:sys_enter_getppid", "./calls",
                         "syscalls", 30)
        counts = self.counts()
        self.assertEqual(list(counts), ["close"])
        self.assertEqual(counts["close"][1], 10)

    def test_stacks_need_g_and_filters_take_either_end(self):
        self.perch("record", "--syscalls", "./calls", "syscalls", 30)
        self.assertIn("add -g", self.perch("latency", "-g").stderr)
        self.assertEqual(self.latency("--where", "ret == -9")[0]["close"]["calls"], 10)
        self.assertEqual(self.latency("--where", "args[0] == 0xffffffff")[0]["close"]["errors"], 10)
        self.perch("record", "--syscalls", "-g", "./calls", "syscalls", 30)
        self.assertRegex(self.perch("latency", "-g", "--calls", "getppid").stdout,
                         r"in thread \d+\n +syscall.*\n +make_system_calls +calls\.cc:\d+\n")

    def test_a_call_is_not_paired_across_a_pause(self):
        script = """
import os, threading
def order(word):
    with open("orders", "w") as orders:
        orders.write(word + "\\n")
    with open("answers") as answers:
        answers.readline()
def await_sleep():
    while not open(f"/proc/self/task/{reader.native_id}/syscall").read().startswith(waiting):
        pass
import signal
waiting = "128 " if os.uname().machine == "x86_64" else "137 "
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
woken = threading.Event()
def read():
    signal.sigwait([signal.SIGUSR1])
    woken.set()
    signal.sigwait([signal.SIGUSR1])
reader = threading.Thread(target=read)
reader.start()
await_sleep()
order("disable")
signal.pthread_kill(reader.ident, signal.SIGUSR1)
woken.wait()
await_sleep()
order("enable")
signal.pthread_kill(reader.ident, signal.SIGUSR1)
"""
        self.perch("record", "--syscalls", "--control", "fifo:orders,answers", "python3", "-c",
                   script)
        rows, apart = self.latency()
        self.assertNotIn("rt_sigtimedwait", rows)
        self.assertEqual(apart["rt_sigtimedwait"], (0, 0, 1))


@needs_root
class Functions(CallsCase):
    def record(self, function, mode, count, *flags):
        return self.perch("record", *flags, "--function", f"./calls:{function}", "./calls", mode,
                          count)

    def assert_paired(self, name, calls, apart, *flags):
        """Each of these functions returns its first argument."""
        rows, others = self.latency(*flags)
        self.assertEqual((rows[name]["calls"], others.get(name)), (calls, apart))
        events = self.trace(*flags)
        whole = [event["args"] for event in events if event["ph"] == "X"]
        self.assertEqual([args["retval"] for args in whole], [args["arg0"] for args in whole])
        self.assertEqual(len(whole), calls)
        self.assertEqual(sum(event["ph"] == "i" for event in events), sum(apart or ()))

    def test_every_50th_call_is_slow(self):
        own = sorted(map(int, self.record("serve", "serve", 500).stdout.split()))
        row = self.latency("-g")[0]["serve"]
        self.assertEqual((row["calls"], row["errors"]), (500, 0))
        # A call's own clock runs between the probes, so it gives a bound on any machine.
        measured = sorted(round(event["dur"] * 1000) for event in self.trace() if "dur" in event)
        self.assertTrue(all(ours >= theirs for ours, theirs in zip(measured, own)))
        self.assertEqual([row[key] for key in ("total_ns", "p50_ns", "p99_ns", "max_ns")],
                         [sum(measured), measured[249], measured[494], measured[499]])
        self.assertAlmostEqual(row["p99_ns"] / own[494], 1, delta=0.1)
        self.assertLess(row["p50_ns"], row["p99_ns"] / 50)
        self.assertIn("rare_request", [call["stack"][1]["function"] for call in row["slowest"]])
        self.assertRegex(self.perch("latency", "-g").stdout,
                         r"(?s)500 +- .* serve \(calls\)\n.*rare_request +calls\.cc:\d+\n")

    def test_recursion_deeper_than_the_kernel_follows_on_four_threads(self):
        said = self.record("descend", "threads", 3).stderr
        self.assertIn("100.0% of stacks complete", said)
        self.assert_paired("descend", 4 * 3 * 100, None)

    def test_exceptions_pass_and_are_counted_apart(self):
        self.assertNotIn("exception", self.record("thrower", "throw", 400).stderr)
        self.assert_paired("thrower", 300, (100, 0, 0))

    def test_longjmp_under_a_return_probe(self):
        self.assertIn("replaces the return address", self.record("jumper", "jump", 200).stderr)
        self.assert_paired("jumper", 200, (200, 0, 0))

    def test_lost_records_give_no_wrong_pair(self):
        command = "kill -STOP $PPID; ./calls descend 50; kill -CONT $PPID; ./calls descend 200"
        self.perch("record", "-m", "16", "--call-graph", "none", "--function", "./calls:descend",
                   "sh", "-c", command)
        self.assertIn("records were lost", self.perch("latency").stderr)
        whole = [event["args"] for event in self.trace() if event["ph"] == "X"]
        self.assertTrue(whole)
        self.assertTrue(all(args["retval"] == args["arg0"] for args in whole))

    def test_each_file_of_a_series_has_its_calls(self):
        self.record("serve", "serve", 300, "--rotate", "0.05")
        files = sorted(self.folder.glob("perf.data.2*"))
        total = Counter()
        for path in files:
            if self.info("-i", path)["samples"]:
                rows, apart = self.latency("-i", path)
                total["whole"] += sum(row["calls"] for row in rows.values())
                total.update(dict(zip(("open", "late"), apart.get("serve", (0, 0)))))
        self.assertGreater(len(files), 1)
        self.assertEqual((total["whole"] + total["open"], total["open"]), (300, total["late"]))
        self.record("six", "six", 300, "--backtrack", "100")
        self.assertEqual(self.latency()[0]["six"]["calls"], 300)

    def test_beside_samples_calls_have_a_track_of_their_own(self):
        self.record("serve", "serve", 50, "-e", "cpu-clock")
        phases = Counter(event["ph"] for event in self.trace())
        self.assertEqual((phases["b"], phases["e"], phases["X"]), (50, 50, 0))
        self.assertGreater(phases["B"], 0)

    def test_perfs_own_probes(self):
        group = f"probe_t{os.getpid()}"
        self.addCleanup(self.perf, "probe", "-q", "-d", f"{group}:*", status=None)
        self.perf("probe", "-x", "calls", "-a", f"{group}:descend=descend", "-a",
                  f"{group}:descend=descend%return")
        self.perf_record("-e", f"{group}:*", "./calls", "descend", 2)
        # The kernel follows 64 returns, so without a stack pointer nothing balances.
        self.assertEqual(self.latency(), ({}, {"descend": (72, 0, 128)}))
        self.perf_record("--call-graph", "dwarf,64", "-e", f"{group}:*", "./calls", "descend", 2)
        rows, apart = self.latency()
        self.assertEqual((rows["descend"]["calls"], apart), (128, {"descend": (72, 0, 0)}))

    def test_refusals(self):
        self.assertIn("BINARY:NAME",
                      self.perch("record", "--function", "f", "true", status=2).stderr)
        self.assertIn("did you mean serve",
                      self.perch("record", "--function", "./calls:serv", "true", status=1).stderr)
        self.perch("record", "-e", "uprobe:./calls:six", "./calls", "six", 3)
        self.assertIn("--function", self.perch("latency", status=1).stderr)
        self.assertEqual([event["ph"] for event in self.trace() if event["ph"] != "M"], ["i"] * 3)
