"""Hundreds of rotations while processes and binaries come and go."""

from soak import HITS, ROUNDS, SoakCase


class Rotation(SoakCase):
    def test_nothing_grows_and_each_hit_is_in_one_file(self):
        self.assert_usage_is_flat(self.soak("--rotate", "1000"))
        series = self.series()
        self.assertEqual(len(series), ROUNDS + 1)
        self.assert_files_are_flat(series[:-1], 1)
        times = [time for path in series for time in self.hit_times(path)]
        self.assertEqual((len(times), len(set(times))), (ROUNDS * HITS, ROUNDS * HITS))
        self.assertEqual(self.perf_samples(series[-2]), HITS)
