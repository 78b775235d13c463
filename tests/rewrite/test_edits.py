"""rewrite on made-up recordings, whose every value is known."""

import json
import os
import struct
from pathlib import Path

from rewrite import made
from support import Case

ID_A, ID_B, ID_C = b"\xaa" * 20, b"\xbb" * 16, b"\xcc" * 20


class Made(Case):
    def rewrite(self, data, *flags, **options):
        (self.folder / "in.data").write_bytes(data)
        return self.perch("rewrite", "-i", "in.data", "-o", "perf.data", *flags, **options)

    def records(self, types, *flags):
        text = self.perch("dump", "--json", "--type", types, *flags).stdout
        return [json.loads(line) for line in text.splitlines()]

    def values(self, types, key):
        return [record[key] for record in self.records(types)]

    def assert_perf_counts(self, samples):
        stats = self.perf("report", "-i", "perf.data", "--stats").stdout
        self.assertRegex(stats, f"SAMPLE events: +{samples} ")

    def build_ids(self):
        lines = self.perf("buildid-list", "-i", "perf.data").stdout.splitlines()
        return {path: value for value, path in map(str.split, lines)}


class Converting(Made):
    DATA = made.recording(made.sample(7, 30, 0x1000), made.sample(8, 10, 0x1000),
                          made.sample(7, 20, 0x1000))

    def test_the_order_is_kept_unless_asked(self):
        self.rewrite(self.DATA)
        self.assertEqual(self.values("SAMPLE", "time"), [30, 10, 20])
        self.assertEqual((self.folder / "perf.data").stat().st_mode & 0o777, 0o600)
        self.rewrite(self.DATA, "--order")
        self.assertEqual(self.values("SAMPLE", "time"), [10, 20, 30])

    def test_filters_drop_samples(self):
        self.rewrite(self.DATA, "--pid", "7")
        self.assertEqual(self.values("SAMPLE", "time"), [20, 30])

    def test_perf_reads_every_form(self):
        for flags in ([], ["--pipe"], ["-z"], ["-z9", "--pipe"], ["--endian", "big"]):
            with self.subTest(flags):
                self.rewrite(self.DATA, *flags)
                threads = self.perf("script", "-i", "perf.data", "-F", "tid").stdout
                self.assertEqual(threads.split(), ["8", "7", "7"])
                start = (self.folder / "perf.data").read_bytes()[:16]
                self.assertEqual(start.startswith(b"2ELIFREP"), "big" in flags)
                self.assertEqual(16 in start, "--pipe" in flags)

    def test_compression_leaves_no_chunk_open(self):
        self.rewrite(self.DATA, "-z", "--pipe")
        data, at, frame = (self.folder / "perf.data").read_bytes(), 16, b""
        while at < len(data):
            kind, _, size = struct.unpack_from("=IHH", data, at)
            frame += data[at + 8:at + size] if kind == made.COMPRESSED else b""
            at += size
        plain = self.run_command("zstd", "-dc", input=frame, text=False).stdout
        self.assertTrue(self.DATA.endswith(plain) and plain)

    def test_pipes_in_and_out(self):
        result = self.perch("rewrite", "-i", "-", "-o", "-", input=self.DATA, text=False)
        (self.folder / "perf.data").write_bytes(result.stdout)
        self.assertEqual(self.values("SAMPLE", "time"), [10, 20, 30])

    def test_unknown_types_pass_through_with_a_warning(self):
        unknown = made.record(200, b"12345678"), made.record(40, b"abcdefgh" + made.trailer(7, 5))
        for flags in ([], ["--order"]):
            result = self.rewrite(self.DATA + b"".join(unknown), *flags)
            self.assertIn("kept 2 records", result.stderr)
            for record in unknown:
                self.assertIn(record, (self.folder / "perf.data").read_bytes())

    def test_newer_types_are_kept_where_perf_passes_over_them(self):
        metadata = made.record(84, b"program".ljust(520, b"\0"))
        self.assertIn("kept 1 records", self.rewrite(self.DATA + metadata).stderr)
        for order in ("big", "little"):
            self.perch("rewrite", "-o", "perf.data", "--endian", order)
            self.assertEqual(self.values("BPF_METADATA", "program"), ["program"])
            self.assert_perf_counts(3)

    def test_perf_reads_a_tracepoint_that_came_without_its_format(self):
        self.rewrite(made.recording(made.sample(7, 1, 0x1000), kind=made.TRACEPOINT))
        self.assert_perf_counts(1)

    def test_deferred_chains_are_joined(self):
        ip = 0xffffffff81000000
        self.rewrite(made.recording(
            made.sample(7, 1, ip, [made.IN_KERNEL, ip, made.USER_DEFERRED, 99]),
            made.deferred(7, 2, 99, [0x1000, 0x2000]), flags=made.DEFER_CALLCHAIN))
        self.assertEqual(self.values("SAMPLE,CALLCHAIN_DEFERRED", "chain"),
                         [[hex(n) for n in (made.IN_KERNEL, ip, made.IN_USER, 0x1000, 0x2000)]])
        self.assert_perf_counts(1)

    def test_the_input_may_be_the_output(self):
        (self.folder / "perf.data").write_bytes(self.DATA)
        (self.folder / "link").symlink_to("perf.data")
        self.perch("rewrite", "-o", "link", "--order")
        self.perch("rewrite", "-o", "perf.data")
        self.assertEqual(self.values("SAMPLE", "time"), [10, 20, 30])
        self.assertTrue((self.folder / "link").is_symlink())

    def test_a_failure_harms_nothing(self):
        (self.folder / "perf.data").write_bytes(b"earlier")
        self.rewrite(self.DATA[:-4], "--strict", status=1)
        self.assertEqual((self.folder / "perf.data").read_bytes(), b"earlier")
        self.assertEqual(sorted(path.name for path in self.folder.iterdir()),
                         ["in.data", "perf.data"])
        self.assertIn("offset", self.rewrite(self.DATA[:-4]).stderr)
        self.assertEqual(self.values("SAMPLE", "time"), [30, 10])

    def test_wrong_calls_name_the_cause(self):
        for flags, cause in ((["--rename", "a"], "OLD=NEW"), (["--build-id", "a=xyz"], "xyz"),
                             (["-z99"], "level"), (["--endian", "middle"], "middle")):
            self.assertIn(cause, self.rewrite(self.DATA, *flags, status=2).stderr)


