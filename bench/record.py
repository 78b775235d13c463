"""Measure the recorder beside `perf record --call-graph dwarf,16384` on the Python workload.

Both record native frames only; runtimes.py measures the rest. Run it as root.
A size or a cost counts only if the stacks came out complete.
"""

import argparse
import os
import re
import resource
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

WORKLOADS = Path(__file__).resolve().parent / "workloads"
NOBODY = 65534
USER_LOCKED_MEMORY = 8 << 20

# Runs the workload for 5 passes and prints the fastest, timed at the last call of its loop.
COUNTING = """
import difflib, runpy, sys, time
ends, ratio = [], difflib.SequenceMatcher.ratio
def timed(matcher):
    ratio(matcher)
    ends.append(time.monotonic())
    if len(ends) > 5:
        print(min(later - earlier for earlier, later in zip(ends, ends[1:])))
        sys.exit()
difflib.SequenceMatcher.ratio = timed
sys.argv = ["workload.py", "inf"]
runpy.run_path("workload.py")
"""


@dataclass
class Summary:
    samples: int
    lost: int
    skipped: int
    complete: float


def become_user() -> None:
    resource.setrlimit(resource.RLIMIT_MEMLOCK, (USER_LOCKED_MEMORY, USER_LOCKED_MEMORY))
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)


def environment() -> dict[str, str]:
    """Next to nothing, because a stack dump holds it."""
    return {"PATH": "/usr/local/bin:/usr/bin:/bin", "HOME": os.getcwd()}


def run(command: list[str], as_user: bool = False) -> subprocess.CompletedProcess[str]:
    return subprocess.run(command, env=environment(), check=True, capture_output=True, text=True,
                          preexec_fn=become_user if as_user else None)


def perch(rate: int, *flags: str) -> list[str]:
    return ["./perch", "record", "-e", "cpu-clock", "-F", str(rate), "-o", "perch.data",
            "--no-runtimes", *flags]


def perf(rate: int, *flags: str) -> list[str]:
    return ["perf", "record", "-e", "cpu-clock", "-F", str(rate), "-o", "perf.data", "-m", "64M",
            "--call-graph", "dwarf,16384", *flags]


def python(seconds: float, as_user: bool = False) -> list[str]:
    """Our own interpreter may lie where another user cannot reach it."""
    return ["--", "python3" if as_user else sys.executable, "workload.py", str(seconds)]


def record(command: list[str], as_user: bool = False) -> Summary:
    said = run(command, as_user).stderr
    found = re.search(r"(\d+) samples, (\d+) lost, (?:(\d+) skipped by the kernel, )?"
                      r"([\d.]+)% of stacks complete", said)
    if not found:
        sys.exit(f"perch said: {said}")
    return Summary(int(found[1]), int(found[2]), int(found[3] or 0), float(found[4]))


def show(measure: str, result: str) -> None:
    print(f"{'record':8}{measure:22}{result}", flush=True)


def measure_size(seconds: float, *flags: str) -> None:
    summary = record(perch(2000, *flags) + python(seconds))
    if summary.complete < 99:
        sys.exit(f"only {summary.complete}% of the stacks are complete")
    run(perf(2000, *flags) + python(seconds))
    stats = run(["perf", "report", "--stats"]).stdout
    theirs = os.path.getsize("perf.data") / int(re.findall(r"SAMPLE events:\s+(\d+)", stats)[0])
    ours = os.path.getsize("perch.data") / summary.samples
    show(" ".join(["bytes a sample", *flags]),
         f"perch {ours:.0f} | perf {theirs:.0f} = {theirs / ours:.1f}x")


def measure_slowdown(rounds: int) -> None:
    """Compares the fastest pass of the workload's loop in runs that follow one another closely."""
    workload = [sys.executable, "-c", COUNTING]
    commands = {"alone": workload, "perch": perch(2000, "--") + workload,
                "perf": perf(2000, "--no-bpf-event", "-N", "--") + workload}
    passes = [{name: float(run(command).stdout) for name, command in commands.items()}
              for _ in range(rounds)]
    cells = []
    for tool in ("perch", "perf"):
        low, median, high = statistics.quantiles(one[tool] / one["alone"] - 1 for one in passes)
        cells.append(f"{tool} {median:+.1%} (quartiles {low:+.1%}, {high:+.1%})")
    show("slowdown at 2,000 Hz", " | ".join(cells))


def cpu_seconds(pid: int) -> float:
    threads = Path(f"/proc/{pid}/task").iterdir()
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads) / 1e9


def measure_own_time(seconds: float) -> None:
    warm_up = 2
    command = perch(999, "-q") + python(warm_up + seconds + 1)
    with subprocess.Popen(command, env=environment()) as recorder:
        time.sleep(warm_up)
        workload = int(Path(f"/proc/{recorder.pid}/task/{recorder.pid}/children").read_text())
        ours, theirs = cpu_seconds(recorder.pid), cpu_seconds(workload)
        time.sleep(seconds)
        ours, theirs = cpu_seconds(recorder.pid) - ours, cpu_seconds(workload) - theirs
    show("own CPU at 999 Hz", f"{ours / theirs:.2%} of the workload's")


def measure_perfs_loss(seconds: float) -> None:
    """Some kernels drop samples at this rate for reasons of their own, whoever records."""
    run(perf(10000) + python(seconds))
    stats = run(["perf", "report", "--stats"]).stdout
    samples, lost = (int(["0", *re.findall(rf" {kind} events:\s+(\d+)", stats)][-1])
                     for kind in ("SAMPLE", "LOST_SAMPLES"))
    show("10,000 Hz with perf", f"{samples} samples, {lost} lost or skipped")


def measure_stacks(seconds: float, as_user: bool) -> None:
    who = "user" if as_user else "root"
    summary = record(perch(10000) + python(seconds, as_user), as_user)
    show(f"10,000 Hz as {who}",
         f"{summary.samples} samples, {summary.lost} lost, {summary.skipped} skipped, "
         f"{summary.complete}% complete")
    workloads = {
        "python": python(seconds / 2, as_user),
        "node": ["node", "--perf-basic-prof", "workload.js", str(seconds / 2)],
        "g++": ["g++", "-O2", "-c", "workload.cc", "-o", "/dev/null"],
    }
    shares = (f"{name} {record(perch(2000) + command, as_user).complete}%"
              for name, command in workloads.items())
    show(f"complete as {who}", " | ".join(shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--perch", default="build/perch", metavar="PATH")
    parser.add_argument("--seconds", type=float, default=10)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(args.perch, Path(folder, "perch"))
        shutil.copytree(WORKLOADS, folder, dirs_exist_ok=True)
        os.chown(folder, NOBODY, NOBODY)
        os.chdir(folder)
        measure_size(args.seconds)
        measure_size(args.seconds, "-z")
        measure_slowdown(rounds=41)
        measure_own_time(args.seconds)
        measure_perfs_loss(args.seconds)
        measure_stacks(args.seconds, as_user=False)
        measure_stacks(args.seconds, as_user=True)


if __name__ == "__main__":
    main()
