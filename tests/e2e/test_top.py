"""`top` in a real terminal, which tmux provides."""

import os
import signal
import time

from support import Case


class Top(Case):
    def setUp(self):
        super().setUp()
        self.program = self.compile("endless.c")
        self.tmux("new-session", "-d", "-x", 100, "-y", 20, "sh")
        self.addCleanup(self.tmux, "kill-server")

    def tmux(self, *words):
        return self.run_command("tmux", "-S", self.folder / "socket", *words).stdout

    def type(self, line):
        self.tmux("send-keys", line, "Enter")

    def wait_for(self, look, expected):
        deadline = time.monotonic() + 60
        while expected not in (seen := look()) and time.monotonic() < deadline:
            time.sleep(0.05)
        self.assertIn(expected, seen)
        return seen

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def modes(self):
        return self.tmux("display", "-p", "other screen #{alternate_on}, cursor #{cursor_flag}")

    def start_top(self, arguments):
        self.type(f"clear; stty -g >before; "
                  f"sh -c 'echo $$ >pid; exec {self.perch_path} top {arguments}'")
        self.wait_for(self.modes, "other screen 1, cursor 0")
        return self.wait_for(self.screen, "spin_for_ever")

    def assert_restored(self):
        self.wait_for(self.modes, "other screen 0, cursor 1")
        self.type("clear; stty -g | cmp - before && echo same-$((1 + 1))")
        self.wait_for(self.screen, "same-2")

    def test_a_command(self):
        rows = self.start_top(f"-g -d 0.2 {self.program}").splitlines()
        self.assertRegex(rows[2], r"Children +Self +Shared Object +Symbol")
        self.wait_for(lambda: self.screen().splitlines()[3], "spin_for_ever")
        self.wait_for(self.screen, " main\n")
        self.tmux("send-keys", "q")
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