class BuildIds(Made):
    DATA = made.recording(
        made.mmap(7, 0x1000, 0x1000, 0, "/a"), made.mmap(7, 0x2000, 0x1000, 0, "/b"),
        made.mmap_with_id(7, 0x3000, "/c", ID_C), made.mmap(7, 0x4000, 0x1000, 0, "/d"),
        made.build_id("/a", ID_A), made.build_id("/b", ID_B), made.sample(7, 1, 0x1000))

    def test_files_are_renamed_by_name_and_by_id(self):
        for flags in ([], ["--order"]):
            self.rewrite(self.DATA, "--rename", "/a=/a/much/longer/name", *flags,
                         "--localize", f"{ID_B.hex()}00000000=/B", "--localize", f"{ID_C.hex()}=/C")
            self.assertEqual(self.values("MMAP,MMAP2", "path"),
                             ["/a/much/longer/name", "/B", "/C", "/d"])
            self.assertEqual(self.build_ids(),
                             {"/a/much/longer/name": ID_A.hex(), "/B": ID_B.hex()})

    def test_two_files_swap_names(self):
        self.rewrite(self.DATA)
        self.perch("rewrite", "-o", "perf.data", "--rename", "/a=/b", "--rename", "/b=/a")
        self.assertEqual(self.values("MMAP", "path"), ["/b", "/a", "/d"])
        self.assertEqual(self.build_ids(), {"/b": ID_A.hex(), "/a": ID_B.hex()})

    def test_ids_are_injected(self):
        self.rewrite(self.DATA, "--build-id", "/a=" + "11" * 20, "--build-id", "/c=" + "22" * 20,
                     "--build-id", "/d=" + "33" * 20, "--localize", "33" * 20 + "=/D")
        self.assertEqual(self.build_ids(),
                         {"/a": "11" * 20, "/b": ID_B.hex(), "/c": "22" * 20, "/D": "33" * 20})
        self.assertEqual(self.values("MMAP2", "build_id"), ["22" * 20])
        self.assertEqual(self.values("MMAP", "path"), ["/a", "/b", "/D"])

    def test_ids_are_padded_and_trimmed(self):
        self.rewrite(self.DATA, "--pad-build-ids")
        self.assertEqual(self.build_ids()["/b"], ID_B.hex() + "00000000")
        self.perch("rewrite", "-o", "perf.data", "--trim-build-ids")
        self.assertEqual(self.build_ids()["/b"], ID_B.hex())

    def test_a_rule_that_meets_no_file_is_named(self):
        warnings = self.rewrite(self.DATA, "--rename", "/e=/f", "--localize", "1234=/g").stderr
        self.assertIn("no file /e", warnings)
        self.assertIn("build id 1234", warnings)


