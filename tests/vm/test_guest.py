"""What the other tests take for granted about the guest."""

from vm import GuestCase


class Guest(GuestCase):
    def test_it_has_what_build_machines_lack(self):
        pmus = self.run_command("ls", "/sys/bus/event_source/devices").stdout.split()
        self.assertIn("armv8_pmuv3", pmus)
        self.assertIn("kprobe", pmus)

    def test_files_and_failures_come_back(self):
        (self.folder / "given").write_text("hello\n")
        self.drop_privileges()
        self.shell("cat given >made; id -un >>made; $perch --version >>made; exit 7", status=7)
        self.assertRegex((self.folder / "made").read_text(), r"^hello\nnobody\nperch \d")
