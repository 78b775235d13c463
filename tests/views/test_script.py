"""`script` beside perf's."""

from support import Case


class Script(Case):
    def without_plt(self, *flags):
        """perf 6.1 stretches _init over the start of the PLT, where a sample may land."""
        return self.compile("split.c", "-fno-plt", "-Wl,-z,now", *flags)

    def assert_same(self, *flags):
        ours, theirs = (tool("script", "--no-inline", *flags).stdout
                        for tool in (self.perch, self.perf))
        self.assertGreater(len(theirs), 1000)
        self.assertEqual(ours.splitlines(), theirs.splitlines(), flags)

    def test_fields(self):
        self.perf_record("-e", "cpu-clock:u", "-F", 500, "--sample-cpu", self.without_plt())
        for flags in ([], ["--ns"], ["-F", "+pid"], ["-F", "-period,-cpu"], ["-F", "pid,time,misc"],
                      ["-F", "comm,tid,ip,sym"], ["-F", "sw:event,ip,dso"],
                      ["--show-mmap-events", "--show-task-events", "-F", "comm,tid,time,event"]):
            self.assert_same(*flags)

    def test_stacks(self):
        self.perf_record("-e", "cpu-clock:u", "-F", 500, "-g", self.without_plt("-O0"))
        for flags in ([], ["-G"], ["-F", "comm,ip,sym"], ["--max-stack", "2"]):
            self.assert_same(*flags)
        self.assertRegex(self.perch("script").stdout,
                         r"\t +(\w+) inlined_leaf\+0x\w+ \(inlined\)\n\t +\1 work\+0x\w+ \(/")
        self.assertIn("\n  split.c:10", self.perch("script", "-F", "+srcline").stdout)
        self.assertRegex(self.perch("script", "--header").stdout, r"^# ========\n# hostname : ")
        self.assertIn("symoff", self.perch("script", "-F", "nope", status=2).stderr)

    def test_a_sampled_group(self):
        self.perf_record("-e", "{cpu-clock,page-faults}:Su", "-F", 500, self.without_plt())
        self.assert_same()

    def test_the_command_lines_of_cargo_flamegraph(self):
        self.perch("record", "-F", 997, "--call-graph", "dwarf,64000", "-g", "-o", "out.data",
                   self.compile("split.c"), "--an-argument")
        for flags in ([], ["--no-inline"]):
            text = self.perch("script", "--force", *flags, "-i", "out.data").stdout
            self.assertRegex(text, r" work\+0x.*\n.* heavy\+0x.*\n.* main\+0x")
