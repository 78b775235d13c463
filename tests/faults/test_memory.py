"""Each allocation of a command fails in turn. The command then gives its whole output, or says
that memory ran out."""

import os
import re
from concurrent.futures import ThreadPoolExecutor

from faults import REWRITE, FaultCase, reading_commands

OUT_OF_MEMORY = re.compile(rb"^perch: .*(out of memory|Cannot allocate memory)", re.MULTILINE)


class Memory(FaultCase):
    def setUp(self):
        super().setUp()
        self.env["LD_PRELOAD"] = str(self.compile("failing_malloc.c", "-shared", "-fPIC"))

    def faults_of(self, command, output_varies=False, step=1):
        whole = self.perch(*command, text=False, env=self.env | {"COUNT_FILE": "count"})
        count = int((self.folder / "count").read_text())
        self.assertGreater(count, 0)

        def fault_at(number):
            result = self.perch(*command, status=None, text=False, timeout=60,
                                env=self.env | {"FAIL_ALLOCATION": str(number)})
            is_whole = result.returncode == 0 and (output_varies or result.stdout == whole.stdout)
            if is_whole or (result.returncode == 1 and OUT_OF_MEMORY.search(result.stderr)):
                return None
            return (f"{' '.join(command)}, at {number} of {count}: status {result.returncode}: "
                    f"{result.stderr[-200:]}")

        with ThreadPoolExecutor(os.cpu_count()) as pool:
            return [fault for fault in pool.map(fault_at, range(1, count + 1, step)) if fault]

    def check(self, commands, **options):
        self.assert_no_faults([fault for command in commands
                               for fault in self.faults_of(command, **options)])

    def test_stored_names(self):
        self.check(reading_commands("named.data"))

    def test_unwinding_and_naming(self):
        self.check([*command, "-i", "packed.data"] for command in (["script"], ["report"], REWRITE))

    def test_tracepoints(self):
        self.check([*command, "-i", "tracepoints.data"] for command in (
            ["script", "--where", "small < 0"], ["export", "-f", "jsonl"]))

    def test_counting(self):
        self.check([["stat", "-e", "task-clock,page-faults", "true"]], output_varies=True)

    def test_recording(self):
        """A recording takes long to start, so only some of its many allocations fail."""
        self.check([["record", "-e", "cpu-clock:u", "-m", "16", "-o", "-", "true"]],
                   output_varies=True, step=11)
