"""Check that each folder includes only what docs/architecture.md allows it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

# A folder may also include base, and whatever these may include.
USES: dict[str, list[str]] = {
    "base": [],
    "records": [],
    "tracepoint": [],
    "elf": [],
    "dwarf": ["elf"],
    "binary": ["dwarf"],
    "perfdata": ["records", "tracepoint", "binary"],
    "events": ["records", "tracepoint", "unwind"],
    "kernel": ["events"],
    "unwind": ["binary"],
    "machine": ["records", "binary"],
    "runtimes": ["unwind", "records"],
    "samples": ["machine", "runtimes", "perfdata", "analysis"],
    "rewrite": ["samples"],
    "analysis": ["records", "tracepoint"],
    "capture": ["kernel", "rewrite"],
    "stat": ["capture"],
    "stacks": ["capture"],
    "profile": ["samples"],
    "export": ["profile"],
    "views": ["export"],
}

# Of these folders, others see only the headers that are listed.
INTERFACES: dict[str, list[str]] = {
    "binary": ["binary.h", "cache.h", "files.h", "generated.h", "managed.h", "machine_code.h",
               "members.h", "name_table.h", "space.h"],
    "runtimes": ["runtimes.h", "memory.h"],
    "samples": ["samples.h", "filter.h", "location.h", "patterns.h", "quality.h"],
}


def allowed(folder: str) -> set[str]:
    return {"base", folder}.union(*(allowed(used) for used in USES[folder]))


def included_folders(path: Path) -> set[str]:
    return set(re.findall(r'^#include "([^/"]+)/', path.read_text(), re.MULTILINE))


def problems() -> Iterator[str]:
    for path in sorted(Path("src").rglob("*.[ch]")):
        for folder in included_folders(path) - allowed(path.parts[1]):
            yield f"{path} may not include from {folder}"
        for folder, header in re.findall(r'^#include "(\w+)/(.+)"', path.read_text(), re.MULTILINE):
            if folder != path.parts[1] and header not in INTERFACES.get(folder, [header]):
                yield f"{path} may not include {header}, which is private to {folder}"
    for client in ("cli", "examples", "bench", "include"):
        for path in sorted(Path(client).rglob("*.[ch]")):
            for folder in included_folders(path):
                yield f"{path} may include public headers only, not those of {folder}"


if __name__ == "__main__":
    sys.exit("\n".join(problems()) or None)
