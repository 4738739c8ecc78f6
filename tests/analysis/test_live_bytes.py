"""The replayed heap at a full collection is as large as the JVM says, within 2%."""

from pathlib import Path

import pytest
from heap_log import exact_collections, live_bytes_by_collection
from project import BIN, DEFAULT_JDK, ROOT, ask, output_of


def assert_largest_collection_agrees(trace):
    recorded = ask("summary", trace)["collections"]
    logged = {gc: size for gc, size in live_bytes_by_collection(trace).items() if gc < recorded}
    gc = max(logged, key=logged.get)
    replayed = ask("heap", trace, "--at", f"gc:{gc}", "--by", "all")[0]["bytes"]
    print(f"collection {gc}: {logged[gc]} bytes in the JVM, {replayed} in the replay")
    assert replayed == pytest.approx(logged[gc], rel=0.02)


def test_a_small_server(record):
    assert_largest_collection_agrees(record("Server", "leak"))


@pytest.mark.long
@pytest.mark.parametrize("workload", ["h2", "jython", "luindex"])
def test_workload(workload, tmp_path):
    wrapper = Path(__file__).parent / "programs/CollectDuring.java"
    output_of(DEFAULT_JDK / "bin/javac", "-d", tmp_path, wrapper)
    java, *arguments = output_of(ROOT / "tests/workloads/run", "command", workload).splitlines()
    path = arguments.index("-cp") + 1
    arguments[path : path + 1] = [f"{arguments[path]}:{tmp_path}", "CollectDuring"]
    trace = tmp_path / "run.qtr"
    output_of(BIN / "qtr-record", "-o", trace, "--", java, *exact_collections(trace), *arguments)
    assert_largest_collection_agrees(trace)
    trace.unlink()
