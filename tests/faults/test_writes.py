"""A command whose output does not arrive never claims success."""

import os
import resource
import signal

from faults import FaultCase, reading_commands

LIVE_COMMANDS = [["list"], ["doctor"], ["--help"], ["stat", "-o", "/dev/stdout", "true"],
                 ["record", "-e", "cpu-clock:u", "-o", "-", "true"]]
COMMANDS = reading_commands("named.data") + LIVE_COMMANDS


def limit_file_size(size):
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


class Writes(FaultCase):
    def assert_fails(self, command, cause, **options):
        with self.subTest(command):
            self.assertIn(cause, self.perch(*command, status=1, **options).stderr)

    def closed_pipe(self):
        reading, writing = os.pipe()
        os.close(reading)
        self.addCleanup(os.close, writing)
        return writing

    def test_full_disk(self):
        with open("/dev/full", "wb") as full:
            for command in COMMANDS:
                self.assert_fails(command, "No space left on device", stdout=full)

    def test_closed_pipe_with_sigpipe_ignored(self):
        for command in COMMANDS:
            self.assert_fails(command, "Broken pipe", stdout=self.closed_pipe(),
                              restore_signals=False)

    def test_closed_pipe_ends_a_reading_command_as_it_does_any_filter(self):
        for command in reading_commands("named.data"):
            self.perch(*command, stdout=self.closed_pipe(), status=-signal.SIGPIPE)

    def test_no_room_for_the_last_byte_keeps_the_old_file(self):
        for command in (["rewrite"], ["dump"], ["export", "-f", "html"], ["export", "-f", "pprof"]):
            command += ["-i", "named.data", "-o", "output"]
            self.perch(*command)
            size = (self.folder / "output").stat().st_size
            (self.folder / "output").write_text("old")
            self.assert_fails(command, "File too large",
                              preexec_fn=lambda: limit_file_size(size - 1))
            self.assertEqual([path.read_text() for path in self.folder.glob("output*")], ["old"])
