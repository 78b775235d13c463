"""Using perch from outside its checkout."""

from pathlib import Path

from support import BUILD, TESTS, Case, share

PACKAGES = BUILD / "packages"
CHECKOUT = TESTS.parent


class ClientCase(Case):
    def check_profiling(self, perch):
        """Leaves a recording in perf.data."""
        self.perch_path = perch
        self.perch("record", "--", self.compile(TESTS / "perfdata" / "fixtures" / "version1.c"))
        self.assertIn("spin", self.perch("report").stdout)
        self.assertGreater(share(self.folded(), "main", "detour", "work", "spin"), 0)

    def check_examples(self, folder):
        """Runs an example of each linkage on perf.data."""
        for kind in ("shared", "static"):
            program = folder / f"hot_functions_{kind}"
            self.assertIn("spin", self.run_command(program, "perf.data").stdout)
            needed = self.run_command("readelf", "--dynamic", program).stdout
            self.assertEqual("libperch.so.0" in needed, kind == "shared")

    def check_cmake_client(self, examples, *options):
        out = self.folder / "client"
        self.run_command("cmake", "-G", "Ninja", "-S", TESTS / "package" / "client", "-B", out,
                         f"-DEXAMPLES={examples}", *options)
        built = self.run_command("cmake", "--build", out, status=None, timeout=800)
        self.assertEqual(built.returncode, 0, built.stdout)
        self.check_profiling(Path((out / "command").read_text()))
        self.check_examples(out)
