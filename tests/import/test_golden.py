"""The importers' golden traces, which every version must read, and the files that they are of."""

import json

import pytest
from importing import imported, rows
from project import ROOT

GOLDEN = ROOT / "tests/golden"
INPUTS = sorted(path for path in (GOLDEN / "inputs").iterdir() if path.suffix != ".names")


@pytest.mark.parametrize("source", INPUTS, ids=lambda path: path.stem)
def test_golden_trace_and_a_new_import_give_its_results(source, tmp_path):
    stored = GOLDEN / f"import_{source.stem}.qtr"
    expected = json.loads(stored.with_suffix(".json").read_text())
    for trace in (stored, imported(tmp_path, source, "--strict")):
        for question, table in expected.items():
            command, *options = question.split()
            # A later version may add columns.
            found = [{key: row[key] for key in table[0]} for row in rows(command, trace, *options)]
            assert found == table
