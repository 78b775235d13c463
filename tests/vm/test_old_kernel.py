"""Debian 11's Linux 5.10, which knows neither build ids in mappings nor counts of lost samples."""

import re

from support import share
from support.counts import stat_lines, value
from vm import GuestCase
from vm.guest import CHECKOUT, old_x86


class OldKernel(GuestCase):
    kind = old_x86

    def setUp(self):
        super().setUp()
        self.perch_path = CHECKOUT / "build/perch"
        self.program = self.compile("split.c", compiler="gcc")

    def check_commands(self, suffix):
        said = self.perch("record", "-F", "200", self.program).stderr
        self.assertRegex(said, r"[1-9]\d* samples, 0 lost.*cpu-clock")
        self.assertEqual([event["name"] for event in self.info()["events"]], ["cpu-clock" + suffix])
        stacks = self.folded("--comms", "split")
        hot = {stack: count for stack, count in stacks.items() if "heavy" in stack}
        self.assertGreater(sum(hot.values()), 20)
        self.assertEqual({stack[1] for stack in hot}, {"_start"})
        self.assertGreater(share(stacks, "main", "heavy", "work"), share(stacks, "light", "work"))
        self.assertIn("inlined_leaf", self.perch("report").stdout)
        self.assertIn("heavy", self.perf("script", "--force").stdout)

        lines = {line["event"]: value(line) for line in stat_lines(self, self.program)}
        self.assertGreater(lines["task-clock" + suffix], 500)
        self.assertIn("inlined_leaf", self.perch("top", "-F", "200", self.program).stdout)
        return self.perch("doctor").stdout

    def test_as_root(self):
        self.assertRegex(self.run_command("uname", "-r").stdout, r"^5\.10\.")
        self.assertRegex(self.check_commands(""), r"ok +paranoid level")

    def test_as_a_user_at_level_2(self):
        self.sysctl("kernel.perf_event_paranoid", 2)
        self.drop_privileges()
        self.assertRegex(self.check_commands(":u"), r"limited +paranoid level +.* is 2")
        self.perch("record", "--off-cpu", "-e", "cpu-clock:P", "sleep", "0.1")
        self.assertIn("came with Linux 6.12", self.perch(
            "record", "-e", "{cpu-clock,faults}:S", "true", status=1).stderr)

    def test_a_user_attaches_to_a_running_program(self):
        self.sysctl("kernel.perf_event_paranoid", 2)
        self.drop_privileges()
        self.compile("endless.c", compiler="gcc")
        self.shell("./endless & $perch record -F 200 -p $! --duration 1; kill $!")
        self.assertGreater(share(self.folded(), "main", "spin_for_ever"), 0.5)

    def test_level_3_names_the_setting(self):
        self.sysctl("kernel.perf_event_paranoid", 3)
        self.drop_privileges()
        for command in ("record", "stat", "top"):
            self.assertIn("sysctl kernel.perf_event_paranoid=2",
                          self.perch(command, "true", status=1).stderr)
        self.assertIn("all measuring", self.perch("doctor").stdout)

    def test_all_tasks_with_kernel_and_module_names(self):
        self.perch("record", "-a", "-F", "200", "sh", "-c",
                   "for i in $(seq 150); do echo >file; done")
        frames = {frame for stack in self.folded() for frame in stack}
        self.assertIn("do_syscall_64", frames)
        self.assertTrue(any(re.match("v9fs_|p9_", frame) for frame in frames), frames)
