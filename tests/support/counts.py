"""Reading what `perch stat` and `perch run` print."""

import json

GETPPID = "syscalls:sys_enter_getppid"


def stat_lines(case, *arguments, **options):
    text = case.perch("stat", "--json", *arguments, **options).stderr
    return [json.loads(line) for line in text.splitlines()]


def value(line):
    """A number, or text such as <not supported>."""
    text = line["counter-value"]
    return text if text.startswith("<") else float(text)


def stat_values(case, *arguments, **options):
    return [value(line) for line in stat_lines(case, *arguments, **options)]


def tally_table(text):
    """One table of `perch run`, as {row: {event: count}}."""
    heading, *rows = ([cell.strip() for cell in line.split("|")]
                      for line in text.splitlines() if "|" in line)
    return {row[0]: {name: int(cell.strip("~ ").replace(",", ""))
                     for name, cell in zip(heading[1:], row[1:]) if cell} for row in rows}
