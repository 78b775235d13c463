"""Threads that hang in several ways. It says "ready" once all are where they stay."""

import queue
import sys
import threading
import time
from pathlib import Path

ledger = threading.Lock()


def take() -> None:
    with ledger:
        pass


def descend(depth: int) -> None:
    return descend(depth - 1) if depth else take()


class Worker:
    def serve(self) -> None:
        for _ in iter(queue.Queue[int]().get, None):
            pass


def nap() -> None:
    list(map(time.sleep, [1000]))


def turns() -> list[str]:
    return [Path(f"/proc/self/task/{thread.native_id}/schedstat").read_text()
            for thread in threading.enumerate()[1:]]


ledger.acquire()
for run in (take, take, lambda: descend(20), Worker().serve, nap):
    threading.Thread(target=run, daemon=True).start()
while (before := turns(), time.sleep(0.1)) and before != turns():
    pass
print("ready", flush=True)
sys.stdin.read()
