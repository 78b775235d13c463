"""Measure `record --syscalls` beside `strace -c`, and `latency` beside `perf trace -s`.

Run it as root. A time counts only if perch found every call.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

COPIES = 100000  # of one byte, each a read and a write
DD = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", f"count={COPIES}"]


def run(command: list[str], home: Path) -> subprocess.CompletedProcess[str]:
    environment = {"PATH": "/usr/bin:/bin", "HOME": str(home)}
    return subprocess.run(command, cwd=home, env=environment, check=True, capture_output=True,
                          text=True)


def calls(output: str, name: str) -> int:
    return sum(int(row["calls"]) for row in json.loads(output)["rows"] if row["name"] == name)


def measure_slowdown(perch: str, rounds: int) -> None:
    """dd times its own loop, so no tool's start and end count."""
    tools: dict[str, list[str]] = {
        "alone": [], "perch": [perch, "record", "--syscalls"], "strace": ["strace", "-c"]}
    times: dict[str, list[float]] = {tool: [] for tool in tools}
    with tempfile.TemporaryDirectory() as folder:
        for _ in range(rounds):
            for tool, command in tools.items():
                said = run(command + DD, Path(folder)).stderr
                times[tool].append(float(re.findall(r"copied, ([\d.e-]+) s", said)[0]))
            if calls(run([perch, "latency", "--json"], Path(folder)).stdout, "write") < COPIES:
                sys.exit("perch missed calls")
    alone, ours, theirs = (statistics.median(each) for each in times.values())
    print(f"latency added to each call: perch {(ours - alone) / COPIES / 2 * 1e6:.2f} us | "
          f"strace {(theirs - alone) / COPIES / 2 * 1e6:.1f} us = "
          f"{(theirs - alone) / (ours - alone):.1f}x", flush=True)


def measure_reading(perch: str, recording: Path, rounds: int) -> None:
    tools = {"perch": [perch, "latency", "--json", "-i", recording.name],
             "perf": ["perf", "trace", "-s", "-i", recording.name]}
    times: dict[str, list[float]] = {tool: [] for tool in tools}
    results = {}
    for _ in range(rounds):
        for tool, command in tools.items():
            start = time.perf_counter()
            results[tool] = run(command, recording.parent)
            times[tool].append(time.perf_counter() - start)
    summary = results["perf"].stdout + results["perf"].stderr
    for name in "read", "write":
        # perf writes a few records twice, and then counts them twice.
        counted = int(re.findall(rf" {name} +(\d+)", summary)[0])
        if not 0.999 * counted <= calls(results["perch"].stdout, name) <= counted:
            sys.exit(f"perch and perf count {name} differently")
    ours, theirs = (statistics.median(each) for each in times.values())
    print(f"latency {recording.stem}: perch {ours:.3f} s | perf {theirs:.3f} s = "
          f"{theirs / ours:.1f}x", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("inputs", type=Path, help="the folder that make-inputs filled")
    parser.add_argument("--perch", default="build/perch", metavar="PATH")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    perch = os.path.abspath(args.perch)
    measure_reading(perch, args.inputs.resolve() / "syscalls.data", args.runs)
    measure_slowdown(perch, args.runs)


if __name__ == "__main__":
    main()
