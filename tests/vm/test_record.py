"""Recording all tasks, CPUs and cgroups, and sampling a hardware counter."""

import re
from collections import Counter

from capture import CALL
from support import TESTS, share
from vm import GuestCase


class Recording(GuestCase):
    cpus = 2

    def setUp(self):
        super().setUp()
        self.compile("subject.c")

    def calls(self, *keys):
        return Counter(tuple(sample[key] for key in keys) for sample in self.jsonl()
                       if sample["comm"] == "subject")

    def test_all_tasks_include_those_that_were_running_before(self):
        self.shell(f"""
            cd /dev; rm -f in out; mkfifo in out; cd -
            ./subject obey </dev/in >/dev/out & exec 3>/dev/in 4</dev/out; read ready <&4
            $perch record -a -g -e {CALL} sh -c 'echo 40 >&3; read done <&4; ./subject calls 2'""")
        stacks = self.folded("--comms", "subject")
        self.assertEqual(stacks.total(), 42)
        self.assertEqual(share(stacks, "main", "obey", "hit"), 40 / 42)
        self.assertEqual(self.perf("script", "-G", "--comms", "subject").stdout.count(CALL), 42)

    def test_perch_leaves_itself_out_unless_asked(self):
        for flags, is_there in (([], False), (["--include-self"], True)):
            self.perch("record", "-a", "-e", "syscalls:sys_enter_ppoll", *flags, "sleep", "0.3")
            self.assertEqual(any(sample["comm"] == "perch" for sample in self.jsonl()), is_there)

    def test_one_cpu_with_the_maps_that_were_made_on_another(self):
        self.shell(f"""
            cd /dev; rm -f in out; mkfifo in out; cd -
            $perch record -C 1 -g -e {CALL} taskset 1 sh -c '
                ./subject obey </dev/in >/dev/out & exec 3>/dev/in 4</dev/out
                read ready <&4; echo 5 >&3; read done <&4
                taskset -p 2 $!; echo 60 >&3; read done <&4'""")
        self.assertEqual(self.calls("cpu"), {(1,): 60})
        self.assertEqual(share(self.folded("--comms", "subject"), "obey", "hit"), 1)

    def test_a_cgroup(self):
        self.shell(f"""
            mkdir /sys/fs/cgroup/inside
            $perch record -G inside -e {CALL} sh -c '
                ./subject calls 3; echo $$ >/sys/fs/cgroup/inside/cgroup.procs; ./subject calls 80'
            """)
        self.assertEqual(self.calls("event"), {(CALL,): 80})

    def test_the_cgroup_of_each_sample(self):
        self.shell(f"""
            cd /sys/fs/cgroup; mkdir old; cd -
            $perch record --all-cgroups -e {CALL} sh -c '
                echo $$ >/sys/fs/cgroup/old/cgroup.procs; ./subject calls 30
                mkdir /sys/fs/cgroup/old/new
                echo $$ >/sys/fs/cgroup/old/new/cgroup.procs; ./subject calls 10'""")
        report = self.perch("report", "--comms", "subject", "--sort", "cgroup").stdout
        self.assertRegex(report, r"75.00% +/old\n(.*\n)*.*25.00% +/old/new\n")

    def test_waits_among_all_tasks(self):
        self.perch("record", "-a", "--off-cpu", "-F", "50", "./subject", "wall")
        naps = [sample["period"] for sample in self.jsonl("--event", "offcpu-time")
                if any(frame.get("function") == "nap" for frame in sample["stack"])]
        self.assertGreater(sum(naps), 280e6)

    def test_cycles_are_the_default(self):
        said = self.perch("record", "-F", "200", self.compile("split.c")).stderr
        self.assertNotIn("cpu-clock", said)
        self.assertEqual(self.info()["events"][0]["name"], "cycles")
        # The emulated counter follows the host's time, so the shares mean nothing.
        stacks = self.folded("--symbols", "work")
        self.assertGreater(share(stacks, "main", "heavy", "work"), 0)
        self.assertEqual(share(stacks, "[truncated]"), 0)

    def test_the_ranges_of_modules_do_not_overlap(self):
        self.perch("record", "true")
        found = re.findall(r"\[(0x\w+)\((0x\w+)\) @ .* \[(9p\w*|netfs|virtio_mmio)\]$",
                           self.perf("script", "--show-mmap-events").stdout, re.MULTILINE)
        ranges = sorted((int(start, 16), int(size, 16)) for start, size, _ in found)
        self.assertEqual(len(ranges), 5)
        for (start, size), (following, _) in zip(ranges, ranges[1:]):
            self.assertLessEqual(start + size, following)

    def test_the_service_needs_only_its_capabilities(self):
        unit = (TESTS.parent / "fleet/perch-record.service").read_text()
        flags = re.search(r"^ExecStart=perch (.*) -o ", unit, re.MULTILINE)[1].split()
        capabilities = re.search(r"^AmbientCapabilities=(.*)", unit, re.MULTILINE)[1].split()
        as_service = self.compile("as_service.c", f"-DCAPABILITIES={','.join(capabilities)}")

        findings = self.run_command(as_service, self.perch_path, "doctor").stdout
        self.assertIn("all measuring", findings)
        refusal = self.run_command(as_service, self.perch_path, *flags, status=1).stderr
        self.assertIn("perf_event_paranoid=2", refusal)

        self.sysctl("kernel.perf_event_paranoid", 2)
        self.compile("endless.c")
        self.shell(f"""
            mkdir -m 700 /tmp/private; cp endless /tmp/private; /tmp/private/endless &
            mkdir -m 777 /tmp/series
            {as_service} $perch {" ".join(flags)} -o /tmp/series/perf.data --duration 2
            kill $!; rm -r /tmp/private""")
        stacks = self.folded("-i", "/tmp/series", "--comms", "endless")
        self.assertGreater(share(stacks, "spin_for_ever"), 0.5)

    def test_a_user_is_told_what_forbids_it(self):
        self.drop_privileges()
        self.assertIn("perf_event_paranoid=2", self.perch("record", "true", status=1).stderr)
        self.assertIn("all measuring", self.perch("doctor").stdout)
        self.sysctl("kernel.perf_event_paranoid", 2)
        self.assertIn("user space only", self.perch("record", "true").stderr)
        self.assertIn("perf_event_paranoid=0", self.perch("record", "-a", "true", status=1).stderr)
