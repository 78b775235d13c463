"""The hard cases, recorded by perf and read by perch."""

from cases import runner

# Tracking BPF programs only adds a pause.
RECORD = ("record", *runner.EVENT, "--call-graph", "dwarf", "-k", "mono", "--no-bpf-event",
          "-o", "perf.data")


class Imported(runner.HardCase):
    @staticmethod
    def wants(case):
        return "not_importable" not in case

    @staticmethod
    def least_complete(rule):
        return rule.get("imported_share", rule["share"])

    def record(self, command):
        self.perf(*RECORD, "--", *command)

    def attach(self, pid):
        self.perf(*RECORD, "-p", pid, "--", "sleep", 1)
