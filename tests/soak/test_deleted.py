"""A user cannot open a deleted library again, so its names last only if the recorder holds on."""

import os
import time

from capture import RecorderCase
from support import share

# Long enough for a backtrack to change its pipeline several times.
SECONDS = float(os.environ.get("PERCH_SOAK_SECONDS", 9))


class DeletedLibrary(RecorderCase):
    def start_and_delete(self, *flags):
        library = self.compile("with_library.c", "-DLIBRARY", "-shared", "-fPIC", name="libwork.so")
        program = self.compile("with_library.c", library)
        self.drop_privileges()
        recorder = self.launch("-F", "4000", *flags, program)
        self.tell(recorder, 0)
        self.command("snapshot")
        library.unlink()
        return recorder

    def assert_named(self, path):
        self.assertGreater(share(self.folded("-i", path), "main", "work_in_library"), 0.5, path)

    def test_rotation(self):
        recorder = self.start_and_delete("--rotate", "1000")
        for number in range(200):
            self.tell(recorder, number)
            self.command("snapshot")
        self.finish(recorder)
        self.assertEqual(len(self.series()), 202)
        for path in self.series()[1:-1]:
            self.assert_named(path)

    def test_backtrack(self):
        recorder = self.start_and_delete("--backtrack", "2")
        time.sleep(SECONDS)
        for number in range(10):
            self.tell(recorder, number)
        self.finish(recorder)
        self.assert_named("perf.data")
