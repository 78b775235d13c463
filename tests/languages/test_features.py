"""Managed frames with the recorder's features, in the views, and beside a runtime's own names."""

import os
import re
from collections import Counter

import languages
from cases.runner import select
from languages import installed

PYTHON, JDK, NODE = (installed(prefix)[-1] for prefix in ("python", "jdk", "node"))
CHAINS = {
    PYTHON: (["python3", "chain.py"], "py::outer;.*py::inner;"),
    JDK: (["java", "-Xint", "demo.Chain"], r"demo\.Chain\.outer;.*demo\.Chain\.inner;"),
    NODE: (["node", "chain.js"], "js::outer;.*js::inner;"),
}


class Features(languages.RuntimeCase):
    def each_chain(self):
        for runtime, (command, pattern) in CHAINS.items():
            self.use(runtime)
            yield command, pattern

    def stacks(self, *flags):
        return Counter({";".join(stack) + ";": n for stack, n in self.folded(*flags).items()})

    def expect(self, of, match, *flags, least=50):
        rule = {"of": of, "match": match, "share": 0.9, "min_samples": least}
        self.check({"expect": [rule]}, self.stacks(*flags))

    def lines_of(self, function):
        return Counter((os.path.basename(frame["file"]), frame.get("line"))
                       for sample in self.jsonl() for frame in sample["stack"]
                       if frame.get("function") == function)

    def expect_line(self, function, file, text):
        """Nearly all of the function's frames are on the line that holds the text."""
        source = (self.folder / file).read_text().splitlines()
        lines = self.lines_of(function)
        right = sum(n for (name, line), n in lines.items()
                    if name == file and line and text in source[line - 1])
        self.assertGreater(right, max(0.9 * lines.total(), 50), lines)

    def test_lines_of_python(self):
        for runtime in installed("python"):
            self.use(runtime)
            self.record(["python3", "turns.py", "steady"])
            self.expect_line("py::steady", "turns.py", "spin(20000)")
            self.expect_line("py::spin", "turns.py", "count")

    def test_lines_of_java(self):
        for runtime in installed("jdk"):
            for flag in "-Xint", "-Xmixed":
                self.use(runtime)
                self.record(["java", flag, "demo.Inlined"])
                self.expect_line("demo.Inlined.wrap", "Inlined.java", "return choose(")
                self.expect_line("demo.Inlined.drive", "Inlined.java", "seed = batch(")

    def test_lines_of_javascript(self):
        tiers = [[], ["--no-opt", "--no-sparkplug"], ["--no-opt", "--always-sparkplug"]]
        for runtime in installed("node"):
            without_maglev = ["--no-maglev"] if runtime >= "node22" else []
            for flags in tiers:
                self.use(runtime)
                self.record(["node", *without_maglev, *flags, "inlined.js"])
                self.expect_line("js::wrap", "inlined.js", "return choose(")
                self.expect_line("js::batch", "inlined.js", "seed = wrap(")

    def test_every_file_of_a_series_has_its_names(self):
        for number, (command, pattern) in enumerate(self.each_chain()):
            self.record(command, "--rotate", 0.3, "-o", f"series{number}")
            files = sorted(self.folder.glob(f"series{number}.*"))
            self.assertGreater(len(files), 2)
            self.expect("^chain;", pattern, *(word for file in files[1:] for word in ("-i", file)))

    def test_a_backtrack_has_them(self):
        for command, pattern in self.each_chain():
            self.record(command, "--backtrack", 20)
            self.expect("^chain;", pattern)

    def test_a_container_has_them(self):
        unshare = ["unshare", "--map-root-user", "--pid", "--fork"]
        if self.run_command(*unshare, "true", status=None).returncode != 0:
            self.skipTest("this user may not make namespaces")
        for runtime in installed("python"):
            self.use(runtime)
            self.record([*unshare, "python3", "chain.py"])
            self.expect("^chain;", "py::outer;.*py::inner;")

    def test_waits_have_the_frames_that_began_them(self):
        if os.geteuid() != 0:
            self.skipTest("only root gets the stacks of waits")
        self.use(PYTHON)
        self.record(["python3", "turns.py", "sleepy"], "--off-cpu")
        stacks = self.stacks("--event", "offcpu-time")
        for function in "nap", "doze":
            self.assertGreater(select(stacks, f"py::{function};.*nanosleep").total(), 80)

    def test_top_shows_them(self):
        self.use(PYTHON)
        shown = self.perch("top", "-g", "-d", 0.5, "--", "python3", "turns.py", "steady").stdout
        self.assertIn("py::spin", shown)

    def test_code_that_takes_the_place_of_freed_code_has_its_own_name(self):
        for runtime in installed("python"):
            self.use(runtime)
            self.record(["python3", "turns.py", "fresh"])
            for name, other in ("crc32", "adler32"), ("adler32", "crc32"):
                self.expect(f"^fresh;.*;(zlib_)?{name}", f"py::use_{name}", least=30)
                self.assertFalse(select(self.stacks(), f"py::use_{other}.*;(zlib_)?{name}"))

    def test_a_deep_recursion_with_a_wide_name(self):
        self.use(PYTHON)
        self.record(["python3", "turns.py", "steady", "deep"])
        self.expect("^deep;", "py::deep;(py::größe_测试;){601}py::spin;")

    def test_they_can_be_left_out(self):
        self.use(PYTHON)
        self.record(["python3", "chain.py"], "--no-runtimes")
        self.expect("^chain;", "^(?!.*(py::|unread)).*_PyEval_EvalFrameDefault")

    def test_a_refusal_gives_native_stacks_and_one_note(self):
        self.use(PYTHON)
        self.drop_privileges()
        said = self.record(["python3", "turns.py", "private"]).stderr
        self.assertEqual(len(re.findall("may not be read.*root", said)), 1, said)
        self.expect(".", "^(?!.*(py::spin|unread))")

    def test_views_hide_the_interpreter_unless_asked(self):
        self.use(PYTHON)
        self.record(["python3", "turns.py", "steady"])
        summary = self.perch("report", "--summary").stdout
        self.assertRegex(summary, r"Start with py::spin \(turns\.py:1[45]\)")
        self.assertRegex(self.perch("annotate", "py::spin").stdout, r"\d\d\.\d+.*count -= 1")
        self.expect("^steady;", "Py_RunMain;.*_PyEval_EvalFrameDefault;")
        for flags, shows in ([], "false"), (["--interpreter-frames"], "true"):
            page = self.perch("export", "-f", "html", *flags).stdout
            self.assertIn(f'"shows_interpreter":{shows}', page)

    def test_perf_reads_the_file(self):
        for command, _ in self.each_chain():
            self.record(command)
            text = self.perf("script", "-F", "comm,ip,dso").stdout
            self.assertGreater(len(re.findall(r"\(\[(python|java|javascript)\]\)", text)), 300)

    def test_trampolines_keep_their_names_and_have_callers(self):
        for runtime in {"python3.12", "python3.14"} & set(installed("python")):
            self.use(runtime)
            self.record(["sh", "-c", "echo $$ > pid; exec python3 -X perf chain.py"])
            os.remove(f"/tmp/perf-{(self.folder / 'pid').read_text().strip()}.map")
            self.expect("^chain;", r"^chain;_start;(?!.*py::outer;).*py::outer:.*;py::inner:")

    def test_a_perf_map_keeps_its_names(self):
        self.use(NODE)
        self.record(["sh", "-c", "echo $$ > pid; exec node --perf-basic-prof chain.js"])
        os.remove(f"/tmp/perf-{(self.folder / 'pid').read_text().strip()}.map")
        # The marks before the name tell V8's tier, which depends on timing.
        self.expect("^chain;", r"^chain;_start;(?!.*js::).*;JS:\W*inner \S+/chain\.js:3:15;")
