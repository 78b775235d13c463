"""What the tests of faults share: small recordings, and every command that reads one."""

from fuzz.seeds import make_recordings
from support import Case

FORMATS = ["folded", "svg", "html", "pprof", "speedscope", "trace", "jsonl", "perf-decode",
           "stacks"]
REWRITE = ["rewrite", "--unwind", "--embed-symbols", "--anonymize", "--pipe", "-z", "-o", "-"]


def reading_commands(path):
    """Each writes to standard output."""
    commands = [["report"], ["script"], ["info"], ["dump"], ["annotate", "work"], REWRITE,
                ["report", "--summary"], ["report", "--hierarchy", "-U", "-g", "folded"],
                *(["export", "-f", name] for name in FORMATS)]
    return [*([*command, "-i", path] for command in commands), ["diff", "named.data", path]]


class FaultCase(Case):
    def setUp(self):
        super().setUp()
        self.recordings = make_recordings(self.folder)

    def assert_no_faults(self, faults):
        self.assertFalse(faults, f"{len(faults)} runs failed:\n" + "\n".join(faults[:200]))
