"""Real programs behave the same when recorded, and their replayed heaps equal the JVM's."""

import pytest
from project import BIN, DEFAULT_JDK, output_of
from recording import WORKLOADS, jdks, record_unchanged, replay, verified, workload

NAMES = output_of(WORKLOADS, "list").split()
THREADED = ["xalan", "lusearch", "sunflow"]


@pytest.mark.parametrize(("index", "name"), list(enumerate(NAMES)))
def test_small(tmp_path, index, name):
    launcher, *arguments = workload(name, DEFAULT_JDK, "--size=small")
    options = ["--detail", ["lifetimes", "calls"][index % 2], "--snapshot-every=0.3"]
    record_unchanged(tmp_path / "t.qtr", launcher, "-Xverify:all", *arguments, options=options)
    verified(tmp_path / "t.qtr")


@pytest.mark.long
@pytest.mark.parametrize("flags", [[], ["-Xverify:all"]], ids=["plain", "verify-all"])
@pytest.mark.parametrize("detail", ["lifetimes", "calls"])
@pytest.mark.parametrize("name", NAMES)
def test_default_size(tmp_path, name, detail, flags):
    launcher, *arguments = workload(name, DEFAULT_JDK)
    trace = tmp_path / "t.qtr"
    record_unchanged(trace, launcher, *flags, *arguments, options=["--detail", detail])
    assert replay("summary", trace)["complete"]
    trace.unlink()


@pytest.mark.long
@pytest.mark.parametrize("jdk", jdks())
@pytest.mark.parametrize("name", NAMES)
def test_snapshots_during_the_run(tmp_path, name, jdk):
    trace = tmp_path / "t.qtr"
    threads = ["--threads=64"] if name in THREADED else []
    record_unchanged(trace, *workload(name, jdk, *threads), options=["--snapshot-every=1"])
    verified(trace, snapshots=2)
    trace.unlink()


@pytest.mark.parametrize(
    "name",
    [name if name == "xalan" else pytest.param(name, marks=pytest.mark.long) for name in NAMES],
)
def test_no_use_after_death(tmp_path, name):
    trace = tmp_path / "t.qtr"
    record_unchanged(trace, *workload(name, DEFAULT_JDK, "--size=small"), options=["--detail=uses"])
    *late, total = output_of(BIN / "uses_after_death", trace, tmp_path / "copy.qtr").splitlines()
    assert late == []
    assert int(total.split()[0]) > 100_000
