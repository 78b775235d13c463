"""What a rotating recorder holds on to."""

import os

from capture import RecorderCase


class Rotation(RecorderCase):
    def test_memory_and_descriptors_stay_flat(self):
        self.env["ASAN_OPTIONS"] = "quarantine_size_mb=0"
        # Each round runs a new binary, in many processes. Large stack copies would hide a leak
        # behind the buffers, which keep the size of their largest burst.
        script = ("echo ready; while read n; do cp subject s$n; ./s$n children 100; rm s$n; "
                  "echo done; done")
        recorder = self.launch("-e", "page-faults:u", "-c", "10", "--rotate", "1000", "--keep", "1",
                               "--call-graph", "dwarf,512", "sh", "-c", script)
        sizes = []
        for number in range(16):
            self.tell(recorder, number)
            self.command("snapshot")
            memory = self.run_command("grep", "RssAnon", f"/proc/{recorder.pid}/status").stdout
            maps = self.run_command("cat", f"/proc/{recorder.pid}/maps").stdout
            sizes.append((int(memory.split()[1]), maps.count("(deleted)"),
                          len(os.listdir(f"/proc/{recorder.pid}/fd"))))
        self.finish(recorder)
        early, late = ([min(column) for column in zip(*part)] for part in (sizes[4:8], sizes[12:]))
        self.assertLess(late[0], early[0] + 2048, sizes)
        self.assertLessEqual(late[1], early[1], sizes)
        self.assertLessEqual(late[2], early[2], sizes)
