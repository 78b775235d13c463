"""Inline frames and lines, in each form that GCC and binutils give them."""

from binary.naming import Naming


class Dwarf(Naming):
    def test_each_way_to_build(self):
        for flags in ["-gdwarf-2", "-gdwarf-3", "-gdwarf-4", "-gdwarf-5", "-gdwarf64", "-O0",
                      "-flto", "-gz=zlib", "-gz=zlib-gnu", "-no-pie", "-static", "-fuse-ld=gold",
                      "-gdwarf-4 -ffunction-sections -Wl,--gc-sections",
                      "-gdwarf-5 -ffunction-sections -Wl,--gc-sections"]:
            with self.subTest(flags):
                program = self.compile("nested_inlines.c", *flags.split())
                self.assert_whole_chain(self.hit_mark(program))

    def test_discarded_code_names_nothing(self):
        program = self.compile("nested_inlines.c", "-ffunction-sections", "-Wl,--gc-sections")
        [[frame]] = self.stacks(self.hits(program, [self.symbols(program)["_start"]]))
        self.assertEqual((frame["function"], frame.get("line")), ("_start", None))

    def test_no_inline(self):
        records = self.hit_mark(self.compile("nested_inlines.c"))
        self.assertEqual(self.names(records, "--no-inline"), [["work"]])

    def test_dwarf_names_what_the_symbols_lack(self):
        program = self.compile("nested_inlines.c")
        records = self.hit_mark(program)
        self.run_command("objcopy", "--strip-all", "--keep-section=.debug_*", program)
        self.assert_whole_chain(records)

    def test_split_unit(self):
        for version in ["-gdwarf-4", "-gdwarf-5"]:
            with self.subTest(version):
                self.assert_whole_chain(self.hit_mark(self.compile_split(version)))

    def test_split_unit_in_a_package(self):
        program = self.compile_split("-gdwarf-4")
        self.run_command("dwp", "part.dwo", "-o", "program.dwp")
        (self.folder / "part.dwo").unlink()
        self.assert_whole_chain(self.hit_mark(program))

    def test_split_unit_of_a_later_compilation_is_not_used(self):
        records = self.hit_mark(self.compile_split())
        self.compile("nested_inlines.c", "-c", "-gsplit-dwarf", "-Dmiddle=decoy", name="part.o")
        self.assertEqual(self.names(records), [["work"]])

    def test_cpp_names_are_qualified(self):
        for flags in ["-O0", "-O2", "-flto"]:
            with self.subTest(flags):
                program = self.compile("qualified.cc", flags, compiler="g++")
                self.assertEqual(self.names(self.hit_mark(program)), [[
                    "shop::Till<int>::add",
                    "shop::(anonymous namespace)::Clerk::serve",
                    "shop::open(int)::{lambda(int)#1}::operator()"]])

    def test_damage_costs_only_the_inline_frames(self):
        program = self.compile("nested_inlines.c")
        records = self.hit_mark(program)
        (self.folder / "noise").write_bytes(b"\xee" * 100)
        self.run_command("objcopy", "--update-section", ".debug_abbrev=noise", program)
        self.assertEqual(self.names(records * 2), [["work"]] * 2)
        self.assert_one_warning(program, "damaged")
