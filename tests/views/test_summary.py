"""The summary: that it fits one screen and blames the right function."""

import fcntl
import os
import pty
import random
import re
import struct
import termios

from support import PROGRAMS, Case


class Summary(Case):
    def summary(self, *flags):
        text = self.perch("report", "--summary", *flags).stdout
        self.assertLessEqual(len(text.splitlines()), 43, text)
        self.assertLessEqual(max(map(len, text.splitlines())), 100, text)
        return text

    def section(self, text, title):
        return next(part for part in text.split("\n\n") if part.startswith(title)).splitlines()[1:]

    def functions(self, text):
        """Self and total by name."""
        rows = (re.match(r" *([\d.]+)% +([\d.]+)%  (.*?)(  |$)", line)
                for line in self.section(text, "Hot functions"))
        return {row[3]: (float(row[1]), float(row[2])) for row in rows if row}

    def on_terminal(self, *flags, columns=120):
        ours, theirs = pty.openpty()
        fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 45, columns, 0, 0))
        process = self.start(self.perch_path, "report", *flags, stdout=theirs)
        os.close(theirs)
        text = b""
        with open(ours, "rb", buffering=0) as terminal:
            try:
                while piece := terminal.read(4096):
                    text += piece
            except OSError:  # how a terminal says that its other end was closed
                pass
        self.assertEqual(process.wait(), 0)
        return text.decode().replace("\r", "")


class Blame(Summary):
    def record(self, *command):
        self.perch("record", "--", *command)
        return self.summary()

    def test_the_demo(self):
        text = self.record(self.compile(PROGRAMS.parent.parent / "examples/word_count.c"))
        self.assertIn("Start with count_by_sorting (word_count.c:23)", text)
        self.assertRegex(self.section(text, "Hot paths")[0], r"main > count_by_sorting > \w*qsort")
        advice = self.section(text, "Next")[0].split("#")[0].split()
        self.assertEqual(advice, ["perch", "annotate", "count_by_sorting"])
        self.assertIn("qsort(words", self.perch(*advice[1:]).stdout)

    def test_a_recursive_caller_of_qsort_as_a_user(self):
        self.drop_privileges()
        text = self.record(self.compile("blame_sort.c"))
        self.assertIn("Start with sort_halves (blame_sort.c:22)", text)
        self.assertRegex(self.section(text, "Hot paths")[0], r"%  main > sort_halves > \w*qsort")
        program, libraries = map(float, re.search(r"100.0% +(\S+)% +(\S+)%", text).groups())
        self.assertGreater(libraries, 5 * program)

    def test_the_standard_library_is_not_the_users_code(self):
        for flags in (["-O2"], ["-O0"], ["-O1", "-g0"]):
            text = self.record(self.compile("blame_stl.cc", *flags, compiler="g++"))
            self.assertIn("Start with index_words", text, flags)
            for line in self.section(text, "Hot paths"):
                self.assertRegex(line, "index_words|rank_words|main", flags)

    def test_a_pool_of_threads_is_one_row(self):
        text = self.record(self.compile("blame_pool.c"))
        self.assertIn("Start with resize_image", text)
        self.assertRegex(text, r"100.0% .* blame_pool, 6[45] threads")
        self.assertGreater(self.functions(text)["resize_image"][0], 60)

    def test_make(self):
        self.compile("blame_sort.c")
        self.compile("phases.c")
        (self.folder / "Makefile").write_text(
            "all: a b c\na b:\n\t./blame_sort\nc:\n\t./phases 100 50\n")
        text = self.record("make", "-j3")
        self.assertIn("Start with sort_halves", text)
        self.assertRegex(text, r"%  blame_sort, 2 processes\n.*%  phases\n")

    def test_inlined_code_stands_under_its_function(self):
        text = self.record(self.compile("phases.c"), 200, 100)
        self.assertRegex(text, r"Start with first_phase \(phases.c:12\).* spin \(phases.c:8\)")
        self.assertRegex(text, r"% +first_phase .*\n +[\d.]+% +spin \(inlined\) +phases.c:8\n")
        self.assertNotIn("spin", self.functions(text))

    def test_overloads_are_two_and_a_cold_piece_is_none_even_without_the_binary(self):
        program = self.compile("overloads.cc", compiler="g++")
        self.perch("record", program)
        program.unlink()
        functions = self.functions(self.summary())
        self.assertEqual(list(functions)[:3], ["area(int)", "draw", "area(double)"])
        mangled = self.perch("report", "--no-demangle", "-g", "none").stdout
        self.assertRegex(mangled, r"(?s)\] _Z4areai\n.*\] _Z4drawi.cold\n")

    def test_without_stacks(self):
        self.perch("record", "--call-graph", "none", self.compile("blame_sort.c"))
        text = self.summary()
        self.assertIn("perch record -g", text)
        self.assertNotRegex(text, "Total|Hot paths")

    def test_waiting_time_has_its_own_column(self):
        self.perch("record", "--off-cpu", "sleep", "0.3")
        self.assertRegex(self.summary("--wall"), r"Waiting  Process\n .* [1-9]\d+\.\d%  sleep")

    def test_a_poor_profile_says_so(self):
        text = self.record(self.compile("phases.c", "-s"), 100, 0)
        self.assertRegex(text, r"phases: .* unnamed: the file is stripped")
        self.assertRegex(text, r"Get symbols first.* phases\+0x")


