"""`perch stacks` beside gdb and py-spy."""

import json
import re
from pathlib import Path

from stacks import StacksCase, threads_of
from support import PROGRAMS

# It prints a line for each frame, so that no text of gdb's has to be understood.
GDB_SCRIPT = """python
for thread in gdb.selected_inferior().threads():
    thread.switch()
    frame = gdb.newest_frame()
    while frame:
        place = frame.find_sal()
        if frame.type() != gdb.TAILCALL_FRAME and place.symtab:
            print("frame", thread.ptid[1], frame.name(), place.symtab.filename, place.line)
        frame = frame.older()
"""


class Peers(StacksCase):
    maxDiff = None

    def test_gdb_sees_the_same_stacks(self):
        (self.folder / "script").write_text(GDB_SCRIPT + "end\n")
        for flag in ("-O2", "-O0"):
            pid = self.hang(self.compile("stuck.c", flag, name="stuck" + flag), "deadlock", 4,
                            "receive", "dive", "vary").pid
            ours = {thread["tid"]: [(Path(frame["file"]).name, frame["line"], frame["function"])
                                    for frame in thread["stack"] if "file" in frame]
                    for thread in threads_of(self.stacks(pid))}
            text = self.run_command("gdb", "-batch", "-nx", "-iex", "set debuginfod enabled off",
                                    "-ex", "set backtrace past-main", "-x", "script",
                                    "-p", pid).stdout
            theirs = {}
            for tid, name, file, line in re.findall(r"^frame (\d+) (\S+) (\S+) (\d+)$", text, re.M):
                theirs.setdefault(int(tid), []).append((Path(file).name, int(line), name))
            self.assertEqual(len(theirs), 10)
            self.assertEqual(self.comparable(ours), self.comparable(theirs))

    @staticmethod
    def comparable(stacks):
        """The C library's functions have several names, and gdb gives some of its calls the line
        of the last statement before them. So of its frames only the number counts."""
        return {tid: [frame if frame[0] == "stuck.c" else "libc" for frame in frames]
                for tid, frames in stacks.items()}

    def python_frames(self, stack):
        return [(re.split("[.:]", frame["function"])[-1], frame["file"], frame["line"])
                for frame in stack if frame.get("file", "").endswith(".py")]

    def test_py_spy_sees_the_same_stacks(self):
        pid = self.hang("/usr/bin/python3", PROGRAMS / "stuck.py").pid
        process = self.stacks(pid)
        ours = {thread["tid"]: self.python_frames(thread["stack"])
                for thread in threads_of(process)}
        dump = json.loads(self.run_command("py-spy", "dump", "--json", "--pid", pid,
                                           env=None).stdout)
        theirs = {thread["os_thread_id"]: [(frame["name"], frame["filename"], frame["line"])
                                           for frame in thread["frames"]] for thread in dump}
        self.assertEqual(len(theirs), 6)
        self.assertEqual(ours, theirs)
        self.assertEqual([len(group["threads"]) for group in process["groups"]], [1, 1, 1, 1, 2])

        self.record("--off-cpu", "-p", pid, "--duration", "0.3")
        recorded = {sample["tid"]: self.python_frames(sample["stack"])
                    for sample in self.jsonl("--event", "offcpu-time")}
        self.assertEqual(recorded, theirs)
