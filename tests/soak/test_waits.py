"""Hundreds of files with off-CPU time, while one process hangs and others come and go."""

import json
import signal

from capture import PIPES
from soak import ROUNDS, SoakCase, usage

CHURN = "echo ready; while read n; do ./subject children 3; sleep 0.005; echo done; done"


class Waits(SoakCase):
    def soak_waits(self, *flags):
        stuck = self.start(self.copy_of("stuck"), "deadlock", **PIPES)
        shell = self.start("sh", "-c", CHURN, **PIPES)
        self.assertEqual(stuck.stdout.readline() + shell.stdout.readline(), "ready\n" * 2)
        recorder = self.start_recorder("--off-cpu", "-p", f"{stuck.pid},{shell.pid}", *flags)
        rounds = []
        for number in range(ROUNDS):
            self.tell(shell, number)
            self.command("snapshot")
            rounds.append(usage(recorder.pid))
        recorder.send_signal(signal.SIGTERM)
        recorder.wait(timeout=10)
        for key, slack in (("memory", 2048), ("descriptors", 2), ("mappings", 8)):
            self.assert_flat(key, [figures[key] for figures in rounds], 1, slack)
        self.assertGreaterEqual(len(self.series()), ROUNDS)
        for path in self.series()[1:ROUNDS:20]:
            report = json.loads(self.perch("report", "--json", "--sort", "lock,sym", path).stdout)
            self.assertEqual({(row["sym"], row["lock"].split()[0])
                              for row in report["tables"][0]["rows"]},
                             {("debit", "savings"), ("credit", "checking")})

    def test_the_files_of_a_rotation_share_a_wait_exactly(self):
        self.soak_waits("--rotate", "1000")
        parts = [sample for path in self.series()[-20:]
                 for sample in self.jsonl("-i", path, "--comms", "debit")]
        self.assertEqual(len(parts), 20)
        self.assertEqual([part["time"] - part["period"] for part in parts[1:]],
                         [part["time"] for part in parts[:-1]])

    def test_a_user_backtracks(self):
        self.drop_privileges()
        self.soak_waits("--backtrack", "0.2")
