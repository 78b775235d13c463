"""Time perch on two folders of inputs, the second recorded with SCALE=10, and print the growth.

On the second, it also prints how the CPU time is spread over the threads of `--jobs 16`.
"""

import argparse
import json
import os
import subprocess
import tempfile
from pathlib import Path

from compare import PERF_SCRIPT, PROFILE, STACK_INPUTS, Cost, measure


def cost_of(perch: Path, folder: Path, words: str, name: str, runs: int) -> tuple[Cost, int]:
    """Gives the input's size too."""
    os.chdir(folder)
    os.environ["HOME"] = str(folder)
    subprocess.run(["cat", f"{name}.data"], stdout=subprocess.DEVNULL, check=True)
    command = [str(perch), *words.format(name).split()]
    return measure({"perch": command}, None, runs)["perch"], os.path.getsize(f"{name}.data")


def thread_seconds(perch: Path, words: str, name: str) -> list[float]:
    """The CPU time of each thread, as perch samples it, the busiest first."""
    with tempfile.TemporaryDirectory() as folder:
        own = f"{folder}/own.data"
        subprocess.run([perch, "record", "-q", "-F", "5000", "--call-graph", "none", "-o", own,
                        perch, *words.format(name).split(), "--jobs", "16"],
                       env={"HOME": os.getcwd()}, stdout=subprocess.DEVNULL, check=True)
        report = subprocess.check_output([perch, "report", "--json", "--sort", "tid", "-i", own])
    return [row["self"] / 1e9 for row in json.loads(report)["tables"][0]["rows"]]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folders", type=Path, nargs=2)
    parser.add_argument("--perch", type=Path, default=Path("build/perch"))
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    perch, folders = args.perch.resolve(), [folder.resolve() for folder in args.folders]
    for name in [*STACK_INPUTS, "syscalls"]:
        words = PROFILE["perch"] if name in STACK_INPUTS else PERF_SCRIPT
        (small, small_size), (large, large_size) = (
            cost_of(perch, folder, words, name, args.runs) for folder in folders)
        print(f"{name:14}size {large_size / small_size:.1f}x | "
              f"time {small.seconds:.3f} to {large.seconds:.3f} s = "
              f"{large.seconds / small.seconds:.1f}x | "
              f"memory {small.peak_mib:.0f} to {large.peak_mib:.0f} MiB", flush=True)
        if name in STACK_INPUTS:
            seconds = thread_seconds(perch, words, name)
            print(f"{'':14}{len(seconds)} threads use {sum(seconds):.2f} s; the busiest have "
                  + ", ".join(f"{each / sum(seconds):.0%}" for each in seconds[:3]), flush=True)


if __name__ == "__main__":
    main()
