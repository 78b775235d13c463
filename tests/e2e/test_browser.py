"""`report --tui` in a real terminal."""

import os
import re
import signal

from support.terminal import TerminalCase

COLOR = re.compile(r"\033\[(\d+;)*([34][0-8]|9[0-7])[;m]")


def shares(screen, name):
    """The percentages in the first row that ends in this name."""
    row = re.search(rf"^.*% .* {re.escape(name)}$", screen, re.MULTILINE)[0]
    return [float(share) for share in re.findall(r"([\d.]+)%", row)]


class Browser(TerminalCase):
    def setUp(self):
        super().setUp()
        self.open_terminal(80, 24)

    def browse_text(self, text, environment=""):
        (self.folder / "stacks").write_text(text, encoding="utf-8")
        return self.start_perch("report --tui -i - <stacks", "q quit", environment)

    def test_every_page_of_a_recording(self):
        self.perch("record", "-e", "cpu-clock:u", "-e", "page-faults/period=1/u",
                   self.compile("split.c"))
        screen = self.start_perch("report --tui", "q quit")
        self.assertRegex(screen.splitlines()[3], r"% +split +work$")
        self.assertAlmostEqual(shares(screen, "heavy")[0], 50, delta=5)
        self.assertAlmostEqual(shares(self.press("c", "its callees"), "light")[0], 17, delta=5)
        self.press("q I", "(inlined) inlined_leaf")

        self.assertIn("inlined_leaf(ms);", self.press("I Home Enter", "Line  "))
        self.assertRegex(self.press("s", "Address"), r"↑ \S+ +[0-9a-f]+\n")
        self.press("q / h e a v y Enter Enter", "Annotation of heavy")
        self.press("Enter", "Annotation of work")

        self.assertRegex(self.press("2", "▾ heavy"), r"▾ main\n.*▾ heavy\n.* work\n")
        self.assertRegex(self.press("3 Right", "▸ heavy"), r"▾ work\n.*▸ heavy\n")
        self.press("4 / l i g h t Enter", "% match")

        self.press("1 Escape t / h e l p e r Enter Enter", "thread helper")
        screen = self.wait_for(self.screen, "in_thread")
        self.assertGreater(shares(screen, "in_thread")[0], 95)
        self.assertNotIn("heavy", screen)
        self.press("Escape Tab", "page-faults")
        self.press("i", "perf.data\n Host")
        self.tmux("send-keys", "Q")
        self.assert_restored()

    def test_trees_and_flame_graph(self):
        self.browse_text("main;sort;sort;sort;compare 60\nmain;parse.cold 15\nmain;parse 25\n")
        screen = self.press("2", "▾ main")
        self.assertEqual(shares(screen, "parse"), [40, 40])
        self.assertEqual(screen.count("sort"), 1)
        self.assertEqual(self.press("r", "every round").count("sort"), 3)
        self.press("C", "▸ main")
        self.press("e", "compare")
        self.press("4", "▏sort" + " " * 43 + "▏parse\n")
        self.press("Down Down Right", "40.00% in all")
        self.assertNotIn("sort", self.press("+", "▏main\n▏parse\n"))

    def test_a_tree_does_not_credit_one_binary_with_anothers_cost(self):
        programs = [self.compile("indirect.c", name=name) for name in ("one", "two")]
        self.perch("record", "sh", "-c", "{}; {}".format(*programs))
        self.start_perch("report --tui", "q quit")
        self.press("4 / d i s p a t c h Enter", "(several)  dispatch")

    def test_resizing(self):
        self.browse_text("".join(f"main;function_{number} 1\n" for number in range(100)))
        for columns, rows in ((130, 40), (5, 2), (80, 24)):
            self.tmux("resize-window", "-x", columns, "-y", rows)
            if rows > 2:
                self.wait_for(lambda: self.screen().splitlines()[rows - 1], "q quit")
                self.assertEqual(self.screen().count("function_"), rows - 4)
        self.press("End", " main\n")

    def test_colour_and_characters(self):
        text = "main;日本語\033[31m 1\n"
        self.browse_text(text)
        self.press("2", " 日本語\\x1b[31m\n")
        self.assertRegex(self.tmux("capture-pane", "-pe"), COLOR)
        self.tmux("send-keys", "q")
        self.assert_restored()
        self.browse_text(text, "NO_COLOR=1 LANG=C")
        self.assertTrue(self.press("2", "- main").isascii())
        self.assertNotRegex(self.tmux("capture-pane", "-pe"), COLOR)
        self.assertIn("\033[7m", self.tmux("capture-pane", "-pe"))

    def test_every_way_out_restores_the_terminal(self):
        for number in (signal.SIGTERM, signal.SIGHUP, signal.SIGABRT, signal.SIGUSR1,
                       signal.SIGPIPE):
            self.browse_text("main 1\n")
            os.kill(int((self.folder / "pid").read_text()), number)
            self.assert_restored()
        for key in ("C-c", "C-z"):
            self.browse_text("main 1\n")
            self.tmux("send-keys", key)
            self.assert_restored()
        self.type("fg")
        self.wait_for(self.modes, "other screen 1, cursor 0")
        self.press("4", "▏all")
        self.tmux("send-keys", "q")
        self.assert_restored()

    def test_where_it_cannot_start(self):
        (self.folder / "stacks").write_text("main;work 1\n")
        self.assertEqual(self.perch("report", "--tui", "stacks").stdout,
                         self.perch("report", "stacks").stdout)
        self.perch("report", "--tui", "--json", "stacks", status=2)
        for words, message in (("TERM=dumb {} stacks", "needs TERM"), ("{} absent", "absent")):
            command = words.format(f"{self.perch_path} report --tui")
            self.type(f"clear; stty -g >before; {command}; echo status $?")
            self.assertRegex(self.wait_for(self.screen, "status 1"), f"perch: .*{message}")
            self.assert_restored()
