"""Recordings that a release wrote must open whole in every later one. Never write them again."""

from collections import Counter

from support import TESTS, Case

VERSION_1 = ("--strict", "-i", TESTS / "perfdata" / "fixtures" / "version1.data")


class Version1(Case):
    """fixtures/version1.c, recorded with compression. Only the stored names can name it."""

    def test_header(self):
        info = self.info(*VERSION_1)
        self.assertTrue(info["complete"])
        self.assertEqual(info["events"],
                         [{"name": "cpu-clock:u", "samples": 37, "period": 37037037}])
        self.assertEqual(info["labels"], {"service": "fixture"})
        self.assertIn({"path": "/opt/version1",
                       "build_id": "df4821b6024dc6dd88df8d5f83705ae08e8bd3db"}, info["build_ids"])
        self.assertEqual((info["quality"]["complete"], info["quality"]["unnamed"]), (37, 0))

    def test_stacks_with_inline_frames_and_lines(self):
        stacks = Counter(tuple((frame["function"], frame["line"], frame["inline"])
                               for frame in sample["stack"]
                               if frame.get("file") == "/src/version1.c")
                         for sample in self.jsonl(*VERSION_1))
        leaf = (("spin", 5, True), ("work", 9, False))
        self.assertEqual(stacks, {(*leaf, ("main", 19, False)): 24,
                                  (*leaf, ("detour", 14, False), ("main", 20, False)): 13})

    def test_stacks_reach_their_root(self):
        self.assertEqual({stack[:2] for stack in self.folded(*VERSION_1)}, {("version1", "_start")})

    def test_nothing_is_warned_of(self):
        self.assertEqual(self.perch("script", *VERSION_1).stderr, "")
