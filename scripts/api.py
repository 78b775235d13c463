"""Compare the public headers with the baseline. As a program, take them as the new baseline."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

ROOT = Path(__file__).resolve().parent.parent
HEADERS = sorted((ROOT / "include" / "perch").glob("*.h"))
BASELINE = ROOT / "packaging" / "baseline.api"
VERSION_SCRIPT = ROOT / "packaging" / "libperch.map"

STRUCT = r"typedef struct (\w+) \{.*?\} \1;"


def declarations() -> str:
    """All headers as one text without comments, each after those that it includes."""
    seen: set[Path] = set()

    def read(path: Path) -> str:
        if path in seen:
            return ""
        seen.add(path)
        text = re.sub(r"/\*.*?\*/", "", path.read_text(), flags=re.DOTALL)
        return re.sub(r"#include <perch/(.*)>", lambda match: read(path.with_name(match[1])), text)

    return re.sub(r"\s*\n", "\n", "".join(map(read, HEADERS))).lstrip()


def functions(text: str) -> set[str]:
    return set(re.findall(r"\b(perch_\w+)\(", text))


def final_structs() -> set[str]:
    """Those whose own comment, or whose section's, says that the layout is final."""
    final: set[str] = set()
    for header in HEADERS:
        in_final_section = False
        for paragraph in header.read_text().split("\n\n"):
            words = re.sub(r"\s+\*? ?", " ", paragraph)
            says_final = bool(re.search(r"layouts? (is|are) final", words))
            if re.fullmatch(r"/\*((?!\*/).)*\*/", paragraph, re.DOTALL):
                in_final_section = says_final
            elif says_final or in_final_section:
                final.update(re.findall(STRUCT, paragraph, re.DOTALL))
    return final


def describe(text: str, folder: Path) -> Element:
    """libabigail's view of a library that has a variable for each function, type and constant."""
    typed = functions(text) | set(re.findall(r"^\} (perch_\w+);", text, re.MULTILINE))
    constants = {name for body in re.findall(r"\benum\b[\w ]*\{(.*?)\}", text, re.DOTALL)
                 for name in re.findall(r"PERCH_\w+", body)}
    constants.update(re.findall(r"#define (PERCH_\w+) \(?[-\dU]", text))
    text += "".join(f"__typeof__({name}) *use_{name};\n" for name in sorted(typed))
    text += "".join(f"enum is_{name} {{ value_{name} = {name} }} use_{name};\n"
                    for name in sorted(constants))
    library = folder / "probe.so"
    subprocess.run(["cc", "-g", "-shared", "-fPIC", "-xc", "-", "-o", library],
                   input=text, text=True, check=True)
    return ElementTree.fromstring(subprocess.check_output(["abidw", "--no-show-locs", library]))


def member_names(abi: Element) -> set[str]:
    return {f"{parent.get('name')}.{member.get('name')}"
            for parent in abi.iterfind(".//data-member/..")
            for member in parent.iterfind("data-member/var-decl")}


def cut_growth(old: Element, new: Element) -> None:
    """Takes off the members that a struct has gained at its end. libabigail's own rule for that
    also hides other changes to the struct."""
    old_members = old.findall("data-member")
    # An old caller's `size` covers its padding, which may hold anything.
    is_sized = old_members[0][0].get("name") == "size"
    first_free = int(old.attrib["size-in-bits"]) if is_sized else 0
    for member in new.findall("data-member")[len(old_members):]:
        if int(member.attrib["layout-offset-in-bits"]) >= first_free:
            new.remove(member)
    new.set("size-in-bits", old.attrib["size-in-bits"])


def breaks(old_text: str, new_text: str) -> str:
    """What would break a program that was written against the old declarations."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        old, new = describe(old_text, folder), describe(new_text, folder)
        gone = sorted(member_names(old) - member_names(new))
        for struct in set(re.findall(STRUCT, old_text, re.DOTALL)) - final_structs():
            path = f".//class-decl[@name='{struct}'][data-member]"
            for old_struct, new_struct in zip(old.findall(path), new.findall(path)):
                cut_growth(old_struct, new_struct)
        for side, abi in (("old", old), ("new", new)):
            (folder / side).write_bytes(ElementTree.tostring(abi))
        result = subprocess.run(["abidiff", "--no-added-syms", "--no-default-suppression",
                                 "old", "new"], cwd=folder, text=True, capture_output=True)
    report = f"abidiff: {result.stdout}{result.stderr}" if result.returncode else ""
    return report + "".join(f"{member} is gone\n" for member in gone)


def version_script(old: str, names: set[str], version: str) -> str:
    """Keeps the nodes of earlier versions, and gives this version's node all other functions."""
    nodes = [node for node in re.findall(r"PERCH_[\d.]+ \{.*?\};\n", old, re.DOTALL)
             if not node.startswith(f"PERCH_{version} ")]
    added = sorted(names - set(re.findall(r"perch_\w+", "".join(nodes))))
    if added:
        lines = "".join(f"    {name};\n" for name in added)
        others = "" if nodes else "local:\n    *;\n"
        nodes.append(f"PERCH_{version} {{\nglobal:\n{lines}{others}}};\n")
    return "\n".join(["/* Written by ./dev test-abi --refresh. */\n", *nodes])


def refresh(version: str) -> None:
    text = declarations()
    BASELINE.write_text(text)
    VERSION_SCRIPT.write_text(version_script(VERSION_SCRIPT.read_text(), functions(text), version))


if __name__ == "__main__":
    refresh(sys.argv[1])
