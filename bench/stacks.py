"""Time `perch stacks` on a process of 1,000 sleeping threads, beside gdb if it is there."""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parent.parent / "tests" / "programs" / "stuck.c"


def seconds(command: list[str], rounds: int) -> float:
    times = []
    for _ in range(rounds):
        start = time.monotonic()
        subprocess.run(command, check=True, capture_output=True)
        times.append(time.monotonic() - start)
    return statistics.median(times)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--perch", default="build/perch", metavar="PATH")
    parser.add_argument("--threads", default="1000")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        program = Path(folder, "stuck")
        subprocess.run(["gcc", "-O2", "-g", "-pthread", "-D_GNU_SOURCE", SOURCE, "-o", program],
                       check=True)
        with subprocess.Popen([program, args.threads], env={"PATH": os.defpath},
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as target:
            assert target.stdout and target.stdout.readline()
            pid = str(target.pid)
            line = f"stacks of {args.threads} threads: "
            line += f"{seconds([args.perch, 'stacks', '-p', pid], 11):.3f} s"
            if shutil.which("gdb"):
                gdb = ["gdb", "-batch", "-nx", "-ex", "thread apply all backtrace", "-p", pid]
                line += f", gdb {seconds(gdb, 1):.3f} s"
    print(line)


if __name__ == "__main__":
    main()
