"""Names in the kernel, its modules and BPF programs."""

import itertools

from binary.naming import CHAIN, Naming, ksymbol, mapping, sample

TEXT, MODULE, BPF = 0xFFFFFFFF9A000000, 0xFFFFFFFFC0A00000, 0xFFFFFFFFC0F00000
BUILD_ID = "12" * 20

# From another boot than the recordings', so everything lies elsewhere.
KALLSYMS = """\
0000000000000000 A fixed_percpu_data
ffffffff81000000 T _text
ffffffff81000100 t __do_sys_getpid
ffffffff81000100 T __x64_sys_getpid
ffffffff81000200 T schedule
ffffffff81000300 T _etext
ffffffffc0100080 t snd_stop\t[snd_hda]
ffffffffc0100010 t snd_start\t[snd_hda]
ffffffffc0200000 d snd_cards\t[snd_hda]
"""


def kernel(build_id=BUILD_ID):
    return mapping("[kernel.kallsyms]_text", TEXT, 1 << 24, TEXT, build_id, pid=-1)


class Kernel(Naming):
    def setUp(self):
        super().setUp()
        self.kallsyms = self.folder / "kallsyms"
        self.kallsyms.write_text(KALLSYMS)

    def test_kallsyms_of_another_boot(self):
        records = [kernel(), mapping("/lib/modules/6.1/snd-hda.ko.xz", MODULE, 4096, pid=-1),
                   *map(sample, [TEXT + 0x110, TEXT + 0x2FF, TEXT + 0x90000, MODULE + 0x7F,
                                 MODULE + 0x80])]
        for ending in ["\n", "\r\n"]:
            self.kallsyms.write_text(KALLSYMS.replace("\n", ending))
            self.assertEqual(self.names(records, "--kallsyms", self.kallsyms),
                             [["__x64_sys_getpid"], ["schedule"], [], ["snd_start"], ["snd_stop"]])

    def test_kallsyms_in_utf16_is_called_so(self):
        self.kallsyms.write_text(KALLSYMS, encoding="utf-16")
        self.assertEqual(self.names([kernel(), sample(TEXT + 0x110)], "--kallsyms", self.kallsyms),
                         [[]])
        self.assert_one_warning(self.kallsyms.name, "UTF-16")

    def test_modules_whose_ranges_overlap(self):
        self.kallsyms.write_text(KALLSYMS + "ffffffffc0300000 t fat_read\t[fat]\n"
                                 "ffffffffc0400000 t tun_open\t[tun]\n")
        modules = [mapping(name, MODULE + 0x2000 * i, 0x9000, pid=-1)
                   for i, name in enumerate(["[snd_hda]", "[fat]", "[tun]"])]
        samples = [sample(MODULE + 0x2000 * i + 0x10) for i in range(3)]
        for order in itertools.permutations(modules):
            self.assertEqual(self.names([kernel(), *order, *samples], "--kallsyms", self.kallsyms),
                             [["snd_start"], ["fat_read"], ["tun_open"]])

    def test_perfs_copy_of_kallsyms(self):
        cached = self.folder / ".debug/.build-id" / BUILD_ID[:2] / BUILD_ID[2:]
        cached.mkdir(parents=True)
        self.kallsyms.rename(cached / "kallsyms")
        self.assertEqual(self.names([kernel(), sample(TEXT + 0x200)]), [["schedule"]])

    def test_the_running_kernel_does_not_name_another(self):
        self.assertEqual(self.names([kernel(), sample(TEXT + 0x200)]), [[]])

    def test_missing_kallsyms(self):
        self.assertEqual(self.names([kernel(), sample(TEXT)], "--kallsyms", "absent"), [[]])
        self.assert_one_warning("absent", "No such file")

    def test_bpf_program(self):
        records = [kernel(), ksymbol("bpf_prog_filter", BPF, 64), sample(BPF + 63),
                   sample(BPF + 64)]
        self.assertEqual(self.names(records), [["bpf_prog_filter"], []])

    def test_vmlinux(self):
        vmlinux = self.compile("nested_inlines.c", "-Wl,--defsym=_text=_init")
        symbols = self.symbols(vmlinux)
        hit = sample(TEXT + symbols["mark"] - symbols["_text"])
        self.assertEqual(self.names([kernel(self.build_id(vmlinux)), hit], "--vmlinux", vmlinux),
                         [CHAIN])
        self.assertEqual(self.names([kernel(), hit], "--vmlinux", vmlinux), [[]])
        self.assert_one_warning(vmlinux, "not the build")

    def test_module_file(self):
        module = self.compile("nested_inlines.c", "-c", name="shop.ko")
        records = [kernel(), mapping(module, MODULE, 1 << 20, pid=-1),
                   sample(MODULE + self.symbols(module)["mark"])]
        self.assertEqual(self.names(records), [["work"]])


class Advice(Naming):
    def test_a_gap_in_the_right_list_is_not_blamed_on_the_kernel(self):
        start = 0xFFFFFFFF81000000
        (self.folder / "kallsyms").write_text(f"{start:x} T _text\n")
        self.names([mapping("[kernel.kallsyms]_text", start, 1 << 24, start, pid=-1)]
                   + [sample(start + (1 << 20))] * 100)
        for flags, advice in ((["--kallsyms", "kallsyms"], "has no symbol there"),
                              ([], "not the recorded kernel")):
            result = self.perch("report", *flags)
            self.assertIn(advice, " ".join((result.stdout + result.stderr).split()))
