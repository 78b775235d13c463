"""aarch64 stacks, unwound in the guest and on the host."""

import re
from collections import Counter

from support import Case
from vm import GuestCase
from vm.guest import CHECKOUT, IMAGES

START = r"detours;_start;([^;]+;){1,3}main;"
# A frame, and what its stacks begin with.
WITHOUT_VDSO = {";leaf;": START + "call_often;middle;leaf;"}
WITH_VDSO = WITHOUT_VDSO | {
    "clock_gettime": START + "(read_clock|call_often|be_interrupted);",
    ";handler;": START + "be_interrupted;await_signal;[^;]+;handler;",
}
FOLD = ("export", "-f", "folded", "--weight", "samples")


class Stacks(GuestCase):
    def record(self, *flags):
        program = self.compile("detours.c", "-mbranch-protection=standard", "-fomit-frame-pointer")
        self.perch("record", *flags, "--", program)

    def fold_on_host(self, *flags):
        return Case.run_command(self, CHECKOUT / "build/perch", *FOLD, *flags).stdout

    def check(self, folded, expected):
        lines = (line.rsplit(" ", 1) for line in folded.splitlines())
        stacks = {stack + ";": int(count) for stack, count in lines}
        for frame, whole in expected.items():
            found = Counter({stack: count for stack, count in stacks.items() if frame in stack})
            right = sum(count for stack, count in found.items() if re.match(whole, stack))
            self.assertGreater(found.total(), 10, f"{frame}\n{folded}")
            self.assertGreaterEqual(right, 0.99 * found.total(), f"{frame}\n{folded}")

    def test_stacks_unwound_in_the_guest_are_the_same_on_the_host(self):
        self.record()
        folded = self.perch(*FOLD).stdout
        self.check(folded, WITH_VDSO)
        self.assertEqual(self.fold_on_host(), folded)

    def test_the_host_unwinds_the_guests_raw_stacks(self):
        self.record("--no-unwind", "--call-graph", "dwarf,8192")
        self.check(self.perch(*FOLD).stdout, WITH_VDSO)
        # The guest's vDSO is in no file.
        self.check(self.fold_on_host("--symfs", IMAGES / "root"), WITHOUT_VDSO)
