"""Whom the recorder records. Each getppid call of the subject is exactly one sample."""

import os
import resource
from collections import Counter

from capture import CALL, RecorderCase, totals, wait_for_state
from support import share


def limit_descriptors(soft, hard=None):
    hard = hard or resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


def threads_of(process):
    """The kernel lists them in the order of their birth, which their ids need not follow."""
    return [int(name) for name in os.listdir(f"/proc/{process.pid}/task")]


class Targets(RecorderCase):
    def setUp(self):
        super().setUp()
        self.need_tracepoints()

    def record_crowd(self, subject, *flags, **options):
        """Returns the number of the subject's threads."""
        recorder = self.start_recorder("-e", CALL, *flags, **options)
        threads = int(self.tell(subject, "go"))
        self.assertEqual(totals(self.finish(recorder))[1], 0)
        return threads

    def names(self):
        return Counter(sample["comm"] for sample in self.jsonl())

    def test_2000_threads_under_a_soft_limit_of_64_descriptors(self):
        subject = self.start_subject("crowd", 2000)
        self.record_crowd(subject, "-p", subject.pid, preexec_fn=limit_descriptors(64))
        self.assertEqual(self.names(), {"even": 1000, "odd": 1000})

    def test_a_hard_limit_gets_a_remedy(self):
        subject = self.start_subject("crowd", 100)
        said = self.record("-p", subject.pid, status=1, preexec_fn=limit_descriptors(64, 64)).stderr
        self.assertIn("ulimit -n", said)

    def test_threads_born_while_attaching_count_once(self):
        subject = self.start_subject("breed", 1600)
        threads = self.record_crowd(subject, "-p", subject.pid)
        tids = [sample["tid"] for sample in self.jsonl()]
        self.assertEqual((len(tids), len(set(tids))), (threads, threads))

    def test_a_process_whose_main_thread_has_exited(self):
        subject = self.start_subject("headless")
        wait_for_state(subject, "Z")
        self.subject.unlink()
        recorder = self.start_recorder("-e", CALL, "-g", "-p", subject.pid)
        self.tell(subject, 25)
        self.finish(subject)
        self.assertEqual(totals(self.finish(recorder)), (25, 0))
        self.assertEqual(share(self.folded(), "obey", "hit"), 1)

    def test_one_thread(self):
        subject = self.start_subject("crowd", 4)
        tid = threads_of(subject)[-1]
        self.record_crowd(subject, "-t", tid)
        self.assertEqual([sample["tid"] for sample in self.jsonl()], [tid])

    def test_leaving_out_threads(self):
        subject = self.start_subject("crowd", 10)
        first = threads_of(subject)[1]
        self.record_crowd(subject, "-p", subject.pid, "--exclude-thread", "other, odd",
                          "--exclude-tid", first)
        self.assertEqual(self.names(), {"even": 4})

    def test_leaving_out_processes(self):
        os.link(self.subject, self.folder / "a-name-that-the-kernel-cuts")
        self.record("-e", CALL, "--exclude-process", "a-name-that-the-kernel-cuts,sh", "sh", "-c",
                    "./a-name-that-the-kernel-cuts calls 5; ./subject calls 7")
        self.assertEqual(self.names(), {"subject": 7})

    def test_3000_short_processes_under_a_soft_limit(self):
        said = self.record("-e", CALL, "-g", self.subject, "children", 3000,
                           preexec_fn=limit_descriptors(64)).stderr
        self.assertEqual(totals(said), (3000, 0))
        stacks = self.folded()
        self.assertEqual((share(stacks, "exe", "_start"), share(stacks, "hit")), (1, 1))

    def test_no_inherit(self):
        said = self.record("-e", CALL, "--no-inherit", self.subject, "children", 5).stderr
        self.assertEqual(totals(said), (0, 0))

    def test_a_filter_belongs_to_the_event_before_it(self):
        self.record("-e", "syscalls:sys_enter_exit_group", "--filter", "error_code == 3",
                    "-e", CALL, "sh", "-c", "./subject calls 2; (exit 3); (exit 4); true")
        events = {event["name"]: event["samples"] for event in self.info()["events"]}
        self.assertEqual(events["syscalls:sys_enter_exit_group"], 1)
        self.assertGreaterEqual(events[CALL], 2)


class Containers(RecorderCase):
    def test_names_survive_the_container(self):
        self.need_namespaces()
        # In there the program has a path that does not exist outside, and the pid 1.
        script = ("exec 3< subject; mount -t tmpfs none /tmp; cat <&3 > /tmp/inside; "
                  "chmod +x /tmp/inside; exec /tmp/inside jit 300")
        self.record("unshare", "--mount", "--pid", "--fork", "sh", "-ec", script)
        stacks = self.folded("--comms", "inside")
        self.assertGreater(share(stacks, "generated_loop"), 0.35)
        self.assertGreater(share(stacks, "main", "run_generated_code"), 0.35)

    def test_names_survive_a_rebuild(self):
        recorder = self.launch(self.subject, "twice")
        self.tell(recorder, "go")
        self.subject.unlink()
        self.compile("endless.c", name="subject")
        self.tell(recorder, "go")
        self.finish(recorder)
        stacks = self.folded()
        self.assertGreater(min(share(stacks, "early"), share(stacks, "late")), 0.35)
