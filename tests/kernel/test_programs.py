"""The examples that open events, and `perch doctor`."""

import re

from support import BUILD, Case


class Programs(Case):
    def example(self, name):
        result = self.run_command(BUILD / "examples" / name, status=None)
        if "no such event" in result.stderr:
            self.skipTest(result.stderr)
        self.assertEqual(result.returncode, 0, result.stderr)
        return result.stdout

    def test_count_region(self):
        self.assertRegex(self.example("count_region"),
                         r"[1-9]\d* task-clock.*\n +[1-9]\d* page-faults")

    def test_sample_self(self):
        times = [int(time) for time in re.findall(r"(\d+) ns at 0x", self.example("sample_self"))]
        self.assertGreater(len(times), 3)
        self.assertEqual(times, sorted(times))

    def test_watch_variable(self):
        self.assertEqual(len(set(self.example("watch_variable").splitlines())), 3)

    def test_doctor_gives_a_remedy_for_each_limit(self):
        self.drop_privileges()
        text = self.perch("doctor").stdout
        self.assertEqual(len(re.findall(r"^(ok|limited) ", text, re.MULTILINE)), 7)
        self.assertIn("lacks CAP_PERFMON", text)
        self.assertEqual(len(re.findall(r"^limited .*\n +prevents: .+\n +remedy: .+$", text, re.M)),
                         text.count("limited "))
