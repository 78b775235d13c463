"""Time a rotation of a process that has 40,000 mappings of code."""

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

SOURCE = Path(__file__).resolve().parent / "workloads" / "many_maps.c"


def measure(perch: Path, mappings: int, rounds: int) -> list[float]:
    """The seconds from asking for a file until it is whole, one round after the other."""
    subprocess.run(["gcc", "-O2", SOURCE, "-o", "many_maps"], check=True)
    os.mkfifo("commands")
    os.mkfifo("acks")
    command = [str(perch), "record", "-q", "--control", "fifo:commands,acks", "--rotate", "1000",
               "--keep", "1", "./many_maps", str(mappings)]
    with (open("commands", "r+b", buffering=0) as commands,
          open("acks", "r+b", buffering=0) as acks,
          subprocess.Popen(command, env={"PATH": os.defpath}, stdout=subprocess.PIPE) as recorder):
        assert recorder.stdout and recorder.stdout.readline()
        times = []
        for _ in range(rounds + 1):
            start = time.monotonic()
            commands.write(b"snapshot\n")
            acks.read(5)
            times.append(time.monotonic() - start)
        recorder.terminate()
    return times[1:]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--perch", type=Path, default="build/perch", metavar="PATH")
    parser.add_argument("--mappings", type=int, default=40000)
    args = parser.parse_args()
    perch = args.perch.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        times = measure(perch, args.mappings, rounds=11)
    print(f"a rotation with {args.mappings} mappings: {statistics.median(times):.3f} s, "
          f"at worst {max(times):.3f} s")


if __name__ == "__main__":
    main()
