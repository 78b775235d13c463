"""Phases that are hard on a reader from outside. The arguments name those to run."""

import ctypes
import sys
import time
import zlib

from phase import phase

BLOCK = bytes(range(256)) * 64


def spin(count):
    while count:  # the hot lines
        count -= 1


def steady():
    for _ in phase("steady", 1):
        spin(20000)


def nap():
    time.sleep(0.002)


def doze():
    time.sleep(0.006)


def sleepy():
    for _ in range(100):
        nap()
        doze()


def fresh():
    """Each function is freed before the next is made, which then mostly gets its address."""
    for _ in phase("fresh", 1):
        for name in "crc32", "adler32":
            scope = {"zlib": zlib, "BLOCK": BLOCK}
            exec(f"def use_{name:_<7}():\n for _ in range(40): zlib.{name}(BLOCK)", scope)
            scope.pop(f"use_{name:_<7}")()


def größe_测试(depth):
    if depth:
        return größe_测试(depth - 1)
    for _ in phase("deep", 0.4):
        spin(20000)


def deep():
    größe_测试(600)


def private():
    set_dumpable = 4
    ctypes.CDLL(None).prctl(set_dumpable, 0, 0, 0, 0)
    spin(10_000_000)


for argument in sys.argv[1:]:
    globals()[argument]()
