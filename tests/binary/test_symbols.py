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
            "f": "f",
            "_Zebra": "_Zebra",
            bomb: bomb,
        }
        records = self.assemble([function(name) for name in expected])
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
