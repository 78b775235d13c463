"""The recorder's CPU time when 256 CPUs give it samples of the Python workload, at 999 Hz each.

The rings are made up, and their clock is slowed, so this is a projection.
tests/capture/replay.c has the method.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

WORKLOAD = Path(__file__).resolve().parent / "workloads" / "workload.py"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replay", default="build/tests/replay", metavar="PATH")
    parser.add_argument("--cpus", default="256")
    parser.add_argument("--slowdown", default="5", help="so that the real CPUs keep up")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        said = json.loads(subprocess.check_output(
            [args.replay, args.cpus, "4995", args.slowdown, f"{folder}/perf.data", sys.executable,
             str(WORKLOAD), "100"], env={"PATH": os.defpath}))
    consumer, drain, *others = (each / said["seconds"] for each in said["threads"])
    print(f"{args.cpus} CPUs: {said['samples']} samples of {said['bytes_per_sample']} bytes, "
          f"{said['complete']} complete, {said['lost']} lost; CPU seconds a second: "
          f"{consumer:.2f} ordering, {drain:.2f} draining, "
          f"{max(others, default=0):.2f} for the busiest of {len(others)} others, "
          f"{said['all'] / said['seconds']:.2f} in all")


if __name__ == "__main__":
    main()
