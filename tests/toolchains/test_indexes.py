""".gdb_index and .debug_names spare work, and never change a name."""

import re

from binary.naming import Naming
from support import PROGRAMS

NAMES = ["-gdwarf-5", "-gpubnames"]


class Indexes(Naming):
    def section(self, program, name):
        """Its address, offset and size."""
        listing = self.run_command("readelf", "-SW", program).stdout
        found = re.search(rf" {re.escape(name)} +\w+ +(\w+) (\w+) (\w+)", listing)
        return [int(number, 16) for number in found.groups()]

    def remove(self, program, name):
        self.section(program, name)
        self.run_command("objcopy", "--remove-section", name, program)

    def overwrite(self, program, name, offset, content):
        with program.open("r+b") as file:
            file.seek(self.section(program, name)[1] + offset)
            file.write(content)

    def spoil_last(self, program, tag):
        """Gives the last entry with this tag an abbreviation that does not exist."""
        listing = self.run_command("llvm-dwarfdump", "--debug-info", program).stdout
        offset = int(re.findall(rf"0x(\w+): +{tag}\n", listing)[-1], 16)
        self.overwrite(program, ".debug_info", offset, b"\x7f")

    def build(self, source, *flags, compiler="clang"):
        """With a second unit, which comes last."""
        (self.folder / "other.c").write_text("int other(int n) { return n * n; }")
        self.run_command("clang", "-g", "-c", "other.c", *(NAMES if NAMES[1] in flags else []))
        self.run_command(compiler, "-O2", "-g", PROGRAMS / source, "other.o", *flags, "-o", "both")
        return self.folder / "both"

    def all_code(self, program):
        start, _, size = self.section(program, ".text")
        return self.hits(program, range(start, start + size, size // 2000))

    def assert_same_without(self, program, name):
        records = self.all_code(program)
        found = [self.stacks(records, "--jobs", jobs) for jobs in ("1", "8")]
        self.assertEqual(self.warnings, [])
        self.remove(program, name)
        expected = self.stacks(records)
        self.assertGreater(sum(len(stack) > 1 for stack in expected), 300)
        for stacks in found:
            for stack, expected_stack in zip(stacks, expected, strict=True):
                self.assertEqual(stack, expected_stack)

    def test_each_maker_of_gdb_index(self):
        for maker in ["lld", "gold", "mold", "gdb"]:
            for version in ["-gdwarf-4", "-gdwarf-5"]:
                with self.subTest(maker=maker, version=version):
                    flags = [f"-fuse-ld={maker}", "-Wl,--gdb-index"] if maker != "gdb" else []
                    program = self.build("sorted_map.cc", version, "-ffunction-sections",
                                         "-Wl,--gc-sections", *flags, compiler="clang++")
                    if maker == "gdb":
                        self.run_command("gdb-add-index", program)
                    self.assert_same_without(program, ".gdb_index")

    def test_each_kind_of_debug_names(self):
        for flags in ["", "-gdwarf64", "-gsplit-dwarf", "-flto -fuse-ld=lld", "-gz",
                      "-ffunction-sections -fuse-ld=gold -Wl,--icf=all"]:
            with self.subTest(flags):
                program = self.build("sorted_map.cc", *NAMES, *flags.split(), compiler="clang++")
                self.assert_same_without(program, ".debug_names")

    def test_gdb_index_spares_the_units_that_were_not_hit(self):
        program = self.build("nested_inlines.c", "-fuse-ld=lld", "-Wl,--gdb-index")
        self.spoil_last(program, "DW_TAG_compile_unit")
        records = self.hit_mark(program)
        self.assert_whole_chain(records)
        self.remove(program, ".gdb_index")
        self.stacks(records)
        self.assert_one_warning("damaged")

    def test_gdb_index_of_other_units_is_not_used(self):
        program = self.build("nested_inlines.c", "-fuse-ld=lld", "-Wl,--gdb-index")
        self.run_command("objcopy", "--dump-section", ".gdb_index=stale", program)
        self.build("nested_inlines.c", "-fuse-ld=lld", "-Wl,--gdb-index", "-falign-functions=4096")
        self.run_command("objcopy", "--update-section", ".gdb_index=stale", program)
        self.assert_whole_chain(self.hit_mark(program))

    def test_debug_names_spares_the_rest_of_a_unit(self):
        for target in ["x86_64", "aarch64_be"]:
            with self.subTest(target):
                program = self.cross_compile(target, *NAMES)
                self.spoil_last(program, "DW_TAG_base_type")
                records = self.hit_mark(program)
                self.assert_whole_chain(records)
                self.overwrite(program, ".debug_names", 4, b"\0\0")  # its version
                self.stacks(records)
                self.assert_one_warning("damaged")

    def test_debug_names_of_other_entries_costs_no_name(self):
        program = self.build("nested_inlines.c", *NAMES)
        records = self.hit_mark(program)
        listing = self.run_command("llvm-dwarfdump", "--debug-names", program).stdout
        entry, offset = (int(number, 16) for number in re.search(
            r'"work"\s+Entry @ 0x(\w+) [^}]*die_offset: 0x(\w+)', listing).groups())
        for wrong in [*range(1, offset + 50), 1 << 30]:
            self.overwrite(program, ".debug_names", entry + 1, wrong.to_bytes(4, "little"))
            self.assert_whole_chain(records)
