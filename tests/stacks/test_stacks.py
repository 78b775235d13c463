"""Every thread's stack now, on programs that hang."""

import os
import signal
from pathlib import Path

from capture import wait_for_state
from stacks import StacksCase, by_name, functions, threads_of


def switches(pid):
    return [path.read_text().split()[2] for path in Path(f"/proc/{pid}/task").glob("*/schedstat")]


class Stacks(StacksCase):
    def assert_deadlock(self, process):
        threads = by_name(process)
        debit, credit = threads["debit"], threads["credit"]
        self.assertEqual(process["deadlocks"], [[debit["tid"], credit["tid"]]])
        for thread, lock, owner in ((debit, "savings", credit), (credit, "checking", debit)):
            self.assertEqual((thread["wait"], thread["object"].split()[0], thread["owner"]),
                             ("lock", lock, owner["tid"]))
            self.assertIn(thread["comm"], functions(thread))

    def test_both_sides_of_a_deadlock_are_named(self):
        for kind in ("deadlock", "inherit"):
            pid = self.hang(self.copy_of("stuck"), kind, 3).pid
            self.assert_deadlock(self.stacks(pid))
            self.assertRegex(self.perch("stacks", pid).stdout,
                             r"Deadlock\n  (\d+) \(debit\) waits for savings .* \(credit\)\n"
                             r"  \d+ \(credit\) waits for checking .* held by \1 \(debit\)\n")
            (self.folder / "stuck").unlink()

    def test_owners_in_another_pid_namespace(self):
        self.need_namespaces()
        outer = self.hang("unshare", "-pf", "--kill-child", "--mount-proc", self.copy_of("stuck"),
                          "deadlock").pid
        self.assert_deadlock(self.stacks(Path(f"/proc/{outer}/task/{outer}/children").read_text()))

    def test_sleeping_threads_are_whole_and_never_run(self):
        self.drop_privileges()
        for flags in (["-O2"], ["-O0"], ["-fno-omit-frame-pointer"]):
            pid = self.hang(self.compile("stuck.c", *flags), 40, "receive", "watch", "dive").pid
            if os.geteuid() and Path("/proc/sys/kernel/yama").exists():
                self.skipTest("Yama keeps this user from reading other processes")
            before = switches(pid)
            process = self.stacks(pid)
            self.assertEqual(switches(pid), before)
            self.assertEqual([len(group["threads"]) for group in process["groups"]],
                             [1, 1, 1, 1, 40])
            self.assertEqual(process["deadlocks"], [])
            threads = by_name(process)
            self.assertEqual({name: (thread["wait"], thread["complete"], thread["was_stopped"])
                              for name, thread in threads.items()},
                             {name: (wait, True, False) for name, wait in (
                                 ("stuck", "pipe"), ("pool", "condition"), ("receive", "network"),
                                 ("watch", "poll"), ("dive", "network"))})
            self.assertEqual(functions(threads["dive"]).count("descend"), 201)
            self.assertRegex(threads["receive"]["object"], r"^socket:\[\d+\] \(fd \d+\)$")

    def test_others_are_stopped_and_go_on(self):
        process = self.hang(self.copy_of("stuck"), "spin", "vary", "watch")
        threads = by_name(self.stacks(process.pid, "--no-stop"))
        self.assertEqual((threads["spin"]["stack"], threads["vary"]["complete"]), ([], False))
        for _ in range(20):
            threads = by_name(self.stacks(process.pid, "--no-inline"))
            for name, wait in (("spin", "running"), ("vary", "signal")):
                thread = threads[name]
                self.assertEqual((thread["wait"], thread["complete"], thread["was_stopped"]),
                                 (wait, True, True))
                self.assertIn(name, functions(thread))
        self.finish(process)

    def test_a_stopped_process_stays_so(self):
        process = self.hang(self.copy_of("stuck"), "vary")
        process.send_signal(signal.SIGSTOP)
        os.waitpid(process.pid, os.WUNTRACED)
        self.assertEqual({(thread["wait"], thread["complete"])
                          for thread in threads_of(self.stacks(process.pid))}, {("stopped", True)})
        wait_for_state(process, "T")

    def test_wrong_targets(self):
        self.assertIn("name a process", self.perch("stacks", status=2).stderr)
        self.assertIn("no process", self.perch("stacks", "-p", 2**22 + 1, status=1).stderr)
        if os.geteuid() == 0:
            pid = self.hang(self.copy_of("stuck")).pid
            self.drop_privileges()
            self.assertIn("no permission", self.perch("stacks", "-p", pid, status=1).stderr)
