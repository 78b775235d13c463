"""The headers, the exports and the baseline agree, and the comparison notices what it should."""

import re
import sys

from support import BUILD, TESTS, Case

sys.path.append(str(TESTS.parent / "scripts"))
import api  # noqa: E402

ADVICE = "after adding to the API, run ./dev test-abi --refresh"


class Library(Case):
    def symbols(self, *arguments):
        lines = self.run_command("nm", "--defined-only", "--extern-only", *arguments).stdout
        return set(re.findall(r"^\w+ [^A] (\S+)$", lines, re.MULTILINE))

    def test_each_header_compiles_alone(self):
        for language in (["gcc", "-xc", "-std=c11"], ["g++", "-xc++", "-std=c++11"]):
            self.run_command(*language, "-Wall", "-Wextra", "-pedantic", "-Werror", "-fsyntax-only",
                             "-I", api.ROOT / "include", *api.HEADERS)

    def test_every_function_links_from_cpp(self):
        lines = [f"#include <perch/{header.name}>" for header in api.HEADERS]
        lines += [f"auto use_{name} = {name};" for name in api.functions(api.declarations())]
        self.run_command("g++", "-xc++", "-", "-I", api.ROOT / "include", "-L", BUILD, "-lperch",
                         input="\n".join([*lines, "int main() {}"]))

    def test_the_shared_library_exports_the_headers_with_versions(self):
        exports = self.symbols("--dynamic", BUILD / "libperch.so")
        self.assertEqual({name.split("@@PERCH_")[0] for name in exports},
                         api.functions(api.declarations()), ADVICE)
        self.assertEqual([name for name in exports if "@@PERCH_" not in name], [])

    def test_the_archive_exports_the_headers(self):
        self.assertEqual(self.symbols(BUILD / "libperch.a"), api.functions(api.declarations()))

    def test_soname(self):
        self.assertIn("[libperch.so.0]",
                      self.run_command("readelf", "--dynamic", BUILD / "libperch.so").stdout)

    def test_the_abi_only_grows(self):
        report = api.breaks(api.BASELINE.read_text(), api.declarations())
        self.assertFalse(report, report)


class Comparison(Case):
    OLD = """
        enum { PERCH_LIMIT = 8 };
        typedef enum perch_kind { PERCH_A, PERCH_B } perch_kind;
        typedef struct perch_options { long size; int jobs; char strict; } perch_options;
        typedef struct perch_lent { int first; int second; perch_kind kind; } perch_lent;
        typedef struct perch_branch { long from; } perch_branch;
        int perch_open(const perch_options *, perch_lent **, perch_branch *);
        void perch_close(int);
    """

    def breaks(self, old, new):
        self.assertIn(old, self.OLD)
        return api.breaks(self.OLD, self.OLD.replace(old, new))

    def test_growth_passes(self):
        for old, new in [("char strict;", "char strict; long more;"),
                         ("perch_kind kind;", "perch_kind kind; int more;"),
                         ("PERCH_B", "PERCH_B, PERCH_C"),
                         ("void perch_close", "void perch_more(void); void perch_close")]:
            with self.subTest(new):
                self.assertEqual(self.breaks(old, new), "")

    def test_breaks_fail(self):
        for old, new in [("void perch_close(int);", ""),
                         ("perch_close(int)", "perch_close(long)"),
                         ("int first;", "int first; int between;"),
                         ("int first; int second;", "int second; int first;"),
                         ("int first;", "int renamed;"),
                         ("int jobs; char strict;", "float jobs; char strict; long more;"),
                         ("char strict;", "char strict; char in_padding;"),
                         ("long from;", "long from; long in_final_struct;"),
                         ("PERCH_A, PERCH_B", "PERCH_B, PERCH_A"),
                         ("= 8", "= 9")]:
            with self.subTest(new):
                self.assertNotEqual(self.breaks(old, new), "")

    def test_a_new_version_gets_a_node_of_its_own(self):
        first = api.version_script("", {"perch_old"}, "0.1")
        self.assertEqual(api.version_script(first, {"perch_old", "perch_new"}, "0.2"),
                         first + "\nPERCH_0.2 {\nglobal:\n    perch_new;\n};\n")
