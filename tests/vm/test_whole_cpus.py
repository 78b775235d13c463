"""Short threads: sampling whole CPUs for their sake, and measuring in cycles what is missed."""

from support import share
from vm import GuestCase
from vm.guest import CHECKOUT, old_x86

NEIGHBOUR = "cp short_threads neighbour; ./neighbour 1000 50000 & trap \"kill $!\" EXIT; "


class WholeCpus(GuestCase):
    kind = old_x86

    def setUp(self):
        super().setUp()
        self.perch_path = CHECKOUT / "build/perch"
        self.compile("short_threads.c", compiler="gcc")

    def check_recording(self):
        stacks = self.folded()
        short, long = share(stacks, "in_short_thread"), share(stacks, "in_main_thread")
        self.assertAlmostEqual(short / (short + long), 0.5, delta=0.1)
        self.assertGreater((short + long) * sum(stacks.values()), 250)
        self.assertLessEqual({stack[0] for stack in stacks}, {"short_threads", "sh"})
        self.assertNotIn("neighbour", self.perch("dump").stdout)

    def test_threads_of_half_a_period_get_their_share_and_a_neighbour_none(self):
        self.shell(NEIGHBOUR + "$perch record -F 199 --whole-cpus ./short_threads 400 2300")
        self.check_recording()
        self.assertIn("in_short_thread", self.perf("script", "--force").stdout)

    def test_a_running_process_is_followed_to_its_end(self):
        self.shell(NEIGHBOUR + "./short_threads 600 2300 & $perch record -F 199 --whole-cpus -p $!")
        self.check_recording()

    def test_what_it_needs(self):
        said = self.perch("record", "--whole-cpus", "-e", "faults", "true", status=2).stderr
        self.assertIn("cycles or a clock", said)
        self.sysctl("kernel.perf_event_paranoid", 2)
        self.drop_privileges()
        self.assertIn("paranoid", self.perch("record", "--whole-cpus", "true", status=1).stderr)


class Cycles(GuestCase):
    def record(self, *arguments):
        said = self.perch("record", "--call-graph", "none", *arguments).stderr
        self.assertRegex(self.info()["events"][0]["name"], "^cycles")
        return said

    def test_missed_cycles_are_told_as_time(self):
        self.compile("short_threads.c")
        self.assertNotIn("missed", self.record("./short_threads", 2, 60000))
        quality = self.info()["quality"]
        self.assertAlmostEqual(quality["cpu_time_ns"], 260e6, delta=30e6)
        self.assertGreater(quality["sampled_ns"], 0.9 * quality["cpu_time_ns"])
        short = ["-c", 1000000, "./short_threads", 300, 300]
        self.assertIn("of CPU time missed", self.record(*short))
        self.assertNotIn("missed", self.record("--whole-cpus", *short))
        self.assertGreater(self.info()["samples"], 170)
