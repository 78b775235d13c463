"""Cut and garbled recordings: every reading command ends in time, by itself, and says why."""

import os
import random
import resource
import subprocess
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from faults import FaultCase, reading_commands
from support import BUILD, PERCH

MEMORY_CAP = 1 << 30
TIME_LIMIT = 10
CUT_STEP = 97
COPIES = 2000
REFUSALS = (1, 2)  # diff gives 2 for recordings that have no event in common
# For a quicker pass, each copy goes to only every Nth command, starting from a different one.
STRIDE = int(os.environ.get("PERCH_FAULTS_STRIDE", 1))


def cap_memory():
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))


def fault_of(folder, command):
    try:
        result = subprocess.run([PERCH, *command], cwd=folder, env={}, timeout=TIME_LIMIT,
                                stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    except subprocess.TimeoutExpired:
        return "it hangs"
    if b"out of memory" in result.stderr:
        return "it runs out of memory"
    is_refusal = result.returncode in REFUSALS and result.stderr.startswith(b"perch: ")
    if result.returncode == 0 or is_refusal:
        return None
    return f"status {result.returncode}: {result.stderr[-200:]}"


def read_in_every_way(folder, name, content, number):
    commands = reading_commands(name)[number % STRIDE::STRIDE]
    (folder / name).write_bytes(content)
    faults = [f"{' '.join(command)}: {fault}" for command in commands
              if (fault := fault_of(folder, command))]
    if faults:
        (BUILD / name).write_bytes(content)
    (folder / name).unlink()
    return faults


def garble(content, seed):
    choices = random.Random(seed)
    copy = bytearray(content)
    for _ in range(choices.randint(1, 8)):
        copy[choices.randrange(len(copy))] ^= choices.choice([0xff, 1 << choices.randrange(8)])
    return copy


class Damage(FaultCase):
    def check(self, copies):
        """A copy that fails is kept in the build folder."""
        with ProcessPoolExecutor(os.cpu_count(), initializer=cap_memory) as pool:
            results = pool.map(partial(read_in_every_way, self.folder), copies, copies.values(),
                               range(len(copies)))
            self.assert_no_faults([fault for faults in results for fault in faults])

    def test_cut(self):
        self.check({f"{name}-cut-at-{size}.data": content[:size]
                    for name, content in self.recordings.items()
                    for size in range(0, len(content), CUT_STEP)})

    def test_garbled(self):
        originals = list(self.recordings.values())
        self.check({f"garbled-{seed}.data": garble(originals[seed * len(originals) // COPIES],
                                                   seed)
                    for seed in range(COPIES)})
