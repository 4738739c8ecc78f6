"""Stores that race are replayed in the order in which they happened."""

from pathlib import Path

import pytest
from recording import compiled, java, jdks, record, replay, verified

RACES = Path(__file__).parent / "programs/Races"


@pytest.mark.parametrize("jdk", jdks(quick=[25]))
@pytest.mark.parametrize("how", ["element", "field", "static", "native", "copy", "clone"])
def test_the_stores_that_won_outlive_the_trace(tmp_path, jdk, how):
    trace = tmp_path / "t.qtr"
    command = [java(jdk), *compiled(tmp_path, RACES, jdk=jdk), "Races", how]
    done = record(trace, *command, options=["--snapshot-every=0.2"])
    assert (done.returncode, done.stderr) == (0, "")
    kept = {name: int(count) for name, count in map(str.split, done.stdout.splitlines())}
    rows = replay("types", trace, "--type=Races$?")
    assert len(kept) > 1
    assert {row["type"]: row["survivors"] for row in rows if row["survivors"]} == kept
    verified(trace)
    assert replay("gaps", trace) == []


@pytest.mark.parametrize("jdk", jdks(since=21))
def test_a_store_that_races_with_the_mounting_of_a_virtual_thread(tmp_path, jdk):
    trace, flags = tmp_path / "t.qtr", compiled(tmp_path, RACES.with_name("Joins"), jdk=jdk)
    assert record(trace, java(jdk), "-Xint", *flags, "Joins").returncode == 0
    verified(trace)
    assert replay("gaps", trace) == []
