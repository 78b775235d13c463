"""Names in programs from clang, lld, mold, dwz, Go and Rust, and agreement with llvm-symbolizer."""

import json
import os
import random
import re
from pathlib import Path

from binary.naming import Naming
from support import TESTS

GO = """package main

//go:noinline
func spin(n int) int {
    return n * 3
}

func main() { println(spin(2)) }
"""

RUST = """use std::collections::{BTreeMap, HashMap};

fn main() {
    let mut counts = HashMap::new();
    for word in std::env::args() {
        *counts.entry(word.to_lowercase()).or_insert(0usize) += 1;
    }
    let sorted: BTreeMap<_, _> = counts.into_iter().collect();
    println!("{:?}", sorted);
}
"""


class Toolchains(Naming):
    def test_each_way_to_build_with_clang(self):
        dropping = "-ffunction-sections -Wl,--gc-sections"
        for flags in ["-gdwarf-4", "-gdwarf-5", "-gline-tables-only", "-flto -fuse-ld=lld",
                      "-fuse-ld=lld -no-pie", f"-fuse-ld=lld {dropping}",
                      f"-fuse-ld=mold {dropping}", f"-fuse-ld=gold {dropping}"]:
            with self.subTest(flags):
                program = self.compile("nested_inlines.c", *flags.split(), compiler="clang")
                self.assert_whole_chain(self.hit_mark(program))

    def test_other_architectures(self):
        for target in ["i386", "aarch64", "aarch64_be", "powerpc64"]:
            with self.subTest(target):
                self.assert_whole_chain(self.hit_mark(self.cross_compile(target)))

    def assert_puts_has_a_stub(self, program):
        """Its stub is what main calls last."""
        listing = self.run_command("llvm-objdump", "--disassemble-symbols=main", program).stdout
        stub = int(re.findall(r"\t(?:call[lq]|bl)\t0x(\w+)", listing)[-1], 16)
        self.assertEqual(self.names(self.hits(program, [stub, stub + 5])), [["puts@plt"]] * 2)

    def test_stubs(self):
        for linker in ["lld", "mold"]:
            with self.subTest(linker):
                self.assert_puts_has_a_stub(self.compile("nested_inlines.c", f"-fuse-ld={linker}"))
        for target, *flags in [["i386"], ["aarch64"],
                               ["aarch64", "-mbranch-protection=standard", "-Wl,-z,pac-plt"]]:
            with self.subTest(target=target, flags=flags):
                self.assert_puts_has_a_stub(self.cross_compile(target, *flags))

    def test_debug_file_without_its_binary(self):
        for linker in ["lld", "mold", "gold"]:
            with self.subTest(linker):
                program = self.compile("nested_inlines.c", f"-fuse-ld={linker}")
                records = self.hit_mark(program)
                self.split_off_debug(program)
                program.unlink()
                self.assert_whole_chain(records)

    def test_split_units(self):
        for version in ["-gdwarf-4", "-gdwarf-5"]:
            with self.subTest(version):
                program = self.compile_split(version, "-fno-split-dwarf-inlining", compiler="clang")
                self.assert_whole_chain(self.hit_mark(program))
                self.run_command("llvm-dwp", "part.dwo", "-o", "program.dwp")
                (self.folder / "part.dwo").unlink()
                self.assert_whole_chain(self.hit_mark(program))

    def test_dwz(self):
        for flags in [[], ["--dwarf-5"]]:
            with self.subTest(flags):
                program = self.compile("nested_inlines.c")
                twin = self.compile("nested_inlines.c", "-O1", name="twin")
                self.run_command("dwz", *flags, "-m", "shared.debug", program, twin)
                self.assertIn(b"outermost", (self.folder / "shared.debug").read_bytes())
                self.assert_whole_chain(self.hit_mark(program))

    def test_stripped_go(self):
        source, program = self.folder / "spin.go", self.folder / "spin"
        source.write_text(GO)
        for mode, linking in [("exe", "-linkmode=internal"), ("pie", "-linkmode=internal"),
                              ("pie", "-linkmode=external"),
                              ("pie", "-linkmode=external -extldflags=-fuse-ld=lld")]:
            with self.subTest(mode=mode, linking=linking):
                self.run_command("go", "build", f"-buildmode={mode}", f"-ldflags={linking}", source)
                records = self.hits(program, [self.symbols(program)["main.spin"]])
                [[frame]] = self.stacks(records)
                self.assertEqual((frame["function"], frame["file"], frame["line"]),
                                 ("main.spin", str(source), 5))
                self.run_command("strip", program)
                self.assertEqual(self.stacks(records), [[frame]])


