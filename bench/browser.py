"""Time how soon `report --tui` shows its first screen, beside all of `report`, in turns."""

import argparse
import fcntl
import os
import pty
import statistics
import struct
import subprocess
import sys
import termios
import time
from pathlib import Path


def time_report(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, check=True)
    return time.perf_counter() - start


def time_first_screen(command: list[str]) -> float:
    """The screen is whole once its last row, with the keys, has come after a row of shares."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 45, 100, 0, 0))
    start = time.perf_counter()
    with subprocess.Popen([*command, "--tui"], stdin=theirs, stdout=theirs,
                          stderr=subprocess.DEVNULL) as child:
        os.close(theirs)
        seen = b""
        while b"quit" not in seen.partition(b"%")[2]:
            seen += os.read(ours, 1 << 16)
        seconds = time.perf_counter() - start
        os.write(ours, b"q")
    os.close(ours)
    if child.returncode != 0:
        sys.exit(f"failed: {' '.join(command)} --tui")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path, help="the folder that make-inputs filled")
    parser.add_argument("--input", default="build-dwarf", help="default: the largest")
    parser.add_argument("--runs", type=int, default=11)
    parser.add_argument("--perch", type=Path, default=Path("build/perch"))
    args = parser.parse_args()

    command = [str(args.perch.resolve()), "report", "-i", f"{args.input}.data"]
    os.chdir(args.inputs)
    os.environ.clear()
    os.environ.update(HOME=os.getcwd(), TERM="xterm-256color", LANG="C.UTF-8")
    time_report(command)
    rounds = [(time_report(command), time_first_screen(command)) for _ in range(args.runs)]
    report = statistics.median(seconds for seconds, _ in rounds)
    browser = statistics.median(seconds for _, seconds in rounds)
    print(f"{'browser':8}{args.input:14}first screen {browser:.3f} s | "
          f"report {report:.3f} s | {browser / report:.2f} times as long")


if __name__ == "__main__":
    main()
