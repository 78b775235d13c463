"""Names outlive the container that held their files."""

import os

from support import NOBODY, Case, share


class Containers(Case):
    def record_in_container(self, *wrapper):
        """The program, its debug file and its perf map exist only in a /tmp of their own."""
        unshare = ["unshare", "--mount", "--pid", "--fork"]
        if os.geteuid() != 0:
            unshare.append("--map-root-user")
        if self.run_command(*unshare, "true", status=None).returncode != 0:
            self.skipTest("this user may not make namespaces")
        self.compile("late_perf_map.c", name="program")
        self.run_command("objcopy", "--only-keep-debug", "program", "program.debug")
        self.run_command("objcopy", "--strip-all", "--add-gnu-debuglink=program.debug", "program")
        script = 'mount -t tmpfs none /tmp; mv program* /tmp; exec "$@" /tmp/program'
        self.perch("record", "-e", "cpu-clock:u", *unshare, "sh", "-ec", script, "-", *wrapper)
        return self.folded("--comms", "program")

    def test_files_are_found_under_the_inner_root_and_pid(self):
        stacks = self.record_in_container()
        self.assertGreater(share(stacks, "generated"), 0.2)
        self.assertGreater(share(stacks, "main", "count_down"), 0.2)
        self.assertGreater(share(stacks, "generated") + share(stacks, "count_down"), 0.9)

    def test_root_trusts_the_perf_map_of_the_recorded_user(self):
        if os.geteuid() != 0:
            self.skipTest("only root can record another user")
        stacks = self.record_in_container("setpriv", f"--reuid={NOBODY}")
        self.assertGreater(share(stacks, "generated"), 0.2)
