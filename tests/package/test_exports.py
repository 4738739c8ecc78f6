"""libqtrtrace exports what its public headers declare, and nothing else."""

import re

from project import BUILD, ROOT, output_of

HEADERS = "".join(path.read_text() for path in ROOT.glob("*/include/qtrtrace/*.h"))
CLASSES = dict(re.findall(r"^(?:class|struct) QTR_API (\w+)(.*?)^};", HEADERS, re.M | re.S))
FUNCTIONS = set(re.findall(r"^QTR_API [^(]*?(\w+)\(", HEADERS, re.M))


def exported_names():
    """Each as its parts below the namespace, such as ("Table", "At")."""
    library = BUILD / "lib/libqtrtrace.so"
    listing = output_of("nm", "--dynamic", "--defined-only", "--demangle", "-j", library)
    for symbol in listing.splitlines():
        name = re.sub(r"^(vtable|typeinfo|typeinfo name) for |(\[abi:\w+\])?\(.*", "", symbol)
        assert name.startswith("qtrtrace::"), symbol
        yield tuple(name.replace("::telemetry::", "::").split("::")[1:])


def is_declared(name):
    if len(name) == 1:
        return name[0] in FUNCTIONS or name[0] in CLASSES
    return set(name[1:]) <= set(re.findall(r"~?\w+", CLASSES.get(name[0], "")))


def test_all_that_is_exported_is_declared():
    assert [name for name in exported_names() if not is_declared(name)] == []


def test_all_declared_functions_are_exported():
    assert "Replay" in FUNCTIONS
    assert FUNCTIONS - {name[0] for name in exported_names()} == set()


def test_the_bindings_use_only_public_headers():
    sources = "".join(path.read_text() for path in (ROOT / "python/native").iterdir())
    included = set(re.findall(r'#include "((?:libtrace|replay|recorder|tools)/.*)"', sources))
    assert included == {"tools/record/recording.h"}
