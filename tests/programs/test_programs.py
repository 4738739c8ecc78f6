"""Real programs run unchanged under the recorder, and their traces verify."""

import shutil
from pathlib import Path

import pytest
from project import BIN, ROOT, ask, output_of, run

HERE = Path(__file__).parent
WORKLOADS = [ROOT / "tests/workloads/run", "--suite", HERE]


def assert_verifies(trace):
    result = ask("verify", trace)
    assert result["mismatches"] == 0
    assert result["snapshots"] >= 2


@pytest.mark.parametrize("name", output_of(*WORKLOADS, "list").split())
def test_program_runs_unchanged_and_verifies(name, tmp_path):
    command = output_of(*WORKLOADS, "command", name, "--size", "small").splitlines()
    plain = run(*command)
    recorded = run(BIN / "qtr-record", "--snapshot-every", 1, "--", *command, cwd=tmp_path)
    assert (plain.returncode, recorded.returncode) == (0, 0), recorded.stderr
    assert (recorded.stdout, recorded.stderr) == (plain.stdout, plain.stderr)
    assert_verifies(tmp_path / "run.qtr")


@pytest.mark.long
def test_maven_test_run_gives_a_trace_for_each_jvm(tmp_path):
    project = shutil.copytree(HERE / "maven", tmp_path / "project")
    maven = ["mvn", "--batch-mode", "--quiet", "test"]
    output_of(*maven, cwd=project)  # Downloads what it needs, outside the recording.
    plain = run(*maven, "--offline", cwd=project)
    options = ["-o", "../%p.qtr", "--snapshot-every", 0.2]
    recorded = run(BIN / "qtr-record", *options, "--", *maven, "--offline", cwd=project)
    assert (recorded.returncode, recorded.stdout, recorded.stderr) == (
        0,
        plain.stdout,
        plain.stderr,
    )

    items = []
    for trace in tmp_path.glob("*.qtr"):
        assert_verifies(trace)
        rows = ask("types", trace, "--type", "*Test$Item")
        items.append([(row["type"], row["objects"]) for row in rows])
    assert sorted(items) == [[], [("QueueTest$Item", 1000)], [("StreamTest$Item", 500)]]
