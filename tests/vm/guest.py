"""The emulated machines. As a program, it runs a command on arm64: guest.py PROGRAM [ARGUMENT...]

The guest sees the checkout, read-only, and a scratch folder under the same paths as the host does.
A file test_NAME.c in this folder runs inside it, as root. A file test_NAME.py runs on the host and
sends its commands there through vm.GuestCase.
"""

import os
import select
import shlex
import shutil
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
IMAGES = CHECKOUT / "build/vm/guest"
READY = b"perch-guest-ready "

Machine = namedtuple("Machine", "qemu images bus console")


def shared(bus, tag, folder, *options):
    settings = ["local", f"id={tag}", f"path={folder}", "security_model=none", "multidevs=remap"]
    return ["-fsdev", ",".join([*settings, *options]),
            "-device", f"virtio-9p-{bus},fsdev={tag},mount_tag={tag}"]


def arm64(cpus):
    """With one CPU, each instruction takes exactly one cycle and one nanosecond. With more, cycles
    follow the host's clock and instructions cannot be counted."""
    qemu = ["qemu-system-aarch64", "-machine", "virt",
            "-cpu", "max,pauth-impdef=on",  # the architected cipher is very slow to emulate
            *(["-icount", "shift=0"] if cpus == 1 else [])]
    return Machine(qemu, IMAGES, "device", "ttyAMA0")


def old_x86(cpus):
    """Linux 5.10 without hardware counters. It runs the host's programs."""
    return Machine(["qemu-system-x86_64"], IMAGES.with_name("old-guest"), "pci", "ttyS0")


class Guest:
    def __init__(self, cpus=1, kind=arm64):
        self.scratch = Path(tempfile.mkdtemp(prefix="perch-guest-"))
        self.scratch.chmod(0o755)
        qemu, images, bus, console = kind(cpus)
        self.qemu = subprocess.Popen(
            [*qemu, "-accel", "tcg", "-m", "1G", "-smp", str(cpus),
             "-nodefaults", "-display", "none", "-serial", "stdio", "-no-reboot",
             *shared(bus, "checkout", CHECKOUT, "readonly=on"),
             *shared(bus, "scratch", self.scratch),
             "-kernel", images / "kernel", "-initrd", images / "initrd.cpio", "-append",
             f'console={console} quiet panic=-1 checkout="{CHECKOUT}" scratch="{self.scratch}" '
             f'libraries="{images}/root"'],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        self.await_status(timeout=300)

    def close(self):
        self.qemu.kill()
        self.qemu.communicate()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def await_status(self, timeout):
        deadline = time.monotonic() + timeout
        console = b""
        while b"\n" not in console.partition(READY)[2]:
            ready = select.select([self.qemu.stdout], [], [], max(0, deadline - time.monotonic()))
            more = self.qemu.stdout.read(4096) if ready[0] else b""
            if not more:
                self.close()
                raise RuntimeError("the guest hung or died:\n" + console.decode(errors="replace"))
            console += more
        return int(console.partition(READY)[2].split()[0])

    def run(self, command, cwd="/tmp", env=None, as_nobody=False, timeout=300):
        """Like subprocess.run with captured text. The shell and its tools are BusyBox's."""
        settings = [f"{name}={value}" for name, value in (env or {"PATH": "/bin"}).items()]
        line = shlex.join(["env", "-i", *settings, *map(str, command)])
        if as_nobody:
            line = shlex.join(["su", "nobody", "-c", line])
        script, stdout, stderr = (self.scratch / name for name in ("script", "stdout", "stderr"))
        script.write_text(f"cd {shlex.quote(str(cwd))}\n{line} </dev/null >/stdout 2>/stderr\n"
                          f"status=$?\ncp /stdout /stderr {self.scratch}\nexit $status\n")
        self.qemu.stdin.write(os.fsencode(script) + b"\n")
        status = self.await_status(timeout)
        return subprocess.CompletedProcess(command, status, stdout.read_text(errors="replace"),
                                           stderr.read_text(errors="replace"))


def main():
    guest = Guest()
    result = guest.run(sys.argv[1:])
    guest.close()
    sys.stdout.write(result.stdout)
    sys.stderr.write(result.stderr)
    return result.returncode


if __name__ == "__main__":
    sys.exit(main())
