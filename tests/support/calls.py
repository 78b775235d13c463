"""What the tests of probes and of `perch latency` share."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

from support import PROGRAMS, Case

needs_root = unittest.skipIf(os.geteuid() != 0, "tracepoints and probes need privileges")


class LatencyCase(Case):
    def latency(self, *flags):
        """The rows, and what is counted apart, each by name."""
        result = json.loads(self.perch("latency", "--json", *flags).stdout)
        return ({row["name"]: row for row in result["rows"]},
                {row["name"]: (row["no_return"], row["no_entry"], row["in_doubt"])
                 for row in result["apart"]})

    def trace(self, *flags):
        return json.loads(self.perch("export", "-f", "trace", *flags).stdout)["traceEvents"]


class CallsCase(LatencyCase):
    """Each test has its own copy of programs/calls.cc, as ./calls."""

    @classmethod
    def setUpClass(cls):
        folder = Path(tempfile.mkdtemp(prefix="perch-test-"))
        cls.addClassCleanup(shutil.rmtree, folder)
        cls.built = folder / "calls"
        subprocess.run(["g++", "-O2", "-g", "-pthread", PROGRAMS / "calls.cc", "-o", cls.built],
                       check=True)

    def setUp(self):
        super().setUp()
        shutil.copy(self.built, self.folder)
