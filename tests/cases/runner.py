"""Builds, records and checks the programs that the .toml files describe. See README.md."""

import json
import os
import re
import shutil
import subprocess
import tomllib
from collections import Counter
from pathlib import Path

from support import Case

HERE = Path(__file__).resolve().parent
FLAGS = "-O2 -g -fno-optimize-sibling-calls -D_GNU_SOURCE"
EVENT = ("-e", "cpu-clock", "-F", "999")


def select(stacks, pattern):
    return Counter({stack: count for stack, count in stacks.items() if re.search(pattern, stack)})


def heaviest(stacks):
    """The commonest stacks as text, with recursion shortened."""
    text = "".join(f"\n{stack} {count}" for stack, count in stacks.most_common(3))
    return re.sub(r"(?<=;)([^;]+);(?:\1;){2,}", lambda run: f"{run[1]} x{run[0].count(';')};", text)


class HardCase(Case):
    """A subclass says how to record, and gets a test for each case that it wants."""

    def __init_subclass__(cls):
        for path in sorted(HERE.glob("*.toml")):
            case = tomllib.loads(path.read_text(encoding="utf-8"))
            if cls.wants(case):
                def test(self, case=case):
                    self.run_case(case)
                test.__doc__ = case["about"]
                setattr(cls, "test_" + path.stem.replace("-", "_"), test)

    def script(self, commands, **options):
        for command in commands:
            self.run_command("sh", "-ec", command, **options)

    def run_case(self, case):
        self.env["PATH"] = os.environ["PATH"]
        for command in case.get("probe", ()):
            if self.run_command("sh", "-ec", command, status=None).returncode:
                self.skipTest(f"the kernel refuses `{command}`")
        shutil.copytree(HERE / "programs", self.folder, dirs_exist_ok=True)
        self.script(case["build"], env=os.environ | {"FLAGS": FLAGS})
        self.addCleanup(self.script, case.get("cleanup", ()))
        self.record_and_check(case)

    def record_and_check(self, case):
        if case.get("attach"):
            target = self.start(*case["run"], stdout=subprocess.PIPE)
            self.assertTrue(target.stdout.readline(), "the program ended before it was ready")
            self.attach(target.pid)
            target.kill()
        else:
            self.record(case["run"])
        self.script(case.get("after", ()))
        self.check(case, self.stacks())
        if "whole" in case:
            self.check_quality(case["whole"])

    def stacks(self, *flags):
        return Counter({";".join(stack) + ";": n for stack, n in self.folded(*flags).items()})

    def check_quality(self, rule):
        """No more stacks count as complete than are the known one, and enough do."""
        flags = ("--focus", rule["focus"])
        stacks = self.stacks(*flags)
        right = select(stacks, rule["match"])
        report = self.perch("report", "--json", "--children", *flags).stdout
        quality = json.loads(report)["quality"]
        self.assertEqual(quality["samples"], stacks.total())
        self.assertGreater(stacks.total(), 100)
        self.assertEqual(quality["cut"], select(stacks, r";\[truncated\];").total())
        self.assertLessEqual(quality["complete"], right.total(), heaviest(stacks - right))
        self.assertGreaterEqual(quality["complete"], self.least_complete(rule) * stacks.total(),
                                heaviest(stacks))

    @staticmethod
    def least_complete(rule):
        return rule["share"]

    def check(self, case, stacks):
        for rule in case.get("forbid", ()):
            self.assertFalse(heaviest(select(stacks, rule["match"])), rule["match"])
        for rule in case["expect"]:
            chosen = select(stacks, rule["of"])
            self.assertGreaterEqual(chosen.total(), rule["min_samples"],
                                    f"too few match {rule['of']}{heaviest(stacks - chosen)}")
            right = select(chosen, rule["match"])
            self.assertGreaterEqual(right.total() / chosen.total(), rule["share"],
                                    f"too few match {rule['match']}{heaviest(chosen - right)}")
        for rule in case.get("ratio", ()):
            low, high = rule["between"]
            ratio = select(stacks, rule["of"]).total() / select(stacks, rule["to"]).total()
            self.assertTrue(low <= ratio <= high, f"{rule['of']} to {rule['to']} is {ratio}")
