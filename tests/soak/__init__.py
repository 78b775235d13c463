"""What the long recordings share: measuring the recorder after each round."""

import os
import signal
import statistics
import time
from pathlib import Path

from capture import CALL, RecorderCase

ROUNDS, HITS = 300, 20
# Each round runs a new binary in a few processes, and deletes that of the round before.
CHURN = ("echo ready; while read n; do cp subject s$n; ./s$n children 3; "
         f"./s$n calls {HITS - 3}; rm -f s$((n - 1)); echo done; done")


def usage(pid):
    folder = Path(f"/proc/{pid}")
    status = dict(line.split(":") for line in (folder / "status").read_text().splitlines())
    return {
        "memory": int(status["RssAnon"].split()[0]),
        "descriptors": len(os.listdir(folder / "fd")),
        "mappings": len((folder / "maps").read_text().splitlines()),
        "cpu_ns": sum(int(path.read_text().split()[0]) for path in folder.glob("task/*/schedstat")),
        "bytes_read": int((folder / "io").read_text().split()[1]),
    }


class SoakCase(RecorderCase):
    def soak(self, *flags, pace=0):
        """Gives the recorder's usage after each round. CPU time and reading are the round's own."""
        self.need_tracepoints()
        recorder = self.launch("-e", CALL, "-g", *flags, "sh", "-c", CHURN)
        rounds, before = [], usage(recorder.pid)
        for number in range(ROUNDS):
            start = time.monotonic()
            self.tell(recorder, number)
            self.command("snapshot")
            now = usage(recorder.pid)
            rounds.append(now | {key: now[key] - before[key] for key in ("cpu_ns", "bytes_read")})
            before = now
            time.sleep(max(0, start + pace - time.monotonic()))
        recorder.send_signal(signal.SIGTERM)
        self.assertEqual(recorder.wait(timeout=2), 128 + signal.SIGTERM)
        return rounds

    def assert_flat(self, name, values, factor=1.0, slack=0):
        """The last 40 against the 40 from the tenth on. Medians, as a round may meet a burst."""
        early, late = statistics.median(values[9:49]), statistics.median(values[-40:])
        self.assertLessEqual(late, early * factor + slack, f"{name}: {values}")

    def assert_usage_is_flat(self, rounds):
        for key, factor, slack in (("memory", 1, 2048), ("descriptors", 1, 0), ("mappings", 1, 8),
                                   ("cpu_ns", 2, 0)):
            self.assert_flat(key, [figures[key] for figures in rounds], factor, slack)
        # The kernel's symbols and the C library's debug file have megabytes each.
        self.assertLess(statistics.median(figures["bytes_read"] for figures in rounds), 500_000)

    def assert_files_are_flat(self, paths, factor):
        infos = [self.info("-i", path) for path in paths]
        self.assert_flat("size", [path.stat().st_size for path in paths], max(factor, 1.05))
        self.assert_flat("records", [sum(info["records"].values()) for info in infos], factor)
        self.assertEqual({info["complete"] for info in infos}, {True})
        # The kernel and its modules are mapped once in each file.
        self.assertEqual(len({info["records"]["MMAP"] for info in infos}), 1)

    def hit_times(self, path):
        """Checks that the hits of a file, whose binary is long gone, have their names."""
        # The shell makes one such call of its own.
        samples = [sample for sample in self.jsonl("-i", path) if sample["comm"] != "sh"]
        self.assertLessEqual({sample["stack"][1].get("function") for sample in samples}, {"hit"})
        times = [sample["time"] for sample in samples]
        self.assertEqual(len(times), len(set(times)))
        return times
