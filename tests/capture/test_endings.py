"""A recorder that must end, or begin, where its output has no room."""

import os
import signal
import subprocess
from pathlib import Path

from capture import RecorderCase, wait_until


class Endings(RecorderCase):
    def test_a_signal_ends_a_recorder_whose_pipe_has_stalled(self):
        os.mkfifo(self.folder / "pipe")
        reader = os.open(self.folder / "pipe", os.O_RDONLY | os.O_NONBLOCK)
        self.addCleanup(os.close, reader)
        recorder = self.launch("-o", "pipe", "--no-unwind", self.subject, "twice")
        self.tell(recorder, "")
        recorder.send_signal(signal.SIGTERM)
        self.assertIn("its reader has stalled", self.finish(recorder, status=1))

    def test_a_signal_ends_the_wait_for_a_reader(self):
        os.mkfifo(self.folder / "pipe")
        recorder = self.start(self.perch_path, "record", "-o", "pipe", self.subject, "calls", 1,
                              stderr=subprocess.PIPE, text=True)
        maps = Path(f"/proc/{recorder.pid}/maps")
        wait_until(lambda: "perf_event" in maps.read_text())
        recorder.send_signal(signal.SIGTERM)
        self.assertIn("cannot write pipe", self.finish(recorder, status=1))

    def test_a_series_begins_again_on_a_full_disk(self):
        self.need_namespaces()
        (self.folder / "disk").mkdir()
        script = f"""set -e; mount -t tmpfs -o size=384K none disk; cd disk
            for n in 1 2 3; do head -c 131072 /dev/zero >perf.data.2000010100000000000$n; done
            {self.perch_path} record -e cpu-clock:u --rotate 1000 --keep 3 true; ls"""
        names = self.run_command("unshare", "-m", "sh", "-c", script).stdout.split()
        self.assertEqual([name[-2:] for name in names[:2]], ["02", "03"])
        self.assertEqual(len(names), 3)
