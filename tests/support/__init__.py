"""What the Python tests share: running perch, and building the programs that they record."""

import json
import os
import shutil
import subprocess
import tempfile
import unittest
from collections import Counter
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("PERCH_BUILD", TESTS.parent / "build")).resolve()
PERCH = BUILD / "perch"
PROGRAMS = TESTS / "programs"
NOBODY = 65534


class Case(unittest.TestCase):
    """Each test gets an empty folder, in which its commands run."""

    def setUp(self):
        self.folder = Path(tempfile.mkdtemp(prefix="perch-test-"))
        self.addCleanup(shutil.rmtree, self.folder, ignore_errors=True)
        # A stack dump holds the environment, so recorded programs get next to none.
        self.env = {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": str(self.folder)}
        self.perch_path = PERCH
        self.identity = {}

    def drop_privileges(self, user=NOBODY):
        """Runs this test's later commands as a user without privileges."""
        if os.geteuid() == 0:
            self.perch_path = Path(shutil.copy(PERCH, self.folder / "perch"))
            os.chown(self.folder, user, NOBODY)
            self.identity = {"user": user, "group": NOBODY, "extra_groups": []}

    def start(self, *command, **options):
        """Starts a command in the background. It is killed when the test ends."""
        defaults = {"cwd": self.folder, "env": self.env, **self.identity}
        process = subprocess.Popen([str(word) for word in command], **(defaults | options))
        self.addCleanup(process.__exit__, None, None, None)
        self.addCleanup(process.kill)
        return process

    def run_command(self, *command, status=0, **options):
        """Runs a command and checks its exit status, unless `status` is None."""
        defaults = {"cwd": self.folder, "env": self.env, "timeout": 300, "text": True,
                    "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **self.identity}
        result = subprocess.run([str(word) for word in command], **(defaults | options))
        if status is not None:
            self.assertEqual(result.returncode, status, f"{command}: {result.stderr}")
        return result

    def perch(self, *arguments, **options):
        return self.run_command(self.perch_path, *arguments, **options)

    def perf(self, *arguments, **options):
        return self.run_command("perf", *arguments, **options)

    def perf_record(self, *arguments):
        """Has stock perf write perf.data, without the BPF thread that takes a second to stop."""
        return self.perf("record", "--no-bpf-event", "-o", "perf.data", *arguments)

    def compile(self, source, *flags, name=None, compiler="gcc"):
        """Builds a file of tests/programs, with -O2 -g unless flags say otherwise."""
        program = self.folder / (name or Path(source).stem)
        subprocess.run([compiler, "-O2", "-g", "-pthread", "-D_GNU_SOURCE", PROGRAMS / source,
                        "-o", program, *flags], check=True)
        return program

    def folded(self, *flags):
        """Counts samples by stack: a tuple of the thread's name and the frames, root first."""
        stacks = Counter()
        text = self.perch("export", "-f", "folded", "--weight", "samples", *flags).stdout
        for line in text.splitlines():
            stack, count = line.rsplit(" ", 1)
            stacks[tuple(stack.split(";"))] += int(count)
        return stacks

    def jsonl(self, *flags):
        text = self.perch("export", "-f", "jsonl", *flags).stdout
        return [json.loads(line) for line in text.split("\n") if line]

    def info(self, *flags):
        return json.loads(self.perch("info", "--json", *flags).stdout)


def share(stacks, *frames):
    """The part of the samples whose stack has these frames, each called by the one before."""
    wanted = ";" + ";".join(frames) + ";"
    found = sum(count for stack, count in stacks.items() if wanted in f";{';'.join(stack)};")
    return found / sum(stacks.values())
