"""A privileged perch reads nothing for a user that the user could not have read."""

import os
import shutil
import struct

from binary.naming import CHAIN, NO_SUCH_PID, Naming, mapping, recording, sample
from support import NOBODY, PERCH, share

SECRET, GROUP, SERVICE = "top_secret", 4242, 4243
AS_USER = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
CAPABILITIES = "+perfmon,+syslog,+sys_ptrace,+dac_read_search"  # of perch-record.service


class Privileged(Naming):
    def setUp(self):
        super().setUp()
        if os.geteuid() != 0:
            self.skipTest("only root can record another user")
        self.folder.chmod(0o755)


class PerfMaps(Privileged):
    def setUp(self):
        super().setUp()
        self.program = self.compile("fixed_code.c", "-static")
        self.secret = self.folder / "closed/file"
        self.secret.parent.mkdir()
        self.secret.write_text(f"10000000 40 {SECRET}\n")

    def leaks(self, wrapper=AS_USER, recorder=(PERCH,)):
        """Whether the secret comes out, once the process has made its perf map a link to it."""
        script = f"echo $$; ln -s {self.secret} /tmp/perf-$$.map; exec {self.program}"
        result = self.run_command(*recorder, "record", "-e", "cpu-clock:u", *wrapper,
                                  "sh", "-ec", script)
        os.unlink(f"/tmp/perf-{result.stdout.strip()}.map")
        self.assertNotIn(SECRET, result.stderr)
        has_leaked = share(self.folded(), SECRET) > 0
        if not has_leaked:
            self.assertEqual(result.stderr.count("is closed to the user"), 1, result.stderr)
        return has_leaked

    def test_modes_folders_and_groups(self):
        self.assertTrue(self.leaks())
        os.chown(self.secret.parent, 0, GROUP)
        self.secret.parent.chmod(0o750)
        self.assertFalse(self.leaks())
        self.assertTrue(self.leaks(AS_USER[:-1] + [f"--groups={GROUP}"]))

    def test_an_acl_that_shuts_the_user_out(self):
        entries = [(1, 6, 0), (2, 0, NOBODY), (4, 4, 0), (16, 4, 0), (32, 4, 0)]
        acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
        os.setxattr(self.secret, "system.posix_acl_access", acl)
        self.assertFalse(self.leaks())

    def test_root_of_a_user_namespace_is_not_root(self):
        wrapper = AS_USER + ["unshare", "--map-root-user"]
        if self.run_command(*wrapper, "true", status=None).returncode != 0:
            self.skipTest("this user may not make namespaces")
        self.secret.chmod(0o600)
        self.assertFalse(self.leaks(wrapper))

    def test_with_the_capabilities_of_the_service(self):
        os.chown(self.folder, SERVICE, SERVICE)
        service = ["setpriv", f"--reuid={SERVICE}", f"--regid={SERVICE}", "--clear-groups",
                   f"--inh-caps={CAPABILITIES},+setuid,+setgid",
                   f"--ambient-caps={CAPABILITIES},+setuid,+setgid",
                   shutil.copy(PERCH, self.folder)]
        user = AS_USER + ["--inh-caps=-all", "--ambient-caps=-all"]
        self.assertTrue(self.leaks(user, service))
        self.secret.chmod(0o600)
        self.assertFalse(self.leaks(user, service))

    def test_links_stay_inside_a_chroot(self):
        jail = self.folder / "jail"
        (jail / "tmp").mkdir(parents=True)
        shutil.copy(self.program, jail)
        inner = jail / self.secret.relative_to("/")
        inner.parent.mkdir(parents=True)
        inner.write_text("10000000 40 inside\n")
        for target in (self.secret, f"../../../../../../..{self.secret}"):
            script = f"ln -s {target} jail/tmp/perf-$$.map; exec /usr/sbin/chroot jail /fixed_code"
            self.perch("record", "-e", "cpu-clock:u", "sh", "-ec", script)
            stacks = self.folded()
            self.assertGreater(share(stacks, "inside"), 0.2)
            self.assertEqual(share(stacks, SECRET), 0)

    def test_reading_later(self):
        self.secret.chmod(0o600)
        link = self.folder / f"tmp/perf-{NO_SUCH_PID}.map"
        link.parent.mkdir()
        link.symlink_to(self.secret)
        records = [mapping("//anon", 0x10000000, 4096), sample(0x10000000)]
        self.assertEqual(self.names(records, "--symfs", self.folder), [[SECRET]])
        os.lchown(link, NOBODY, NOBODY)
        self.assertEqual(self.names(records, "--symfs", self.folder), [[]])
        self.assert_one_warning(link.name, "closed")
        link.unlink()
        os.link(self.secret, link)
        self.assertEqual(self.names(records, "--symfs", self.folder), [[]])
        self.assert_one_warning(link.name, "hard link")


class DebugFiles(Privileged):
    def test_a_debug_link_while_recording(self):
        program = self.compile("fixed_code.c", f"-Dcount_down={SECRET}")
        debug = self.split_off_debug(program)
        self.run_command("objcopy", f"--add-gnu-debuglink={debug.name}", program)
        os.chown(program, NOBODY, NOBODY)
        for mode in (0o644, 0o600):
            debug.chmod(mode)
            self.perch("record", "-e", "cpu-clock:u", *AS_USER, program)
            self.assertEqual(SECRET.encode() in (self.folder / "perf.data").read_bytes()
                             or share(self.folded(), SECRET) > 0, mode == 0o644)

    def test_a_dwo_file_that_a_users_program_names(self):
        program = self.compile_split()
        records = self.hit_mark(program)
        (self.folder / "part.dwo").chmod(0o600)
        self.assertEqual(self.names(records), [CHAIN])
        os.chown(program, NOBODY, NOBODY)
        self.assertEqual(self.names(records), [["work"]])
        self.assert_one_warning("part.dwo", "closed")

    def test_a_program_that_a_users_recording_names(self):
        program = self.compile("nested_inlines.c")
        records = self.hit_mark(program)
        program.chmod(0o700)
        self.assertEqual(self.names(records), [CHAIN])
        os.chown(self.folder / "perf.data", NOBODY, NOBODY)
        self.assertEqual(self.names(records), [[]])
        self.assert_one_warning(program, "closed")

    def test_a_source_file_that_a_program_names(self):
        secret, source = self.folder / "secret", self.folder / "main.c"
        secret.write_text(f"{SECRET}\n")
        secret.chmod(0o600)
        source.write_text(f'#line 1 "{secret}"\nint main(void) {{ return 0; }}\n')
        program = self.compile(source)
        (self.folder / "perf.data").write_bytes(
            recording(self.hits(program, [self.symbols(program)["main"]])))
        result = self.perch("annotate", "main")
        self.assertNotIn(SECRET, result.stdout + result.stderr)
        self.assertIn("is private", result.stderr)
        self.assertIn(SECRET, self.perch("annotate", "main", "--source-dir", ".").stdout)
        program.chmod(0o700)
        self.assertIn(SECRET, self.perch("annotate", "main").stdout)
