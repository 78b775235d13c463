"""`top` in a real terminal."""

import os
import signal

from support.terminal import TerminalCase


class Top(TerminalCase):
    def setUp(self):
        super().setUp()
        self.program = self.compile("endless.c")
        self.open_terminal(100, 20)

    def start_top(self, arguments):
        return self.start_perch(f"top {arguments}", "spin_for_ever")

    def test_a_command(self):
        rows = self.start_top(f"-g -d 0.2 {self.program}").splitlines()
        self.assertRegex(rows[2], r"Children +Self +Shared Object +Symbol")
        self.wait_for(lambda: self.screen().splitlines()[3], "spin_for_ever")
        self.wait_for(self.screen, " main\n")
        self.press("2", "▾ main")
        self.press("1 Home Enter", "for (volatile unsigned count")
        self.press("s", "Address")
        self.press("f", "frozen")
        self.tmux("send-keys", "q", "q")
        self.assert_restored()

    def test_every_way_out_restores_the_terminal(self):
        watched = self.start(self.program)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGABRT, None):
            self.start_top(f"-d 0.2 -p {watched.pid}")
            self.assertIsNone(watched.poll())
            if number:
                os.kill(int((self.folder / "pid").read_text()), number)
            else:
                watched.kill()
            self.assert_restored()

    def test_without_a_terminal_it_prints_tables(self):
        text = self.perch("top", "-d", "0.1", self.compile("split.c")).stdout
        self.assertRegex(text, r"Symbol\n +\d+\.\d\d%  split +inlined_leaf\n")
        self.assertNotIn("\033", text)
