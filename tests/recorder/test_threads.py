"""Order between threads, virtual threads, and more objects than there are handles."""

from collections import Counter

import pytest
from project import DEFAULT_JDK, output_of
from recording import AGENT, compiled, java, jdks, objects, record, replay, verified


@pytest.mark.parametrize("jdk", jdks(quick=[8, 17, 25]))
def test_contended_stores_keep_their_order(tmp_path, jdk):
    trace = tmp_path / "t.qtr"
    command = [java(jdk), *compiled(tmp_path, "Contention", jdk=jdk), "Contention", 2000]
    assert record(trace, *command, options=["--snapshot-every=0.1"]).returncode == 0
    assert verified(trace, snapshots=3)["races"] == 0


@pytest.mark.parametrize("jdk", jdks(since=21))
@pytest.mark.parametrize("count", [3000, pytest.param(100_000, marks=pytest.mark.long)])
def test_virtual_threads(tmp_path, jdk, count):
    trace = tmp_path / "t.qtr"
    flags = ["-Xmx128m", *compiled(tmp_path, "VirtualThreads", jdk=jdk)]
    options = ["--snapshot-every=0.3", "--detail=calls"]
    done = record(trace, java(jdk), *flags, "VirtualThreads", count, options=options)
    assert (done.returncode, done.stderr) == (0, "")
    verified(trace)
    assert replay("gaps", trace) == []

    made = objects(trace, *(f"--type=VirtualThreads${k}" for k in ("Before", "After", "Parked")))
    once_each = Counter(f"v{i}" for i in range(count))
    for kind in ("$Before", "$After"):
        assert Counter(row["thread"] for row in made if row["type"].endswith(kind)) == once_each
    assert [row["type"] for row in made if not row["death"]] == ["VirtualThreads$Parked"]


def churn(tmp_path, jdk, count, options):
    trace = tmp_path / "t.qtr"
    agent = f"-agentpath:{AGENT}=file={trace},{options}"
    output_of(java(jdk), agent, *compiled(tmp_path, "Churn", jdk=jdk), "Churn", count, timeout=3600)
    verified(trace, snapshots=2)
    (items,) = replay("types", trace, "--type", "Churn$Item")
    assert items["objects"] == count
    return trace


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
def test_handles_are_reused(tmp_path, jdk):
    trace = churn(tmp_path, jdk, 600_000, "handles=100000,snapshot-every=0.1")
    items = objects(trace, "--type", "Churn$Item")
    assert len({row["id"] for row in items}) == 600_000
    # Each thread keeps one item for each power of two from 64 to its count.
    assert sum(not row["death"] for row in items) == 4 * 12


@pytest.mark.long
def test_more_objects_than_handles(tmp_path):
    churn(tmp_path, DEFAULT_JDK, 2**31 + 2**26, "snapshot-every=5").unlink()
