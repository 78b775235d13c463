"""Tracepoints from the running kernel, recorded and then printed, filtered and summed."""

import os
import re
import unittest

from support import BUILD, Case

MANY = ("sched:*,kmem:*,signal:*,timer:*,filemap:*,task:*,raw_syscalls:*,exceptions:*,"
        "syscalls:sys_*_write,syscalls:sys_*_mmap,syscalls:sys_*_close,syscalls:sys_*_kill")
WRITE = "syscalls:sys_enter_write"
# Where its plugins are installed, perf prints these in a way of its own.
PLUGIN_EVENTS = {"sched:sched_switch", "sched:sched_wakeup", "sched:sched_wakeup_new",
                 "timer:hrtimer_start", "timer:hrtimer_expire_entry", "kmem:kfree", "kmem:kmalloc",
                 "kmem:kmalloc_node", "kmem:kmem_cache_alloc", "kmem:kmem_cache_alloc_node",
                 "kmem:kmem_cache_free"}


def without_misread_flags(line):
    """perf 6.1 takes this event's `flags & (M | D | P | I)` for `flags & M | D | P | I`."""
    return re.sub(r"( timer:timer_start: .* flags=).*", r"\1", line)


def event_of(line):
    return re.search(r" (\w+:\w+): ", line)[1]


@unittest.skipUnless(os.geteuid() == 0, "the kernel keeps tracepoints for root")
class Tracepoints(Case):
    def setUp(self):
        super().setUp()
        self.program = self.compile("tracepoints.c")

    def record(self, *flags):
        self.perch("record", *flags, "--", self.program)

    def assert_script_equals_perfs(self):
        ours = self.perch("script").stdout.splitlines()
        theirs = self.perf("script", "-i", "perf.data").stdout.splitlines()
        self.assertEqual(len(ours), len(theirs))
        compared = set()
        for our_line, their_line in zip(map(without_misread_flags, ours),
                                        map(without_misread_flags, theirs)):
            event = event_of(their_line)
            if our_line == their_line:
                compared.add(event)
            elif event not in PLUGIN_EVENTS and "[FAILED TO PARSE]" not in their_line:
                self.assertEqual(our_line, their_line)
        self.assertGreaterEqual(len(compared), 30, sorted(compared))

    def test_script_equals_perfs_on_perfs_recording(self):
        self.perf("record", "-q", "--no-bpf-event", "-N", "-o", "perf.data", "-e", MANY,
                  "--", self.program)
        self.assert_script_equals_perfs()

    def test_perf_decodes_our_recording(self):
        self.record("-e", MANY)
        self.assert_script_equals_perfs()

    def test_every_hit_is_recorded_without_a_stack(self):
        self.record("-e", "syscalls:sys_*_write")
        samples = self.jsonl()
        writes = [sample for sample in samples if sample["event"] == WRITE]
        self.assertEqual([write["fields"]["count"] for write in writes], [100] * 5 + [5000] * 3)
        self.assertEqual(len(samples), 16)
        self.assertEqual({len(sample["stack"]) for sample in samples}, {1})
        self.assertEqual({write["comm"] for write in writes}, {"tracepoints"})

    def test_the_functions_that_fields_point_at_are_stored(self):
        self.record("-e", "kmem:kmem_cache_alloc")
        (self.folder / "no-symbols").write_text("")
        script = self.perch("script").stdout
        self.assertRegex(script, r"call_site=[a-z_]\w+\+0x")
        self.assertEqual(self.perch("script", "--kallsyms", "no-symbols").stdout, script)

    def test_the_kernel_filters(self):
        self.record("-e", WRITE, "--filter", "count > 4096")
        self.assertEqual([sample["fields"]["count"] for sample in self.jsonl()], [5000] * 3)

    def test_where(self):
        self.record("-e", "syscalls:sys_*_write")
        self.assertEqual(len(self.jsonl("--where", "count > 4096 && fd == 9")), 3)
        self.assertEqual(len(self.jsonl("--where", "count == 100 || ret == 5000")), 8)
        self.assertEqual(len(self.perch("script", "--where", "ret < 200").stdout.splitlines()), 5)
        misspelt = self.perch("report", "--where", "cuont > 1", status=1)
        self.assertRegex(misspelt.stderr, r'"cuont".*count')

    def test_a_field_weighs_stacks(self):
        self.record("-g", "-e", WRITE)
        weights = {}
        for line in self.perch("export", "--weight", "field:count").stdout.splitlines():
            stack, weight = line.rsplit(" ", 1)
            weights[re.search(r";main;(write_\w+)", stack)[1]] = int(weight)
        self.assertEqual(weights, {"write_little": 500, "write_much": 15000})

    def test_a_field_sorts_a_report(self):
        self.record("-e", "syscalls:sys_*_write")
        self.assertIn(" field:count", self.perch("report", "--weight", "field:count").stdout)
        report = self.perch("report", "--sort", "field:count").stdout
        self.assertNotIn("sys_exit_write", report)
        self.assertRegex(report, r"(?s)62\.50% +100\b.*37\.50% +5000\b")
        self.assertIn("count", self.perch("report", "--sort", "field:size", status=1).stderr)

    def test_a_kernel_address_sorts_by_its_name(self):
        self.record("-e", "kmem:kmalloc")
        report = self.perch("report", "--sort", "field:call_site,field:ptr").stdout
        self.assertRegex(report, r"% +\w+\+0x\w+ +0xffff\w+")

    def test_a_text_sorts_a_report(self):
        self.record("-e", "sched:sched_process_exec")
        report = self.perch("report", "--sort", "field:filename").stdout
        self.assertRegex(report, r"50\.00% +\S*/true\b")

    def test_a_pipe_carries_the_formats(self):
        recorder = self.perch("record", "-e", WRITE, "-o", "-", "--", self.program, text=False)
        for reader in self.perch, self.perf:
            script = reader("script", "-i", "-", input=recorder.stdout, text=False).stdout
            self.assertEqual(script.count(b"sys_enter_write"), 8)
            self.assertRegex(script, rb"fd(: 0x0*|=)9\b")

    def test_the_example_reads_fields(self):
        self.record("-e", "sched:sched_switch")
        expected = ["{tid} -> {next_pid} {next_comm}".format(**sample, **sample["fields"])
                    for sample in self.jsonl()]
        self.assertGreaterEqual(len(expected), 3)
        self.assertEqual(self.run_command(BUILD / "examples/switches").stdout.splitlines(),
                         expected)
