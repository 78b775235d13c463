"""Probes and system calls in the programs of other toolchains."""

from support.calls import LatencyCase, needs_root

GO = """package main

//go:noinline
func twice(n int) int { return 2 * n }

func main() { println(twice(20) + twice(1)) }
"""

NARROW = """int getppid(void);
__attribute__((noipa)) int add(int a, int b) { return a + b; }
int main(void) { return add(getppid() > 0, -1); }
"""


@needs_root
class Probes(LatencyCase):
    def test_go_gets_arguments_but_no_return_probe(self):
        (self.folder / "main.go").write_text(GO)
        self.run_command("go", "build", "-o", "program", "main.go")
        self.perch("record", "-e", "uprobe:./program:main.twice", "./program")
        self.assertEqual([sample["fields"]["arg0"] for sample in self.jsonl()], [20, 1])
        for command, flag, value in [("record", "--function", "./program:main.twice"),
                                     ("stat", "-e", "uretprobe:./program:main.twice")]:
            self.assertIn("Go moves its stacks",
                          self.perch(command, flag, value, "./program", status=1).stderr)

    def test_a_32_bit_program(self):
        (self.folder / "main.c").write_text(NARROW)
        self.run_command("gcc", "-m32", "-O2", "-o", "program", "main.c")
        self.perch("record", "--syscalls", "--function", "./program:add", "./program")
        rows, apart = self.latency()
        self.assertEqual(([rows[name]["calls"] for name in ("execve", "getppid", "add")], apart),
                         ([1, 1, 1], {}))
        call, = (event["args"] for event in self.trace() if event["name"] == "add")
        self.assertEqual([call[name] for name in ("arg0", "arg1", "retval")], [1, -1, 0])
        self.perch("record", "-e", "uprobe:./program:add,uretprobe:./program:add", "./program")
        self.assertEqual(self.latency()[0]["add"]["calls"], 1)
