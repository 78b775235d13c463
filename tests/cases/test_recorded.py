"""The hard cases, recorded by perch."""

from cases import runner


class Recorded(runner.HardCase):
    @staticmethod
    def wants(case):
        return True

    def record(self, command):
        self.perch("record", *runner.EVENT, "--", *command)

    def attach(self, pid):
        self.perch("record", *runner.EVENT, "-p", pid, "--duration", 1)
