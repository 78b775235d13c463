"""The examples that open events, and `perch doctor`."""

import re
import shlex
import unittest

from support import BUILD, TESTS, Case, kernel


class Programs(Case):
    def example(self, name):
        return self.run_command(BUILD / "examples" / name).stdout

    def test_count_region(self):
        self.assertRegex(self.example("count_region"),
                         r"[1-9]\d* task-clock.*\n +[1-9]\d* page-faults")

    def test_the_build_folder_has_its_own_pkg_config_file(self):
        self.env["PKG_CONFIG_PATH"] = str(BUILD)
        flags = shlex.split(self.run_command("pkg-config", "--cflags", "--libs", "perch").stdout)
        self.run_command("gcc", TESTS.parent / "examples/count_region.c", *flags)
        self.assertIn(f"{BUILD}/libperch.so", self.run_command("ldd", "a.out").stdout)

    def test_sample_self(self):
        times = [int(time) for time in re.findall(r"(\d+) ns at 0x", self.example("sample_self"))]
        self.assertGreater(len(times), 3)
        self.assertEqual(times, sorted(times))

    @unittest.skipUnless(kernel.has_breakpoints(), "the kernel has no breakpoints")
    def test_watch_variable(self):
        self.assertEqual(len(set(self.example("watch_variable").splitlines())), 3)

    def test_doctor_gives_a_remedy_for_each_limit(self):
        self.drop_privileges()
        text = self.perch("doctor").stdout
        self.assertEqual(len(re.findall(r"^(ok|limited) ", text, re.MULTILINE)), 7)
        self.assertRegex(text, "lacks CAP_(PERFMON|SYS_ADMIN)")
        self.assertEqual(len(re.findall(r"^limited .*\n +prevents: .+\n +remedy: .+$", text, re.M)),
                         text.count("limited "))