class Anonymizing(Made):
    def test_the_kernel_starts_at_its_text(self):
        self.rewrite(made.recording(
            made.mmap(-1, 0x15600000, 0xffffffffaa9fffff, 0xffffffff96600198,
                      "[kernel.kallsyms]_stext"),
            made.sample(7, 1, 0xffffffff96613abf)), "--anonymize")
        [kernel] = self.records("MMAP")
        self.assertEqual((kernel["start"], kernel["length"], kernel["file_offset"]),
                         ("0x198", "0x299ffe67", "0x0"))
        self.assertEqual(self.values("SAMPLE", "ip"), ["0x13abf"])

    def test_offsets_are_kept_and_addresses_are_not(self):
        base, heap, stray = 0x7f1234560000, 0x55aabbcc0000, 0x7ffeddcc0123
        result = self.rewrite(made.recording(
            made.text_feature(3, "secret-host"),
            made.mmap(7, base, 0x3000, 0x5000, "/old"), made.mmap(7, heap, 0x1000, heap, "//anon"),
            made.fork(7, 8, 1),
            made.mmap(7, base + 0x2000, 0x2000, 0, "/new", time=2),
            made.sample(7, 3, base + 0x2010, [made.IN_USER, base + 0x2010, base + 8, stray]),
            made.sample(8, 4, base + 0x2010, [made.IN_USER, base + 0x2010, heap + 4]),
            made.auxtrace(0, struct.pack("<Q", base))), "--anonymize")
        self.assertEqual([(mmap["start"], mmap["file_offset"]) for mmap in self.records("MMAP")],
                         [("0x100000000", "0x5000"), ("0x100003000", "0x0"),
                          ("0x100004000", "0x0")])
        self.assertEqual([chain[1:] for chain in self.values("SAMPLE", "chain")],
                         [["0x100004010", "0x100000008", "0x8000000000001123"],
                          ["0x100002010", "0x100003004"]])
        self.assertIn("left out 1 records", result.stderr)
        output = (self.folder / "perf.data").read_bytes()
        self.assertNotIn(b"secret-host", output)
        for address in (base, heap, stray):
            self.assertNotIn(struct.pack("<Q", address)[2:6], output)

    def test_stored_names_of_generated_code_move_with_it(self):
        pid, code = os.getpid(), 0x7f1234560000
        names = Path(f"/tmp/perf-{pid}.map")
        self.addCleanup(names.unlink, missing_ok=True)
        names.write_text(f"{code + 0x100:x} 40 compiled\n")
        self.rewrite(made.recording(
            made.mmap(pid, code, 0x1000, code, "//anon"), made.sample(pid, 1, code + 0x110),
            made.mmap(pid, code, 0x2000, code, "//anon", time=2),
            made.sample(pid, 3, code + 0x110)),
            "--embed-symbols")
        names.unlink()
        self.perch("rewrite", "-o", "perf.data", "--anonymize")
        self.assertEqual(self.values("SAMPLE", "ip"), ["0x100000110", "0x100001110"])
        self.assertEqual([(stack[-1], count) for stack, count in self.folded().items()],
                         [("compiled", 2)])
