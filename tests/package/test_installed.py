"""What the Debian package, the static archive and `cmake --install` give."""

import gzip
import os
import pty
import re
import select

from package.client import CHECKOUT, PACKAGES, ClientCase
from support import BUILD, PERCH
from support.terminal import TerminalCase


class Deb(ClientCase):
    def setUp(self):
        super().setUp()
        [self.package] = PACKAGES.glob("*.deb")
        self.run_command("dpkg-deb", "--extract", self.package, "root")
        self.prefix = self.folder / "root" / "usr"
        self.share = self.prefix / "share"
        self.examples = self.share / "doc" / "perch" / "examples"
        self.perch_path = self.prefix / "bin" / "perch"
        self.env["PATH"] = f"{self.prefix}/bin:{self.env['PATH']}"

    def test_apt_can_install_it(self):
        self.run_command("apt-get", "install", "--simulate", self.package)
        depends = self.run_command("dpkg-deb", "--field", self.package, "Depends").stdout
        self.assertLessEqual({"libpfm4", "libzstd1", "libncursesw6"},
                             set(re.findall(r"\w+", depends)))
        self.assertRegex(depends, r"libcapstone\d")

    def test_no_file_names_the_checkout(self):
        found = self.run_command("grep", "-rlF", f"{CHECKOUT}/", self.prefix, status=None)
        self.assertEqual(found.stdout, "")

    def test_fleet_files_and_notices(self):
        for name in ("lib/systemd/system/perch-record.service", "share/perch/fleet/ingest.py",
                     "share/doc/perch/copyright", "share/doc/perch/copyright.libiberty"):
            self.assertTrue((self.prefix / name).is_file(), name)

    def test_perf_to_profile(self):
        self.check_profiling(self.perch_path)
        self.run_command("perf_to_profile", "-i", "perf.data", "-o", "profile")
        self.assertIn(b"detour", gzip.decompress((self.folder / "profile").read_bytes()))

    def test_find_package(self):
        self.check_cmake_client(self.examples, f"-DCMAKE_PREFIX_PATH={self.prefix}")

    def test_pkg_config(self):
        [pc_file] = self.prefix.rglob("perch.pc")
        self.env["PKG_CONFIG_PATH"] = str(pc_file.parent)
        self.env["LD_LIBRARY_PATH"] = str(pc_file.parent.parent)
        shared = self.run_command("pkg-config", "--cflags", "--libs", "perch").stdout
        static = self.run_command("pkg-config", "--cflags", "--libs", "--static", "perch").stdout
        for kind, flags in (("shared", shared), ("static", f"-static {static}")):
            for source in self.examples.glob("*.c"):
                self.run_command("cc", source, "-o", f"{source.stem}_{kind}", *flags.split())
        self.check_profiling(self.perch_path)
        self.check_examples(self.folder)

    def test_each_man_page_has_every_line_of_the_help(self):
        self.env |= {"MANWIDTH": "200", "MANPATH": str(self.share / "man")}
        commands = re.findall(r"^  (\w+)", self.perch("--help").stdout, re.MULTILINE)
        self.assertIn("record", commands)
        for command in commands:
            self.assertIn(f"perch-{command}(1)", self.run_command("man", "perch").stdout)
            page = self.run_command("man", "--warnings", f"perch-{command}")
            self.assertEqual(page.stderr, "")
            for line in self.perch(command, "--help").stdout.removeprefix("usage:").splitlines():
                self.assertIn(" ".join(line.split()), " ".join(page.stdout.split()))

    def completed(self, shell, setup, typed):
        """The command line that a shell makes of these keys and a tab."""
        keyboard, terminal = pty.openpty()
        self.addCleanup(os.close, keyboard)
        self.start("setsid", "--ctty", *shell, stdin=terminal, stdout=terminal, stderr=terminal)
        os.close(terminal)

        def answer(keys):
            os.write(keyboard, keys.encode())
            screen = ""
            while not (match := re.search(r"<<(.*)>>", screen)):
                self.assertTrue(select.select([keyboard], [], [], 60)[0], screen)
                screen += os.read(keyboard, 4096).decode()
            return match[1]

        answer(f"{setup}; show() {{ echo \\<\\<$*\\>\\>; }}; show\n")
        return answer(f"{typed}\t\N{START OF HEADING}show \n")  # Ctrl-A goes to the line's start

    def check_completion(self, shell, setup):
        (self.folder / "some.data").touch()
        for typed, whole in (("perch rep", "perch report"),
                             ("perch record --call", "perch record --call-graph"),
                             ("perch record --compr", "perch record --compression-level"),
                             ("perch report -i som", "perch report -i some.data"),
                             ("perch stat -- perf_to_p", "perch stat -- perf_to_profile")):
            self.assertEqual(self.completed(shell, setup, typed), whole)

    def test_bash_completion(self):
        self.check_completion(["bash", "--norc"],
                              f"source {self.share}/bash-completion/completions/perch")

    def test_zsh_completion(self):
        self.check_completion(["zsh", "-f"], f"fpath+={self.share}/zsh/vendor-completions; "
                                             "bindkey -e; autoload compinit; compinit -u")


class Static(ClientCase, TerminalCase):
    def setUp(self):
        super().setUp()
        version = self.perch("--version").stdout.split()[1]
        [archive] = PACKAGES.glob(f"perch-{version}-*.tar.gz")
        self.run_command("tar", "--strip-components=1", "-xf", archive)
        self.perch_path = self.folder / "perch"

    def test_it_needs_no_library(self):
        self.assertIn("no dynamic section", self.run_command("readelf", "-d", "perch").stdout)
        self.check_profiling(self.perch_path)

    def test_it_looks_users_up_without_the_hosts_modules(self):
        for user, said in (("root", "no process named"), ("no-such-user", "there is no user")):
            self.assertIn(said, self.perch("record", "-u", user, "--name", self.folder.name,
                                           status=1).stderr)

    def test_it_browses_and_disassembles(self):
        self.check_profiling(self.perch_path)
        self.open_terminal(80, 24)
        self.start_perch("report --tui", " work\n")
        self.press("/ w o r k Enter Enter s", "Address")

    def test_it_knows_the_same_vendor_events(self):
        self.env["LIBPFM_FORCE_PMU"] = {"aarch64": "arm_ac57"}.get(os.uname().machine, "skl")
        events = self.perch("list", "vendor").stdout
        self.assertIn("inst_retired", events.lower())
        self.assertEqual(events, self.run_command(PERCH, "list", "vendor").stdout)

    def test_notices(self):
        licenses = self.folder / "licenses"
        self.assertIn("Hewlett-Packard", (licenses / "libpfm4").read_text())
        self.assertIn("LESSER GENERAL PUBLIC", (licenses / "LGPL-2.1").read_text())
        self.assertRegex((licenses / "SOURCES").read_text(), r"glibc 2\.\d+")


class CMakeInstall(ClientCase):
    def test_under_another_prefix(self):
        prefix = self.folder / "my tools"
        self.run_command("cmake", "--install", BUILD, "--prefix", prefix)
        self.check_cmake_client(CHECKOUT / "examples", f"-DCMAKE_PREFIX_PATH={prefix}")
