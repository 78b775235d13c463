"""A real terminal for a test, which tmux provides."""

import time
from pathlib import Path

from support import Case


class TerminalCase(Case):
    def open_terminal(self, columns, rows):
        self.env["LANG"] = "C.UTF-8"
        self.tmux("new-session", "-d", "-x", columns, "-y", rows, "sh")
        self.addCleanup(self.tmux, "kill-server")

    def tmux(self, *words):
        return self.run_command("tmux", "-S", self.folder / "socket", *words,
                                encoding="utf-8").stdout

    def type(self, line):
        self.tmux("send-keys", line, "Enter")

    def wait_for(self, look, expected):
        deadline = time.monotonic() + 60
        while expected not in (seen := look()) and time.monotonic() < deadline:
            time.sleep(0.02)
        self.assertIn(expected, seen)
        return seen

    def screen(self):
        return self.tmux("capture-pane", "-p")

    def press(self, keys, expected):
        """The screen, once it shows what is expected."""
        self.tmux("send-keys", *keys.split())
        return self.wait_for(self.screen, expected)

    def modes(self):
        return self.tmux("display", "-p", "other screen #{alternate_on}, cursor #{cursor_flag}, "
                                          "keypad #{keypad_cursor_flag}")

    def start_perch(self, arguments, expected, environment=""):
        """Leaves its pid in the file `pid`."""
        self.type(f"clear; stty -g >before; {environment} "
                  f"sh -c 'echo $$ >pid; exec {self.perch_path} {arguments}'")
        self.wait_for(self.modes, "other screen 1, cursor 0")
        return self.wait_for(self.screen, expected)

    def foreground(self):
        """Which of the shell and its job the terminal belongs to."""
        shell = self.tmux("display", "-p", "#{pane_pid}").strip()
        group = Path(f"/proc/{shell}/stat").read_text().rsplit(")", 1)[1].split()[5]
        return "shell" if group == shell else "job"

    def assert_restored(self):
        # What is typed while perch is still leaving would be read in perch's modes.
        self.wait_for(self.foreground, "shell")
        self.wait_for(self.modes, "other screen 0, cursor 1, keypad 0")
        # An earlier answer may still be on the screen.
        mark = time.monotonic_ns()
        self.type(f"clear; stty -g | cmp - before && echo same-$(({mark}))")
        self.wait_for(self.screen, f"same-{mark}")
