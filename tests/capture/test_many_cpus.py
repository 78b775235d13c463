"""The recorder on a machine with many CPUs, whose rings are made up."""

import json
from collections import Counter, defaultdict

from support import BUILD, Case

CPUS, SAMPLES_PER_CPU = 128, 500


class ManyCpus(Case):
    def test_threads_share_the_work_and_change_no_stack(self):
        program = self.compile("wandering.c")
        said = json.loads(self.run_command(BUILD / "tests/replay", CPUS, SAMPLES_PER_CPU, 0,
                                           "perf.data", program).stdout)
        self.assertEqual((said["samples"], said["complete"], said["lost"]),
                         (CPUS * SAMPLES_PER_CPU, CPUS * SAMPLES_PER_CPU, 0))
        self.assertGreater(len(said["threads"]), 3)
        # Every CPU has repeated the same samples, from a start of its own.
        stacks = defaultdict(Counter)
        for sample in self.jsonl():
            stacks[sample["tid"]][json.dumps(sample["stack"])] += 1
        first, *others = stacks.values()
        self.assertEqual(others, [first] * (CPUS - 1))
        self.assertRegex(first.most_common(1)[0][0], "spin.*descend.*main.*_start")
