"""Measure what recording costs a Python, a Java and a JavaScript program, at 999 Hz.

perch is attached throughout, and samples every other pass of the same work. All figures are CPU
times. The readers of Python take the workload's CPU, so their time counts as its slowdown too.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
COMMANDS = {"python3": "passes.py", "java": "Passes.java", "node": "passes.js"}
WARM_UP_PASSES = 6


@dataclass
class Times:
    workload: int
    readers: int
    recorder: int


def cpu_time(pid: int, only_pinned: bool = False) -> int:
    threads = [thread for thread in Path(f"/proc/{pid}/task").iterdir()
               if not only_pinned or len(os.sched_getaffinity(int(thread.name))) == 1]
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads)


def ask(process: subprocess.Popen[str], line: str) -> None:
    assert process.stdin and process.stdout
    print(line, file=process.stdin, flush=True)
    if not process.stdout.readline():
        raise SystemExit(f"{process.args!r} has ended")


def start(*command: str | Path) -> subprocess.Popen[str]:
    return subprocess.Popen(command, env={"PATH": os.environ["PATH"]}, text=True,
                            stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def time_pass(workload: subprocess.Popen[str], recorder: subprocess.Popen[str]) -> Times:
    def now() -> tuple[int, int, int]:
        return cpu_time(workload.pid), cpu_time(recorder.pid, True), cpu_time(recorder.pid)
    before = now()
    ask(workload, "")
    return Times(*(end - begin for begin, end in zip(before, now())))


def measure(perch: Path, runtime: str, rounds: int, flags: list[str], file: Path) -> str:
    with start(runtime, WORKLOADS / COMMANDS[runtime]) as workload:
        for _ in range(WARM_UP_PASSES):
            ask(workload, "")
        with start(perch, "record", "-q", "-e", "cpu-clock", "-o", file, "-p", str(workload.pid),
                   "-D", "-1", "--control", "fd:0,1", *flags) as recorder:
            pairs = []
            for _ in range(rounds):
                ask(recorder, "disable")
                alone = time_pass(workload, recorder)
                ask(recorder, "enable")
                pairs.append((alone, time_pass(workload, recorder)))
            ask(recorder, "stop")
    slower = statistics.median((on.workload + on.readers) / off.workload for off, on in pairs) - 1
    cost = sum(on.recorder for _, on in pairs) / sum(on.workload for _, on in pairs)
    info = json.loads(subprocess.check_output([perch, "info", "--json", "-i", file]))
    quality = info["quality"]
    whole = 1 - (quality["cut"] + quality["unread"]) / info["samples"]
    return (f"{slower:6.1%} slower, recorder {cost:5.1%} of a CPU, "
            f"{file.stat().st_size / info['samples']:4.0f} bytes a sample, {whole:6.1%} whole")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--perch", type=Path, default=Path("build/perch"))
    parser.add_argument("--rounds", type=int, default=40)
    parser.add_argument("--no-runtimes", action="store_true", help="record native frames only")
    parser.add_argument("runtimes", nargs="*", default=list(COMMANDS), help="found on PATH")
    options = parser.parse_args()
    flags = ["--no-runtimes"] if options.no_runtimes else []
    with tempfile.TemporaryDirectory() as folder:
        for runtime in options.runtimes:
            result = measure(options.perch, runtime, options.rounds, flags, Path(folder, runtime))
            print(f"{'runtime':8}{runtime:9}{result}", flush=True)


if __name__ == "__main__":
    main()