def same_frame(ours, theirs):
    """llvm-symbolizer 14 repeats a relative folder of compilation, and gives names unqualified."""
    path, their_path = map(os.path.normpath, [ours.get("file", ""), theirs["FileName"]])
    if ours.get("line", 0) != theirs["Line"]:
        return False
    if theirs["Line"] and path != their_path and not their_path.endswith("/" + path):
        return False
    return not ours.get("inline") or last_name(theirs["FunctionName"]) in ours["function"]


def last_name(name):
    """DWARF and the demangler spell template arguments, conversions and closures differently."""
    return re.sub(r"{(closure|constructor)#\d+}", r"{\1", re.split(r"[< ]", name)[0])


class AgainstLlvmSymbolizer(Naming):
    def code_addresses(self, program):
        """10,000 seeded addresses from the functions that have a symbol."""
        build_id = self.build_id(program)
        debug = Path(f"/usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug")
        listing = self.run_command("nm", "-S", debug if debug.exists() else program).stdout
        functions = sorted({(int(start, 16), int(size, 16))
                            for start, size in re.findall(r"^(\w+) (\w+) [tTW] ", listing, re.M)})
        generator = random.Random(1)
        chosen = generator.choices(functions, [size for _, size in functions], k=10_000)
        return [start + generator.randrange(size) for start, size in chosen]

    def assert_agreement(self, program):
        vaddrs = self.code_addresses(program)
        answers = self.run_command("llvm-symbolizer", "--output-style=JSON", "--functions=short",
                                   "-e", program, input="\n".join(map(hex, vaddrs))).stdout
        chains = [json.loads(line)["Symbol"] for line in answers.splitlines()]
        stacks = self.stacks(self.hits(program, vaddrs))
        self.assertEqual((len(stacks), len(chains)), (10_000, 10_000))
        self.assertGreater(sum(len(chain) > 1 for chain in chains), 1000)
        different = [(hex(vaddr), ours, theirs)
                     for vaddr, ours, theirs in zip(vaddrs, stacks, chains)
                     if len(ours) != len(theirs) or not all(map(same_frame, ours, theirs))]
        print(f"{Path(program).name}: {10_000 - len(different)} of 10000 agree")
        self.assertLessEqual(len(different), 10, different[:3])

    def system_library(self, name):
        return os.path.realpath(self.run_command("gcc", f"-print-file-name={name}").stdout.strip())

    def test_libc(self):
        self.assert_agreement(self.system_library("libc.so.6"))

    def test_libpython(self):
        self.assert_agreement(self.system_library("libpython3.11.so.1.0"))

    def test_clang_c(self):
        source = TESTS.parent / "src"
        self.run_command("clang", "-O2", "-g", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{source}",
                         f"-I{TESTS.parent}/include",
                         *sorted(path for folder in ("elf", "dwarf", "binary")
                                 for path in source.glob(f"{folder}/*.c")),
                         "-o", "names.so")
        self.assert_agreement(self.folder / "names.so")

    def test_clang_cpp(self):
        self.assert_agreement(self.compile("patterns.cc", compiler="clang++"))

    def test_gcc_cpp(self):
        self.assert_agreement(self.compile("patterns.cc", compiler="g++"))

    def test_rust(self):
        (self.folder / "words.rs").write_text(RUST)
        self.run_command("rustc", "-O", "-g", "words.rs")
        self.assert_agreement(self.folder / "words")
