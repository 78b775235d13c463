"""What the recorder's tests share."""

import functools
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

from support import PROGRAMS, Case

CALL = "syscalls:sys_enter_getppid"
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
         "text": True}


@functools.cache
def built(name):
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, name)
        subprocess.run(["gcc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE", PROGRAMS / f"{name}.c",
                        "-o", program], check=True)
        return program.read_bytes()


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.02)


def wait_for_state(process, letter):
    wait_until(lambda: f") {letter}" in Path(f"/proc/{process.pid}/stat").read_text())


def totals(closing_line):
    """The samples and the lost samples that `record` ends with."""
    return tuple(map(int, re.search(r"(\d+) samples, (\d+) lost", closing_line).groups()))


class RecorderCase(Case):
    def setUp(self):
        super().setUp()
        self.subject = self.copy_of("subject")

    def copy_of(self, name):
        """A program of tests/programs, which is built only once."""
        program = self.folder / name
        program.write_bytes(built(name))
        program.chmod(0o755)
        return program

    def need_tracepoints(self):
        if not os.access("/sys/kernel/tracing/events/" + CALL.replace(":", "/"), os.R_OK):
            self.skipTest("this user cannot read the system call tracepoints")

    def need_namespaces(self):
        if self.run_command("unshare", "-m", "-p", "-f", "true", status=None).returncode:
            self.skipTest("this user cannot make namespaces")

    def record(self, *arguments, **options):
        return self.perch("record", *arguments, **options)

    def start_subject(self, *arguments):
        subject = self.start(self.subject, *arguments, **PIPES)
        self.assertEqual(subject.stdout.readline(), "ready\n")
        return subject

    def start_recorder(self, *arguments, **options):
        """Returns once it is recording. `self.command` controls it."""
        self.fifos = []
        for name in ("commands", "acks"):
            os.mkfifo(self.folder / name)
            os.chmod(self.folder / name, 0o666)
            self.fifos.append(open(self.folder / name, "r+b", buffering=0))
            self.addCleanup(self.fifos[-1].close)
        self.recorder = self.start(self.perch_path, "record", "--control", "fifo:commands,acks",
                                   *arguments, **(PIPES | options))
        self.command("ping")
        return self.recorder

    def command(self, word):
        commands, acks = self.fifos
        os.set_blocking(acks.fileno(), False)
        commands.write(word.encode() + b"\n")
        wait_until(lambda: acks.read(5) == b"ack\n\0" or self.recorder.poll() is not None)

    def finish(self, process, status=0):
        """Closes a process's input, waits for it, and gives its standard error."""
        said = process.communicate(timeout=120)[1]
        self.assertEqual(process.returncode, status, said)
        return said

    def tell(self, process, line):
        """Gives the subject a line, and returns its answer."""
        process.stdin.write(f"{line}\n")
        process.stdin.flush()
        return process.stdout.readline().strip()

    def launch(self, *arguments, **options):
        """Starts a recorder whose workload is the subject, and waits for that too."""
        recorder = self.start_recorder(*arguments, **options)
        self.assertEqual(recorder.stdout.readline(), "ready\n")
        return recorder

    def samples(self, path="perf.data"):
        return self.info("-i", path)["samples"]

    def perf_samples(self, path="perf.data"):
        return len(self.perf("script", "-G", "-F", "tid", "-i", path).stdout.split())

    def series(self):
        return sorted(self.folder.glob("perf.data.2*"))
