"""After rewrite, the corpus's own walker finds the same facts, and perf the same samples."""

import json
import os
import re
import sys
from pathlib import Path

from support import Case

CORPUS = Path(os.environ["PERCH_CORPUS"])
FACTS = json.loads((CORPUS / "facts.json").read_text())
COUNTS = ("samples", "period_sum", "records", "callchain_entries", "branch_entries")


class Rewritten(Case):
    def walk(self):
        result = self.run_command(sys.executable, CORPUS / "walk.py", "perf.data")
        return json.loads(result.stdout)["perf.data"]

    def perf_samples(self):
        stats = self.perf("report", "-i", "perf.data", "--stats", errors="replace").stdout
        found = re.search(r"^ +SAMPLE events: +(\d+)", stats, re.MULTILINE)
        return int(found[1]) if found else 0

    def dump(self, path, *flags):
        return self.perch("dump", "--json", "-i", path, *flags).stdout

    def kernel_records(self, path):
        """Their fields, without their place. A stack dump has other bytes in each byte order."""
        text = self.dump(path, "--type", ",".join(map(str, range(1, 23))))
        return re.sub(r'"offset":\d+,"size":\d+,|"stack":"\w*",', "", text)

    def check_each(self, check, *flags):
        for name, facts in FACTS.items():
            with self.subTest(name):
                self.perch("rewrite", "-i", CORPUS / name, "-o", "perf.data", *flags)
                check(name, facts)

    def same_counts(self, name, facts):
        found = self.walk()
        expected = {key: facts[key] for key in COUNTS}
        if "hiperf-stack-table" in facts["traits"]:
            # The walker does not follow stack ids, and rewrite puts their chains back.
            samples = map(json.loads, self.dump(CORPUS / name, "--type", "SAMPLE").splitlines())
            expected["callchain_entries"] = sum(len(sample["chain"]) for sample in samples)
            self.assertGreater(expected["callchain_entries"], facts["callchain_entries"])
        self.assertEqual({key: found[key] for key in COUNTS}, expected)
        return found

    def same_facts(self, name, facts):
        found = self.same_counts(name, facts)
        self.assertEqual((found["pipe"], found["big_endian"]), (False, sys.byteorder == "big"))
        for key in ("arch", "events", "build_ids"):
            self.assertEqual(found[key], facts[key], key)
        self.assertEqual(self.perf_samples(), facts["samples"])

    def test_plain(self):
        self.check_each(self.same_facts)

    def test_every_field_survives_a_compressed_big_endian_pipe(self):
        def check(name, facts):
            self.same_counts(name, facts)
            self.perch("rewrite", "-o", "perf.data", "--endian", "little")
            self.assertTrue(self.kernel_records("perf.data") == self.kernel_records(CORPUS / name))
        self.check_each(check, "--pipe", "-z", "--endian", "big")

    def test_everything_at_once(self):
        def check(name, facts):
            self.assertEqual(self.perf_samples(), facts["samples"])
            samples = self.dump("perf.data", "--type", "SAMPLE")
            times = [int(time) for time in re.findall(r'"time":(\d+)', samples)]
            self.assertTrue(times == sorted(times))
        self.check_each(check, "--unwind", "--embed-symbols", "--anonymize", "--symfs", self.folder)

    def functions(self, path):
        text = self.perch("export", "-f", "jsonl", "-i", path, "--symfs", self.folder).stdout
        return re.findall(r'"function":"[^"]*"', text)

    def test_anonymizing_keeps_the_names(self):
        def check(name, facts):
            if facts["samples"]:
                self.assertTrue(self.functions("perf.data") == self.functions(CORPUS / name))
        self.check_each(check, "--unwind", "--embed-symbols", "--anonymize", "--symfs", self.folder)
