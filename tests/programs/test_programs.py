"""Real programs run unchanged under the recorder, and their traces verify."""

import shutil
from pathlib import Path

import pytest
from project import BIN, ask, output_of, run
from recording import (
    WORKLOADS,
    compiled,
    jars,
    java,
    jdks,
    record,
    record_unchanged,
    replay,
    verified,
    workload,
)

HERE = Path(__file__).parent
MOCKITO = [
    "org.junit.platform:junit-platform-console-standalone:1.14.2",
    "org.mockito:mockito-core:5.20.0",
    "net.bytebuddy:byte-buddy:1.17.7",
    "net.bytebuddy:byte-buddy-agent:1.17.7",
    "org.objenesis:objenesis:3.3",
]


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
@pytest.mark.parametrize("name", output_of(WORKLOADS, "--suite", HERE, "list").split())
def test_program_runs_unchanged_and_verifies(name, jdk, tmp_path):
    trace = tmp_path / "t.qtr"
    command = workload(name, jdk, "--suite", HERE, "--size=small", "--threads=64")
    record_unchanged(trace, *command, options=["--snapshot-every=0.3"])
    verified(trace, snapshots=2)


@pytest.mark.parametrize("jdk", jdks(since=11, quick=[17]))
def test_mockito_suite_runs_and_verifies(jdk, tmp_path):
    trace, libraries = tmp_path / "t.qtr", jars(*MOCKITO)
    flags = compiled(tmp_path, HERE / "mockito/OrdersTest", jdk=jdk, jars=libraries)
    launcher = [
        "org.junit.platform.console.ConsoleLauncher",
        "execute",
        "--select-class=OrdersTest",
    ]
    done = record(trace, java(jdk), *flags, *launcher, options=["--snapshot-every=1", "--no-forks"])
    assert done.returncode == 0, done.stdout + done.stderr
    assert " 6 tests successful" in done.stdout
    assert replay("gaps", trace) == []
    verified(trace, snapshots=2)


@pytest.mark.long
def test_maven_test_run_gives_a_trace_for_each_jvm(tmp_path):
    project = shutil.copytree(HERE / "maven", tmp_path / "project")
    maven = ["mvn", "--batch-mode", "--quiet", "test"]
    output_of(*maven, cwd=project)  # Downloads what it needs, outside the recording.
    plain = run(*maven, "--offline", cwd=project)
    options = ["-o", "../%p.qtr", "--snapshot-every", 0.2]
    recorded = run(BIN / "qtr-record", *options, "--", *maven, "--offline", cwd=project)
    assert (recorded.returncode, recorded.stdout) == (0, plain.stdout)
    stderr, *named = recorded.stderr.split("qtr-record: wrote ")
    assert stderr == plain.stderr
    assert ["surefirebooter" in line for line in named] == [False, True, True]

    items = []
    for trace in tmp_path.glob("*.qtr"):
        verified(trace, snapshots=2)
        rows = ask("types", trace, "--type", "*Test$Item")
        items.append([(row["type"], row["objects"]) for row in rows])
        # The tests reach the JDK's sites, and Surefire and JUnit are not taken for the user's code.
        lines = ask(
            "sites", trace, "--by", "line", "--under", "QueueTest.*", "--under", "StreamTest.*"
        )
        assert {row["line"].split("Test")[0] for row in lines} == {
            row["type"].split("Test")[0] for row in rows
        }
    assert sorted(items) == [[], [("QueueTest$Item", 1000)], [("StreamTest$Item", 500)]]
