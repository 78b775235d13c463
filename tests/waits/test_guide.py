"""The guide's walk through PostgreSQL, with the commands that it prints."""

import os
import re
import signal
from pathlib import Path

from capture import PIPES, RecorderCase, wait_until
from support import BUILD, NOBODY, TESTS

TOOLS = max(Path("/usr/lib/postgresql").glob("*/bin"), key=lambda path: int(path.parent.name))
UPDATE = "UPDATE accounts SET balance = balance + 1;"


def guide_commands(heading):
    """The lines of the shell blocks under a heading."""
    section = (TESTS.parent / "docs" / "guide.md").read_text().split(f"### {heading}\n")[1]
    blocks = re.findall(r"```sh\n(.*?)```", re.split(r"\n#{2,3} ", section)[0], re.S)
    return [line.removeprefix("sudo ") for block in blocks
            for line in block.replace("\\\n", "").splitlines()]


class Guide(RecorderCase):
    def setUp(self):
        """Starts a server that listens only on a socket in the test's folder."""
        super().setUp()
        self.need_tracepoints()
        self.env |= {"PATH": f"{BUILD}:{TOOLS}:{self.env['PATH']}", "PGHOST": str(self.folder),
                     "PGUSER": "guide", "PGDATABASE": "postgres"}
        owner = {"user": NOBODY, "group": NOBODY} if os.geteuid() == 0 else {}
        if owner:
            os.chown(self.folder, NOBODY, NOBODY)
        self.run_command("initdb", "--no-sync", "-A", "trust", "-U", "guide", "data", **owner)
        server = self.start("postgres", "-D", "data", "-k", self.folder, "-h", "", **PIPES, **owner)
        self.addCleanup(server.wait)
        self.addCleanup(server.send_signal, signal.SIGQUIT)
        next(line for line in server.stderr if "ready to accept" in line)
        self.sql("CREATE TABLE accounts AS SELECT 0 AS balance")
        self.env |= {"SERVER": str(server.pid), "POSTGRES": str(TOOLS / "postgres")}

    def sql(self, text):
        return self.run_command("psql", "-XAtc", text).stdout.strip()

    def backend(self, condition):
        query = f"SELECT pid FROM pg_stat_activity WHERE {condition}"
        wait_until(lambda: self.sql(query))
        return self.sql(query)

    def follow(self, heading):
        return [self.run_command("sh", "-c", line).stdout for line in guide_commands(heading)]

    def test_a_slow_request(self):
        scripts = {"slow": f"BEGIN;\n{UPDATE}\nSELECT pg_sleep(0.1);\nCOMMIT;\n\\sleep 20 ms\n",
                   "quick": f"{UPDATE}\n\\sleep 10 ms\n"}
        for name, script in scripts.items():
            (self.folder / name).write_text(script)
            self.start("pgbench", "-n", "-T", 100, "-f", name, **PIPES,
                       env=self.env | {"PGAPPNAME": name})
        slow, _ = (self.backend(f"application_name = '{name}'") for name in scripts)
        _, latency, summary, waits, wakers, by_process = self.follow("A slow request")
        self.assertRegex(latency, r"(?m)(\d{3} ms|\d s) .* PortalRun \(postgres\)$")
        self.assertRegex(latency, r"(?m) fdatasync$")
        self.assertRegex(summary, r"Set apart: [4-9] of")
        self.assertRegex(summary, r"< WaitLatch < ProcSleep")
        active, idle = waits.split("# Set apart")
        for function in ("pg_sleep", "ProcSleep", "secure_read"):
            self.assertRegex(active, rf"poll +\[\.\] {function}\n")
        self.assertIn("CheckpointerMain", idle)
        self.assertEqual(re.search(r"(\d+):postgres\n", wakers)[1], slow)
        self.assertRegex(wakers, r"(?s)ProcLockWakeup\n.*CommitTransactionCommand\n")
        self.assertRegex(by_process, rf" {slow} +poll +\[\.\] pg_sleep\n")

    def test_a_hang(self):
        holder = self.start("psql", "-X", **PIPES)
        self.tell(holder, "BEGIN; LOCK accounts;")
        holder_pid = self.backend("state = 'idle in transaction' AND query LIKE 'LOCK%'")
        self.start("psql", "-Xc", "SELECT * FROM accounts", **PIPES)
        self.env["BACKEND"] = self.backend("wait_event_type = 'Lock'")
        hung, server = self.follow("A hang")
        self.assertRegex(hung, r"(?s)poll, in epoll_p?wait.* ProcSleep .* LockRelationOid .* main ")
        sessions = [text for text in server.split("Process ") if " PostgresMain " in text]
        self.assertEqual([text.split()[0] for text in sessions if " secure_read " in text],
                         [holder_pid])
        self.assertNotIn("[truncated]", server)
