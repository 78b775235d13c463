"""What the tests of real runtimes share. See README.md."""

import os
import re
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from cases.runner import EVENT, HardCase

HERE = Path(__file__).resolve().parent
TOOLS = Path(os.environ["PERCH_RUNTIMES_FOLDER"])


def installed(prefix):
    """From the oldest to the newest."""
    names = [name for name in os.environ["PERCH_RUNTIMES"].split() if name.startswith(prefix)]
    return sorted(names, key=lambda name: [int(number) for number in re.findall(r"\d+", name)])


@cache
def java_classes():
    """Compiled once, for the oldest JDK."""
    folder = tempfile.TemporaryDirectory()
    subprocess.run([TOOLS / installed("jdk")[0] / "bin/javac", "-d", folder.name,
                    *(HERE / "programs").glob("*.java")], check=True)
    return folder


class RuntimeCase(HardCase):
    @staticmethod
    def wants(case):
        return False

    def use(self, runtime):
        shutil.copytree(HERE / "programs", self.folder, dirs_exist_ok=True)
        if runtime.startswith("jdk"):
            shutil.copytree(java_classes().name, self.folder, dirs_exist_ok=True)
        self.folder.chmod(0o755)
        self.env["PATH"] = f"{TOOLS / runtime}/bin:/usr/bin:/bin"

    def record(self, command, *flags):
        return self.perch("record", *EVENT, *flags, "--", *command)

    def attach(self, pid):
        self.perch("record", *EVENT, "-p", pid, "--duration", 1)
