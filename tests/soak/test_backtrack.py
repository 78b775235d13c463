"""Hundreds of snapshots, over dozens of windows, while processes and binaries come and go."""

from soak import HITS, ROUNDS, SoakCase, usage


class Backtrack(SoakCase):
    def test_nothing_grows_and_no_hit_is_missed(self):
        self.assert_usage_is_flat(self.soak("--backtrack", "0.9", pace=0.1))
        series = self.series()
        self.assertEqual(len(series), ROUNDS)
        # How many rounds fit a window depends on how busy the machine is.
        self.assert_files_are_flat(series, 2)
        self.assertEqual(len({time for path in series for time in self.hit_times(path)}),
                         ROUNDS * HITS)

    def test_the_window_keeps_to_its_size(self):
        self.need_tracepoints()
        recorder = self.launch("-e", "syscalls:sys_enter_getppid", "--backtrack", "1000",
                               "--max-size", "8M", self.subject, "obey")
        sizes = []
        for _ in range(150):
            self.tell(recorder, 5000)
            self.command("ping")
            sizes.append(usage(recorder.pid)["memory"])
        self.finish(recorder)
        self.assertTrue(7 << 20 < (self.folder / "perf.data").stat().st_size < 8.2 * 2**20)
        self.assertLess(sizes[-1], sizes[60] + 8192, sizes)
