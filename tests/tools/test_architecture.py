"""The folders are the layers that docs/architecture.md lists."""

import re
from collections import Counter
from pathlib import Path

from project import ROOT, output_of

PRODUCT = ("schema", "libtrace", "recorder", "replay", "python", "tools")
SUFFIXES = (".c", ".cc", ".h", ".java", ".py", ".pyi", ".js", ".capnp", ".sh")
MOST_FILES = 15

LISTED = output_of("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT)
SOURCES = [Path(n) for n in LISTED.splitlines() if n.endswith(SUFFIXES) and (ROOT / n).exists()]
PUBLIC = {f"qtrtrace/{path.name}": path for path in SOURCES if "include" in path.parts}
PRIVATE = [path for path in SOURCES if path.parts[0] in PRODUCT and "include" not in path.parts]


def table():
    page = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `([\w/]+)/` \|[^|]+\|([^|]*)\|$", page, re.MULTILINE)
    return {folder: set(re.findall(r"`([\w/]+)`", uses)) for folder, uses in rows}


def includes(path, brackets='""'):
    pattern = f"^#include {brackets[0]}(.*){brackets[1]}"
    return re.findall(pattern, (ROOT / path).read_text(), re.MULTILINE)


def implementer(header):
    """The folder of a public header's source file, if it has one."""
    name = header.stem + ".cc"
    sources = [p for p in PRIVATE if p.name == name and p.parts[0] == header.parts[0]]
    assert len(sources) <= 1, sources
    return str(sources[0].parent) if sources else None


def folders_used(path):
    used = set()
    for name in includes(path):
        if name in PUBLIC:
            owner = implementer(PUBLIC[name])
            used |= {owner} if owner else folders_used(PUBLIC[name])
        elif name.startswith(tuple(f"{top}/" for top in PRODUCT)):
            used.add(str(Path(name).parent))
    return used


def uses_found():
    owners = {path: str(path.parent) for path in PRIVATE}
    owners |= {path: owner for path in PUBLIC.values() if (owner := implementer(path))}
    found = {folder: set() for folder in owners.values()}
    for path, folder in owners.items():
        found[folder] |= folders_used(path) - {folder}
    return found


def test_each_folder_has_a_row():
    assert set(table()) == set(uses_found())


def test_each_folder_uses_only_those_listed_before_it():
    found, below, nearest = uses_found(), {}, {}
    for folder in table():
        assert found[folder] <= set(below), folder
        indirect = set().union(*(below[used] for used in found[folder]))
        below[folder] = found[folder] | indirect
        nearest[folder] = found[folder] - indirect
    assert table() == nearest


def test_no_folder_is_crowded():
    counts = Counter(path.parent for path in SOURCES if "include" not in path.parts)
    assert {folder: count for folder, count in counts.items() if count > MOST_FILES} == {}


def test_the_operating_system_has_one_home():
    system = re.compile(r"sys/|linux/|(unistd|fcntl|dlfcn|pthread|spawn|sched|poll|\w+intrin)\.h")
    users = {path for path in PRIVATE if any(map(system.match, includes(path, "<>")))}
    strays = {str(path) for path in users if not path.is_relative_to("libtrace/platform")}
    # It stands in for functions of the C library, and may not link the C++ runtime.
    assert strays == {"tools/record/preload.cc"}


def test_jni_enters_through_one_folder():
    users = {str(p.parent) for p in PRIVATE if {"jni.h", "jvmti.h"} & set(includes(p, "<>"))}
    assert users == {"recorder/jvm"}


def test_python_uses_public_headers_only():
    names = {name for path in PRIVATE if path.parts[0] == "python" for name in includes(path)}
    assert "qtrtrace/replay.h" in names
    assert [name for name in names if name.startswith(("libtrace/", "replay/"))] == []
