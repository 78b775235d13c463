"""Kills, full disks, overload and signals: the recording and the workload both come through."""

import os
import pty
import re
import resource
import signal
import stat
import subprocess
import time

from capture import CALL, PIPES, RecorderCase, totals, wait_for_state
from support import share


class Faults(RecorderCase):
    def check_kill(self, *flags):
        self.need_tracepoints()
        recorder = self.launch("-e", CALL, "-g", *flags, self.subject, "obey")
        self.tell(recorder, 200)
        time.sleep(1)
        recorder.kill()
        self.finish(recorder, -signal.SIGKILL)
        info = self.info()
        self.assertEqual((info["samples"], info["complete"]), (200, False))
        self.assertEqual(info["events"][0]["name"], CALL)
        self.assertIn("__syscall_nr", self.jsonl()[0]["fields"])
        self.assertEqual(share(self.folded(), "obey", "hit"), 1)
        self.assertEqual(self.perf("script", "-G").stdout.count(CALL), 200)

    def test_a_kill_costs_less_than_a_second(self):
        self.check_kill()

    def test_a_kill_with_compression(self):
        self.check_kill("-z")

    def test_a_full_disk(self):
        self.need_tracepoints()
        self.need_namespaces()
        script = (f"mkdir small; mount -t tmpfs -o size=256k none small; {self.perch_path} record "
                  f"-e {CALL} -o small/out ./subject calls 20000; echo $?; cp small/out perf.data")
        result = self.run_command("unshare", "--mount", "sh", "-c", script)
        self.assertEqual(result.stdout, "1\n")
        self.assertIn("No space left", result.stderr)
        self.assertGreater(self.samples(), 2000)
        self.assertEqual(self.perf_samples(), self.samples())

    def test_a_file_size_limit_ends_an_endless_workload(self):
        def limit():
            resource.setrlimit(resource.RLIMIT_FSIZE, (16384, 16384))
        said = self.record(self.compile("endless.c"), status=1, preexec_fn=limit).stderr
        self.assertIn("what was written can be read", said)
        self.assertGreater(share(self.folded(), "spin_for_ever"), 0.9)

    def test_sigterm_finishes_the_file_and_reaches_the_workload(self):
        recorder = self.launch(self.subject, "twice")
        self.tell(recorder, "go")
        recorder.terminate()
        self.assertEqual(recorder.wait(), 128 + signal.SIGTERM)
        self.assertTrue(self.info()["complete"])
        self.assertGreater(share(self.folded(), "early"), 0.8)

    def test_sigint_leaves_an_attached_process_running(self):
        subject = self.start_subject("twice")
        recorder = self.start_recorder("-p", subject.pid)
        self.tell(subject, "go")
        recorder.send_signal(signal.SIGINT)
        self.finish(recorder)
        self.assertEqual(self.tell(subject, "go"), "done")
        self.assertGreater(share(self.folded(), "early"), 0.8)

    def test_the_workload_keeps_its_terminal_and_gets_ctrl_c_once(self):
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        script = ("trap 'n=$((n + 1))' INT; test -t 0 && read word && echo got $word; "
                  "while [ -z $n ]; do sleep 0.05; done; sleep 0.3; exit $((40 + n))")
        recorder = self.start("setsid", "--ctty", self.perch_path, "record", "sh", "-c", script,
                              **(PIPES | {"stdin": theirs}))
        os.close(theirs)
        os.write(ours, b"hello\n")
        self.assertEqual(recorder.stdout.readline(), "got hello\n")
        os.write(ours, b"\x03")
        self.finish(recorder, 41)
        self.assertTrue(self.info()["complete"])

    def test_the_workload_inherits_nothing_of_ours(self):
        def prepare():
            signal.signal(signal.SIGUSR1, signal.SIG_IGN)
            signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGWINCH])
            resource.setrlimit(resource.RLIMIT_NOFILE, (64, 4096))
        for probe in (["ls", "/proc/self/fd"], ["grep", "^Sig[BI]", "/proc/self/status"],
                      ["cat", "/proc/self/limits"], ["nice"]):
            recorded = self.record("--control", "fifo:c,a", *probe, preexec_fn=prepare)
            self.assertEqual(recorded.stdout, self.run_command(*probe, preexec_fn=prepare).stdout)

    def test_the_exit_status_is_passed_on(self):
        self.record("sh", "-c", "exit 37", status=37)
        self.record("sh", "-c", "kill -SEGV $$", status=128 + signal.SIGSEGV)

    def test_a_recording_is_private_and_holds_no_stack_bytes(self):
        self.env["SECRET"] = "correct horse battery staple"
        for flags, has_stacks in (([], False), (["--no-unwind"], True)):
            self.record(*flags, self.subject, "wall", preexec_fn=lambda: os.umask(0))
            recording = self.folder / "perf.data"
            self.assertEqual(stat.S_IMODE(recording.stat().st_mode), 0o600)
            self.assertEqual(b"correct horse" in recording.read_bytes(), has_stacks)
            self.assertGreater(share(self.folded(), "nap_and_spin", "spin"), 0.5)

    def test_a_failure_leaves_the_last_recording_alone(self):
        (self.folder / "perf.data").write_text("precious")
        before = sorted(self.folder.iterdir())
        for arguments, status, words in (
            (["no-such-command"], 1, "no such command"),
            (["-e", "cpu-clokc", "true"], None, "cpu-clock"),
            (["-e", "cpu-clock", "-b", "true"], 1, "branch_filter is unsupported"),
            (["-e", "cpu-clock/overwrite/", "true"], 2, "--backtrack"),
            (["-e", "cpu-clock/period=0/", "true"], 2, "not sampled"),
            (["-e", "duration_time", "true"], 2, "not sampled"),
            (["--all-user", "--all-kernel", "true"], 2, "nothing to sample"),
            (["-m", "1", "true"], 2, "cannot hold a sample"),
            (["--call-graph", "dwarf,70000", "true"], 2, "at most 65528"),
            (["--label", "nothing", "true"], 2, "KEY=VALUE"),
            (["-o", "no/such/folder", "touch", "ran"], 1, "No such file"),
            (["-p", "2147483647"], 1, "no process"),
        ):
            result = self.record(*arguments, status=status)
            self.assertNotEqual(result.returncode, 0)
            self.assertIn(words, result.stderr)
            self.assertEqual(result.stderr.count("perch: "), 1, result.stderr)
            self.assertEqual(sorted(self.folder.iterdir()), before)
        self.record("true")
        self.assertEqual((self.folder / "perf.data.old").read_text(), "precious")

    def lost_while_stalled(self, event, *command):
        """The command hits the event 8,000 times, with 60 KB of stack. Also gives the notes."""
        recorder = self.start(self.perch_path, "record", "-e", event, "-c", 1, "-g", "--no-unwind",
                              "-o", "-", *command, **PIPES)
        self.assertEqual(recorder.stderr.readline(), "done\n")
        status = self.run_command("grep", "VmHWM", f"/proc/{recorder.pid}/status").stdout
        self.run_command("cat", stdin=recorder.stdout, stdout=subprocess.DEVNULL)
        said = self.finish(recorder)
        samples, lost = totals(said)
        self.assertEqual(samples + lost, 8000)
        self.assertLess(int(status.split()[1]), 8000 * 60)
        return lost, said

    def test_a_stalled_output_costs_counted_samples_and_bounded_memory(self):
        program = self.compile("subject.c", "-no-pie", name="fixed")
        address = re.search(r"(\w+) t hit$", self.run_command("nm", program).stdout, re.M)[1]
        lost, _ = self.lost_while_stalled(f"mem:0x{address}:x", program, "deep", 80000)
        self.assertGreater(lost, 4000)

    def test_but_a_tracepoint_loses_its_stacks_first(self):
        self.need_tracepoints()
        lost, said = self.lost_while_stalled(CALL, self.subject, "deep", 8000)
        shortened = int(re.search(r"(\d+) stacks were shortened", said)[1])
        self.assertGreater(shortened + lost, 4000)

    def test_what_the_kernel_loses_is_counted_to_the_last(self):
        self.need_tracepoints()
        recorder = self.launch("-e", CALL, "-m", "1", self.subject, "obey")
        recorder.send_signal(signal.SIGSTOP)
        wait_for_state(recorder, "T")
        self.tell(recorder, 5000)
        recorder.send_signal(signal.SIGCONT)
        self.command("stop")
        recorder.wait()
        samples, lost = totals(self.finish(recorder))
        self.assertEqual(samples + lost, 5000)
        self.assertGreater(lost, 0)

    def test_buffers_shrink_to_the_memory_that_may_be_locked(self):
        self.drop_privileges(65533)  # the allowance is by user, and other tests may be running
        said = self.record(self.subject, "wall", preexec_fn=lambda: resource.setrlimit(
            resource.RLIMIT_MEMLOCK, (65536, 65536))).stderr
        self.assertGreater(totals(said)[0], 0)
        self.assertGreater(share(self.folded(), "nap_and_spin", "spin"), 0.5)

    def test_a_reader_that_leaves_is_a_failure(self):
        endless = self.compile("endless.c")
        recorder = self.start(self.perch_path, "record", "-o", "-", endless, **PIPES)
        recorder.stdout.buffer.read(8)
        recorder.stdout.close()
        self.assertEqual(recorder.wait(), 1)
        self.assertIn("Broken pipe", recorder.stderr.read())
