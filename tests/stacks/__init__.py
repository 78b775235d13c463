"""What the tests of `perch stacks` share."""

import json

from capture import PIPES, RecorderCase, wait_for_state


class StacksCase(RecorderCase):
    def hang(self, *command):
        process = self.start(*command, **PIPES)
        self.assertEqual(process.stdout.readline(), "ready\n")
        wait_for_state(process, "S")
        return process

    def stacks(self, pid, *flags):
        return json.loads(self.perch("stacks", "--json", "-p", pid, *flags).stdout)


def threads_of(process):
    """Each thread, with the `stack` and `complete` of its group."""
    return [thread | {"stack": group["stack"], "complete": group["complete"]}
            for group in process["groups"] for thread in group["threads"]]


def by_name(process):
    return {thread["comm"]: thread for thread in threads_of(process)}


def functions(thread):
    return [frame["function"] for frame in thread["stack"]]