class Exact(Summary):
    def of_text(self, text):
        (self.folder / "perf.data").write_text(text)
        return self.summary()

    def test_versions_of_a_function_are_one(self):
        names = ["f", "f.cold", "f.part.0", "f.isra.3.cold", "f.constprop.0.isra.0",
                 "f@@GLIBC_2.34", "f@GLIBC_2.2.5", "f.llvm.123", "JS:*g a.js:1:2", "JS:^g a.js:1:2",
                 "LazyCompile:~g a.js:1:2", "JS:+g a.js:1:2", "JS:*g a.js:9:2", "f@plt", "f.part",
                 "f.colder", "main.f", "Function::call", "Function::call", "main.f"]
        text = self.of_text("".join(f"main;{name} 5\n" for name in names))
        self.assertEqual({name: own for name, (own, _) in self.functions(text).items()},
                         {"f": 40, "JS:g a.js:1:2": 20, "JS:g a.js:9:2": 5, "f@plt": 5, "f.part": 5,
                          "f.colder": 5, "main.f": 10, "Function::call": 10})

    def test_recursion_is_folded_and_makes_up_no_call(self):
        text = self.of_text("main;a;a;a;a 50\nmain;b;c;b;c;b;d 20\nmain;b;c;b;d 20\nmain;b;c 10\n")
        self.assertEqual([line.strip() for line in self.section(text, "Hot paths")],
                         ["50.0%  main > a", "40.0%  main > b > c > b > d", "10.0%  main > b > c"])
        self.assertEqual(self.functions(text), {"a": (50, 50), "d": (40, 40), "c": (10, 50)})

    def test_any_stacks_fit_and_their_paths_are_real(self):
        for seed in range(200):
            generator = random.Random(seed)
            stacks = [generator.choices("abcdef", k=generator.randint(1, 25)) for _ in range(8)]
            text = self.of_text("".join(f"{';'.join(stack)} 1\n" for stack in stacks))
            calls = {pair for stack in stacks for pair in zip(stack, stack[1:])}
            for line in self.section(text, "Hot paths"):
                path = re.findall(r"[a-f]", line)
                self.assertLessEqual(set(zip(path, path[1:])), calls, line)
            for name, shares in self.functions(text).items():
                self.assertEqual(shares, (sum(stack[-1] == name for stack in stacks) * 12.5,
                                          sum(name in stack for stack in stacks) * 12.5))

    def test_long_and_hostile_names_fit_and_stay_text(self):
        names = ["\x1b[2J" * 40, "é" * 300, "ns::f<" + "std::pair<a, b>, " * 30 + "c>::operator<<"]
        text = self.of_text("".join(f"{a};{b};{a}{b} 3\n" for a in names for b in names)
                            + f"{names[2]} 50\n")
        self.assertNotIn("\x1b", text)
        self.assertIn("ns::f<>::operator<<", self.functions(text))
        self.env["NO_COLOR"] = "1"
        self.assertLessEqual(max(map(len, self.on_terminal(columns=80).splitlines())), 80)

    def test_only_a_bare_report_on_a_terminal_is_the_summary(self):
        text = self.of_text("main;a 3\nmain;b 1\n")
        self.assertIn("\x1b[1mStart with a", self.on_terminal())
        self.env["NO_COLOR"] = "1"
        self.assertEqual(self.on_terminal(), text)
        self.assertIn("Start with b", self.on_terminal("--focus", "b"))
        for flags in (["--stdio"], ["--children"], ["-s", "sym"], ["--percent-limit", "0"]):
            self.assertIn("# Children", self.on_terminal(*flags))
        self.assertIn("# Children", self.perch("report").stdout)
        self.perch("report", "--summary", "--json", status=2)
