"""The system's own Python, which is stripped. tests/languages has the other runtimes."""

import platform
import shutil
import subprocess
import unittest

from support import TESTS, Case, share

PYTHON = "/usr/bin/python3"


@unittest.skipUnless(platform.machine() == "x86_64", "runtimes are read on x86-64")
class SystemPython(Case):
    def setUp(self):
        super().setUp()
        for name in "phase.py", "turns.py", "threads.py":
            shutil.copy(TESTS / "languages/programs" / name, self.folder)

    def test_a_started_program_has_its_frames_among_the_native_ones(self):
        self.perch("record", "-e", "cpu-clock", "--", PYTHON, "turns.py", "steady")
        stacks = self.folded("--comms", "steady")
        self.assertGreater(share(stacks, "steady", "_start"), 0.9)
        self.assertGreater(share(stacks, "py::spin"), 0.8)
        self.assertEqual(self.info()["quality"]["unread"],
                         sum(n for stack, n in self.folded().items() if "[unread]" in stack))

    def test_each_thread_of_a_running_one_has_its_own(self):
        target = self.start(PYTHON, "threads.py", stdout=subprocess.PIPE)
        target.stdout.readline()
        self.perch("record", "-e", "cpu-clock", "-p", target.pid, "--duration", 1)
        for thread, function in ("adder", "py::count_up"), ("packer", "py::squeeze"):
            self.assertGreater(share(self.folded("--comms", thread), function), 0.8)
