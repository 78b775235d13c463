"""Tests whose commands run in the guest. See guest.py."""

import subprocess
import tempfile
from pathlib import Path

from support import Case
from vm.guest import Guest, arm64


class GuestCase(Case):
    """Each class boots a guest. `self.folder` is the same folder there and here."""

    cpus = 1
    kind = arm64

    @classmethod
    def setUpClass(cls):
        cls.guest = Guest(cls.cpus, cls.kind)
        cls.addClassCleanup(cls.guest.close)

    def setUp(self):
        super().setUp()
        self.folder = Path(tempfile.mkdtemp(dir=self.guest.scratch))
        self.folder.chmod(0o777)
        self.env = {"PATH": "/bin", "HOME": str(self.folder)}
        self.as_nobody = False

    def drop_privileges(self):
        self.as_nobody = True

    def run_command(self, *command, status=0):
        result = self.guest.run(command, self.folder, self.env, self.as_nobody)
        if status is not None:
            self.assertEqual(result.returncode, status, f"{command}: {result.stderr}")
        return result

    def shell(self, script, **options):
        """Runs shell commands, in which $perch is the program. Use it for background jobs."""
        return self.run_command("env", f"perch={self.perch_path}", "sh", "-ec", script, **options)

    def sysctl(self, name, value):
        """Sets a value such as kernel.perf_event_paranoid until the test ends."""
        before = self.guest.run(["sysctl", "-n", name]).stdout.strip()
        self.addCleanup(self.guest.run, ["sysctl", "-w", f"{name}={before}"])
        self.assertEqual(self.guest.run(["sysctl", "-w", f"{name}={value}"]).returncode, 0)

    def perf(self, *arguments, **options):
        """Stock perf runs on the host, to read what the guest wrote."""
        return Case.run_command(self, "perf", *arguments, stdin=subprocess.DEVNULL, **options)

    def compile(self, source, *flags, name=None, compiler="aarch64-linux-gnu-gcc"):
        return super().compile(source, *flags, name=name, compiler=compiler)
