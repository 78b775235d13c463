"""Measure what recording costs a Python, a Java and a JavaScript program, at 999 Hz.

Several recorders are attached throughout. In turns, one of them samples a pass of the same work,
which is compared with the passes before and after it. Stock perf gives the floors of this machine:
sampling without stacks, and for Python, the same with a reader that wakes at every sample.

All figures are CPU times. A reader that wakes takes the workload's CPU, so its time counts as
slowdown too.
"""

import argparse
import json
import os
import statistics
import subprocess
import tempfile
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
COMMANDS = {"python3": "passes.py", "java": "Passes.java", "node": "passes.js"}
WARM_UP_PASSES = 30
ON_ONE_CPU = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]


@dataclass
class Times:
    workload: float
    readers: float
    recorder: float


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


def recorders(perch: Path, runtime: str, file: Path) -> dict[str, list[str | Path]]:
    perf: list[str | Path] = ["perf", "record", "-F", "999", "--no-bpf-event", "-o", os.devnull]
    own: list[str | Path] = [perch, "record", "-o", file]
    commands = {"perch": own, "sampling alone": perf}
    if runtime == "python3":
        commands["waking alone"] = [*ON_ONE_CPU, *perf, "--no-buffering", "--realtime", "1"]
    return commands


def take_turns(workload: subprocess.Popen[str], attached: list[subprocess.Popen[str]],
               rounds: int) -> list[list[Times]]:
    """For each recorder, its passes as shares of those around them."""
    passes: list[list[Times]] = [[] for _ in attached]
    before = time_pass(workload, attached[0])
    for _ in range(rounds):
        for recorder, own in zip(attached, passes):
            ask(recorder, "enable")
            sampled = time_pass(workload, recorder)
            ask(recorder, "disable")
            after = time_pass(workload, recorder)
            alone = (before.workload + after.workload) / 2
            own.append(Times(sampled.workload / alone, sampled.readers / alone,
                             sampled.recorder / alone))
            before = after
    return passes


def describe_recording(perch: Path, file: Path, passes: list[Times]) -> str:
    info = json.loads(subprocess.check_output([perch, "info", "--json", "-i", file]))
    whole = 1 - (info["quality"]["cut"] + info["quality"]["unread"]) / info["samples"]
    return (f", recorder {statistics.mean(each.recorder for each in passes):.1%} of a CPU, "
            f"{file.stat().st_size / info['samples']:.0f} bytes a sample, {whole:.1%} whole")


def measure(perch: Path, runtime: str, rounds: int, file: Path) -> None:
    commands = recorders(perch, runtime, file)
    pinning = ON_ONE_CPU if runtime == "python3" else []
    with ExitStack() as running:
        workload = running.enter_context(start(*pinning, runtime, WORKLOADS / COMMANDS[runtime]))
        for _ in range(WARM_UP_PASSES):
            ask(workload, "")
        attached = [running.enter_context(start(*command, "-q", "-e", "cpu-clock", "-D", "-1",
                                                "-p", str(workload.pid), "--control", "fd:0,1"))
                    for command in commands.values()]
        for recorder in attached:
            ask(recorder, "ping")
        all_passes = take_turns(workload, attached, rounds)
        for recorder in attached:
            ask(recorder, "stop")
    for name, passes in zip(commands, all_passes):
        low, median, high = statistics.quantiles(each.workload + each.readers - 1
                                                 for each in passes)
        details = describe_recording(perch, file, passes) if name == "perch" else ""
        print(f"{'runtime':8}{runtime:9}{name:15}{median:5.1%} slower "
              f"(quartiles {low:.1%} and {high:.1%}){details}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--perch", type=Path, default=Path("build/perch"))
    parser.add_argument("--rounds", type=int, default=150)
    parser.add_argument("runtimes", nargs="*", default=list(COMMANDS), help="found on PATH")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        for runtime in options.runtimes:
            measure(options.perch, runtime, options.rounds, Path(folder, runtime))


if __name__ == "__main__":
    main()
