"""Public recordings against what is known of them. PERCH_CORPUS names their folder."""

import json
import os
import re
import subprocess
from collections import Counter
from pathlib import Path

from support import Case

CORPUS = Path(os.environ["PERCH_CORPUS"])
FACTS = json.loads((CORPUS / "facts.json").read_text())
KERNEL_RECORDS = """MMAP LOST COMM EXIT THROTTLE UNTHROTTLE FORK READ SAMPLE MMAP2 AUX ITRACE_START
    LOST_SAMPLES SWITCH SWITCH_CPU_WIDE NAMESPACES KSYMBOL BPF_EVENT CGROUP TEXT_POKE
    AUX_OUTPUT_HW_ID CALLCHAIN_DEFERRED""".split()


class Facts(Case):
    def setUp(self):
        super().setUp()
        (self.folder / "empty").mkdir()
        self.nothing_at_hand = ("--symfs", self.folder / "empty")

    def describe(self, path):
        return self.info("-i", path, "--strict", *self.nothing_at_hand)

    def check_facts(self, info, facts):
        self.assertTrue(info["complete"])
        for key in ("arch", "pipe", "big_endian", "samples"):
            self.assertEqual(info[key], facts[key], key)
        records = {str(number): info["records"][name]
                   for number, name in enumerate(KERNEL_RECORDS, 1) if name in info["records"]}
        self.assertEqual(records, facts["records"])
        self.assertEqual(len(info["build_ids"]), facts["build_ids"])
        self.assertEqual(info["branch_entries"], facts["branch_entries"] or 0)
        if facts["events"]:
            self.assertEqual([event["name"] for event in info["events"]], facts["events"])
        if facts["period_sum"] is not None:
            self.assertEqual(sum(event["period"] for event in info["events"]), facts["period_sum"])
        if "hiperf-stack-table" in facts["traits"]:
            # The facts count the chains as stored, which is empty.
            self.assertGreater(info["chain_entries"], 2 * info["samples"])
        else:
            self.assertEqual(info["chain_entries"], facts["callchain_entries"] or 0)

    def test_counts(self):
        for name, facts in FACTS.items():
            with self.subTest(name):
                self.check_facts(self.describe(CORPUS / name), facts)

    def test_standard_input(self):
        for name, facts in FACTS.items():
            if not {"pipe", "gzip", "zstd", "big-endian"} & set(facts["traits"]):
                continue
            with self.subTest(name):
                feeder = self.start("cat", CORPUS / name, stdout=subprocess.PIPE)
                result = self.perch("info", "--json", "-i", "-", "--strict", *self.nothing_at_hand,
                                    stdin=feeder.stdout)
                self.check_facts(json.loads(result.stdout), facts)

    def test_build_ids(self):
        lists = sorted(CORPUS.glob("*/*.buildids"))
        self.assertTrue(lists)
        for path in lists:
            with self.subTest(path.name):
                lines = path.read_text().splitlines()
                expected = {tuple(line.split(" ", 1)) for line in lines if line[0] != " "}
                found = {(entry["build_id"].ljust(40, "0"), entry["path"])
                         for entry in self.describe(path.with_suffix(""))["build_ids"]}
                self.assertEqual(found, {(id.ljust(40, "0"), file) for id, file in expected})

    def leaves(self, name, *flags):
        """The weight of each sampled function, or else binary, with no binaries at hand."""
        text = self.perch("export", "-f", "folded", "-i", CORPUS / name, *self.nothing_at_hand,
                          *flags).stdout
        weights = Counter()
        for line in text.splitlines():
            stack, weight = line.rsplit(" ", 1)
            weights[stack.split(";")[-1].split("+0x")[0]] += int(weight)
        return weights

    def test_hiperf_report(self):
        expected = Counter()
        report = (CORPUS / "hiperf/report_test_i.txt").read_text()
        for count, function in re.findall(r"^ *[\d.]+% +(\d+) \S+ \d+ \d+ \S+ +(.*?) *$", report,
                                          re.MULTILINE):
            expected[re.sub(r"^/.*/|\(.*|\+0x.*", "", function)] += int(count)
        self.assertEqual(sum(expected.values()), FACTS["hiperf/report_test.data"]["period_sum"])
        self.assertEqual(self.leaves("hiperf/report_test.data"), expected)

    def test_hiperf_shares(self):
        """Each of hiperf's reports, by the flags that ask perch for the same."""
        every_key = ["--sort", "comm,pid,tid,dso,sym"]
        reports = {
            "i": every_key, "symbol": every_key, "callstack": every_key,
            "diff": ["--sort", "comm,dso,sym"],
            "sort1": ["--sort", "pid,tid"],
            "sort2": ["--sort", "sym"],
            "dsos": [*every_key, "--dsos", "[kernel.kallsyms]"],
            "funcs": [*every_key, "--symbols", "finish_task_switch"],
            "tids": [*every_key, "--tid", "1205"],
            "limit": [*every_key, "--percent-limit", "5"],
            "limit1": [*every_key, "--percent-limit", "1"],
        }
        command = ["report", "-i", CORPUS / "hiperf/report_test.data", *self.nothing_at_hand]
        shares = re.compile(r"^ *([\d.]+)%", re.MULTILINE).findall
        for name, flags in reports.items():
            expected = shares((CORPUS / f"hiperf/report_test_{name}.txt").read_text())
            self.assertTrue(expected)
            self.assertEqual(shares(self.perch(*command, *flags).stdout), expected, name)

    def test_simpleperf_symbols(self):
        leaves = self.leaves("simpleperf/runtest_two_functions_arm64_perf.data")
        self.assertEqual({name for name, _ in leaves.most_common(2)}, {"Function1", "Function2"})

    def test_simpleperf_symbols_are_placed(self):
        """Old files say where symbols lie only by their mappings, and JIT symbols go by ip."""
        for name, binary in (("perf_with_symbols_for_nonzero_minvaddr_dso.data", "libc.so"),
                             ("perf_with_kernel_symbols_available_true.data", "libbinder.so"),
                             ("perf_with_jit_symbol.data", "perf.data_jit_app_cache:15480-17544")):
            with self.subTest(name):
                info = self.describe(CORPUS / "simpleperf" / name)
                self.assertIn(binary, [Path(file["path"]).name for file in info["mapped_files"]])
                self.assertNotIn(binary, [entry["name"] for entry in info["quality"]["binaries"]
                                          if entry["unnamed"]])
