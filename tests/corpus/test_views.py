"""Every view and export of each public recording holds all the samples of its event."""

import gzip
import json
import re
from collections import Counter

from corpus.test_facts import CORPUS, FACTS
from support import Case


def whole_name(name):
    """ "cpu_core/cycles:u/" is a part of "cycles"."""
    part = re.fullmatch(r"cpu_(?:core|atom)/(\w+).*", name)
    return part[1] if part else name


def unpack(column):
    """A page's list of numbers, as src/export/packed.h describes it."""
    number = 0
    for word in re.findall(r"[a-z]*[A-Z]|\.", column):
        if word != ".":
            number = sum((ord(digit) - ord("a")) * 26 ** place
                         for place, digit in enumerate(reversed(word.lower())))
        yield number


def varints(data):
    value = shift = 0
    for byte in data:
        value |= (byte & 127) << shift
        shift += 7
        if byte < 128:
            yield value
            value = shift = 0


def fields(data):
    """The numbers and contents of a protocol buffer's fields of bytes."""
    at = 0

    def number():
        nonlocal at
        start = at
        while data[at] >= 128:
            at += 1
        at += 1
        return next(varints(data[start:at]))

    while at < len(data):
        tag, size = number(), number()
        if tag & 7 == 2:
            yield tag >> 3, data[at:at + size]
            at += size


def pprof_samples(packed):
    return sum(sum(list(varints(values))[::2])
               for number, sample in fields(gzip.decompress(packed)) if number == 2
               for inner, values in fields(sample) if inner == 2)


class Views(Case):
    def counts(self, flags):
        def export(form, **options):
            return self.perch("export", "-f", form, *flags, **options).stdout

        def lines(form):
            return [json.loads(line) for line in export(form).split("\n") if line]

        report = json.loads(self.perch("report", "--json", "-g", "none", *flags).stdout)
        page = json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', export("html"))[1])
        path = flags[1]
        diff = json.loads(self.perch("diff", "-f", "json", *flags[2:], path, path).stdout)
        return {
            "report": sum(row["samples"] for row in report["tables"][0]["rows"]),
            "folded": self.folded(*flags).total(),
            "svg": int(re.search(r"<title>all \((\d+) sample", export("svg"))[1]),
            "html": sum(unpack(page["rows"]["samples"])),
            "speedscope": sum(sum(thread["weights"])
                              for thread in lines("speedscope")[0]["profiles"]),
            "pprof": pprof_samples(export("pprof", text=False)),
            "stacks": sum(row["samples"] for row in lines("stacks")),
            "jsonl": len(lines("jsonl")),
            "diff": diff["total"]["new_cost"],
        }

    def test_each_holds_every_sample(self):
        (self.folder / "empty").mkdir()
        at_hand, checked = ("--symfs", self.folder / "empty"), 0
        for name in FACTS:
            events = Counter()
            for event in self.info("-i", CORPUS / name, *at_hand)["events"]:
                events[whole_name(event["name"])] += event["samples"]
            if not +events:
                continue
            with self.subTest(name):
                event, samples = events.most_common(1)[0]
                flags = ("-i", CORPUS / name, *at_hand, "--event", event, "--weight", "samples")
                counts = self.counts(flags)
                self.assertEqual(counts, dict.fromkeys(counts, samples))
                checked += 1
        self.assertGreater(checked, len(FACTS) // 2)
