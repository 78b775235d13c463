"""Finding the target by descent, name and user. Names and uids are made up, so that only what a
test has started is found."""

import os
import secrets

from capture import CALL, PIPES, RecorderCase, totals

NOTE = "existing children are left out.*add --children"


class Search(RecorderCase):
    def setUp(self):
        super().setUp()
        self.name = "f" + secrets.token_hex(10)  # longer than the kernel keeps
        self.family = self.compile("family.c", name=self.name)
        self.folder.chmod(0o777)

    def start_family(self, **options):
        family = self.start(self.family, **PIPES, **options)
        self.assertEqual(family.stdout.readline(), "ready\n")
        return family

    def made_up_user(self):
        if os.geteuid():
            self.skipTest("only root can start a process as another user")
        uid = 10**9 + secrets.randbelow(10**9)
        return {"user": uid, "group": uid, "extra_groups": []}

    def record_work(self, families, *flags, milliseconds=0):
        recorder = self.start_recorder(*flags)
        for family in families:
            self.tell(family, milliseconds)
        self.command("stop")
        said = self.finish(recorder)
        for fifo in ("commands", "acks"):
            (self.folder / fifo).unlink()
        return said

    def hits(self, families, *flags):
        self.need_tracepoints()
        return totals(self.record_work(families, "-e", CALL, *flags))[0]

    def test_children(self):
        ours, other = families = [self.start_family(), self.start_family()]
        self.assertEqual(self.hits(families, "-p", ours.pid), 0)
        self.assertEqual(self.hits(families, "-p", ours.pid, "--children"), 10)
        said = self.record("-t", other.pid, "--children", status=2).stderr
        self.assertIn("not with threads", said)

    def test_children_that_are_left_out_are_told_of_if_they_work(self):
        family = self.start_family()
        self.assertNotRegex(self.record_work([family], "-p", family.pid), NOTE)
        self.assertRegex(self.record_work([family], "-p", family.pid, milliseconds=100), NOTE)
        said = self.record_work([family], "-p", family.pid, "--children", milliseconds=100)
        self.assertNotRegex(said, NOTE)
        self.assertGreater(totals(said)[0], 25)

    def test_name(self):
        families = [self.start_family(), self.start_family()]
        self.assertEqual(self.hits(families, "--name", self.name), 20)
        self.assertEqual(self.hits(families, "--name", f"x{self.name},{self.name[:15]}"), 20)
        said = self.record("--name", self.name[:-1], status=1).stderr
        self.assertIn(f"there is no process named '{self.name[:-1]}'", said)

    def test_user(self):
        identity = self.made_up_user()
        uid = identity["user"]
        self.assertIn(f"no process of user {uid}", self.record("-u", uid, status=1).stderr)
        self.assertIn("there is no user", self.record("-u", self.name, status=1).stderr)
        said = self.record("-u", "root", "--name", self.name, status=1).stderr
        self.assertIn(f"no process named '{self.name}' of user root", said)
        families = [self.start_family(**identity), self.start_family()]
        self.assertEqual(self.hits(families, "-u", uid), 10)
        self.assertEqual(self.hits(families, "-u", uid, "--name", self.name), 10)
        self.assertEqual(self.hits(families, "-u", "root", "--name", self.name), 10)

    def test_a_user_gets_what_is_permitted_and_hears_of_the_rest(self):
        self.made_up_user()
        self.start_family()
        self.drop_privileges()
        self.assertIn("no permission", self.record("--name", self.name, status=1).stderr)
        said = self.record_work([self.start_family()], "--name", self.name, milliseconds=50)
        self.assertIn("left out 3 processes", said)
        self.assertGreater(totals(said)[0], 12)

    def test_stat_and_top(self):
        family = self.start_family()
        work = ["sh", "-c", "echo 100; read done"]
        pipes = {"stdin": family.stdout, "stdout": family.stdin}
        said = self.perch("stat", "-e", "task-clock", "-p", family.pid, *work, **pipes).stderr
        self.assertRegex(said, NOTE)
        for flags in (["-p", family.pid, "--children"], ["--name", self.name]):
            said = self.perch("stat", "-x,", "-e", "task-clock", *flags, *work, **pipes).stderr
            self.assertGreater(float(said.split(",")[0]), 95)
        said = self.perch("top", "--name", "x" + self.name, status=1).stderr
        self.assertIn("there is no process named", said)
