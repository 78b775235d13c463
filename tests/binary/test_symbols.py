"""Names from symbol tables: aliases, stubs, mangling, and the bounds of stripped functions."""

import re

from binary.naming import Naming


def function(name, binding="globl"):
    return f'.{binding} "{name}"\n.type "{name}", STT_FUNC\n.size "{name}", 16\n"{name}":\n'


class Symbols(Naming):
    def assemble(self, groups):
        """A library with 16 bytes of code after each group of labels. Gives their records."""
        code = "".join(f"{group}.fill 16, 1, 0\n" for group in groups)
        (self.folder / "code.s").write_text(f".text\n{function('first')}.fill 16, 1, 0\n{code}")
        self.run_command("gcc", "-shared", "-nostdlib", "code.s", "-o", "lib.so")
        library = self.folder / "lib.so"
        first = self.symbols(library)["first"]
        return self.hits(library, [first + 16 * i + 20 for i in range(len(groups))])

    def test_of_aliases_perfs_choice_is_shown(self):
        records = self.assemble([
            function("is_weak", "weak") + function("local", "local"),
            function("is_local", "local") + function("global"),
            function("__underscored") + function("_less"),
            function("short") + function("much_longer"),
            "".join(function(f"folded_{i}", "local") for i in range(100, 200)),
            "first_label:\nsecond_label:\n",
            "a_label:\n" + function("sized")])
        ours = [name for [name] in self.names(records)]
        self.assertEqual(ours, ["local", "global", "_less", "much_longer", "folded_100",
                                "second_label", "sized"])
        self.assertEqual(ours, self.perf("script", "-F", "ip,sym").stdout.split()[1::2])

    def test_demangling(self):
        # Each further type is a pair of the one before, so the name doubles thirty times.
        pairs = "".join(f"S0_IS{i}_S{i}_E" for i in "123456789ABCDEFGHIJKLMNOPQRSTU")
        bomb = f"_Z1fI1AIiiE{pairs}Evv"
        expected = {
            "_ZN4shop4TillIiE3addEi": "shop::Till<int>::add",
            "_ZN4shop4openEv.cold": "shop::open",
            "_ZN4core3fmt5write17h0123456789abcdefE": "core::fmt::write",
            "_RNvCs1234_4shop4open": "shop::open",
            "_ZN4shop4openEv._omp_fn.1": "shop::open._omp_fn.1",
            "_ZN4shop4openEv.constprop.0._omp_fn.2.cold": "shop::open._omp_fn.2",
            "_Z4openv.omp_outlined": "open.omp_outlined",
            "_Z4openv.resume": "open.resume",
            "_Z4openv.llvm.123": "open",
            "_Z4openv.f20ae4072b1c.cfi": "open",
            f"_ZN4shopI{'i' * 900}{'N1a1bE' * 90}E3addEv":
                f"shop<{'int, ' * 900}{', '.join(['a::b'] * 90)}>::add",
            f"_ZN4shopI{'y' * 900}EltIiEEvv": "shop<...>::operator< <...>",
            f"_Z1fI{'P' * 60000}iEvv": f"_Z1fI{'P' * 60000}iEvv",
            "_D4shop4Till3addMFiZv": "shop.Till.add",
            "_D4shop__T3sumTiZQhFiZi": "shop.sum!(int).sum",
            "camlStdlib__List__map_12": "Stdlib.List.map_12",
            "camlShop.$2b$3e_7": "Shop.+>_7",
            "__shop_MOD_add._omp_fn.0": "shop::add._omp_fn.0",
            "_QMshopFaddPinner": "shop::add::inner",
            "P$SHOP_$$_ADD$LONGINT$$LONGINT": "SHOP.ADD",
            "SHOP$_$TTILL_$__$$_ADD$LONGINT": "SHOP.TTILL.ADD",
            "_i_Till__add_times_": "-[Till add:times:]",
            "_c_Till_Extra_open_late": "+[Till(Extra) open_late]",
            "bpf_object__open": "bpf_object__open",
            "Shop_get_info": "Shop_get_info",
            "caml_call_gc": "caml_call_gc",
            "f": "f",
            "_Zebra": "_Zebra",
            bomb: bomb,
        }
        records = self.assemble([function(name) for name in expected])
        self.assertEqual(self.names(records), [[name] for name in expected.values()])

    def test_names_that_could_be_of_c_need_a_sign_of_their_language(self):
        for expected in (
                {"adainit": "adainit", "shop__till__add__2": "shop.till.add__2", "_ada_go": "go"},
                {"base_GHCziBase_zpzp_info": "GHC.Base.++", "Main_zdwspin_info": "Main.$wspin",
                 "stg_ap_p_info": "stg_ap_p_info"},
                {"__go_init_main": "__go_init_main", "net_1http.get__one": "net/http.get_one"}):
            records = self.assemble([function(name) for name in expected])
            self.assertEqual(self.names(records), [[name] for name in expected.values()])

    def test_labels_neither_steal_nor_lose_samples(self):
        x86 = self.run_command("uname", "-m").stdout.strip() == "x86_64"
        call, jump, work = ("call", "jmp", "cld") if x86 else ("bl", "b", "mov x0, x1")
        many = "".join(f"in_sized_{i}: {work}\n" for i in range(100))
        (self.folder / "code.s").write_text(f"""
            .text
            .type sized, STT_FUNC
            sized: {many} ret
            .size sized, . - sized
            .globl bare
            bare: {call} helper; {jump} slow_path
            .p2align 4
            loop: {work}
            fallen_into: {jump} loop
            slow_path: ret
            helper: {work}
            helper.part: ret
            by_pointer: {work}; ret
            .type typed, STT_FUNC
            typed: at_its_start: ret
            described: .cfi_startproc; {work}
            in_described: ret; .cfi_endproc
            """)
        self.run_command("gcc", "-shared", "-nostdlib", "code.s", "-o", "lib.so")
        library = self.folder / "lib.so"
        symbols = self.symbols(library)
        symbols["helper.part"] = symbols["helper"] + (1 if x86 else 4)
        expected = {"in_sized_99": "sized", "loop": "bare", "fallen_into": "bare",
                    "slow_path": "bare", "helper": "helper", "helper.part": "helper",
                    "by_pointer": "by_pointer", "at_its_start": "typed",
                    "in_described": "described"}
        records = self.hits(library, [symbols[label] for label in expected])
        self.assertEqual(self.names(records), [[name] for name in expected.values()])

    def test_stubs(self):
        for flags in ["-Wl,-z,lazy", "-Wl,-z,now", "-fuse-ld=gold", "-no-pie"]:
            with self.subTest(flags):
                self.assert_stubs_are_named(self.compile("nested_inlines.c", flags))

    def test_stubs_for_branch_tracking(self):
        if self.run_command("uname", "-m").stdout.strip() != "x86_64":
            self.skipTest("only x86-64 has .plt.sec")
        self.assert_stubs_are_named(
            self.compile("nested_inlines.c", "-fcf-protection", "-Wl,-z,ibtplt"))

    def assert_stubs_are_named(self, program):
        listing = self.run_command("objdump", "-d", program).stdout
        stubs = re.findall(r"^(\w+) <(\w+@plt)>:", listing, re.MULTILINE)
        self.assertIn("puts@plt", [name for _, name in stubs])
        records = self.hits(program, [int(vaddr, 16) + 4 for vaddr, _ in stubs])
        self.assertEqual(self.names(records), [[name] for _, name in stubs])

    def test_a_stripped_function_is_one_frame_and_takes_no_neighbours_name(self):
        program = self.compile("nested_inlines.c")
        symbols = self.symbols(program)
        self.stacks(self.hits(program, [symbols["work"], symbols["mark"], symbols["main"]]))
        # frame_dummy has no size, and lies just before work.
        self.run_command("strip", "-K", "main", "-K", "frame_dummy", program)
        leaves = {stack[-1]: count for stack, count in self.folded().items()}
        self.assertEqual(leaves, {f"nested_inlines+{symbols['work']:#x}": 2, "main": 1})
