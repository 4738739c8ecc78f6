"""The folders include each other only as docs/architecture.md says."""

import re

from project import ROOT

PUBLIC_HEADERS = {f"qtrtrace/{path.name}": path for path in ROOT.glob("*/include/qtrtrace/*.h")}


def test_includes_follow_the_table():
    page = (ROOT / "docs/architecture.md").read_text()
    rows = re.findall(r"^\| `([\w/]+)/` \|[^|]*\|([^|]*)\|$", page, re.MULTILINE)
    allowed = {folder: {folder, *re.findall(r"`([\w/]+)`", uses)} for folder, uses in rows}
    found = {folder: {folder} for folder in allowed}
    for folder in allowed:
        for source in [*(ROOT / folder).rglob("*.cc"), *(ROOT / folder).rglob("*.h")]:
            for name in re.findall(r'#include "(.*)"', source.read_text()):
                path = PUBLIC_HEADERS.get(name, ROOT / name)
                found[folder] |= {other for other in allowed if path.is_relative_to(ROOT / other)}
    assert len(allowed) >= 10
    assert found == allowed
