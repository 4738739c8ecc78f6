"""A recording that starts late is as exact from there as any other."""

import random
import time

import pytest
from control.controlling import PROGRAMS, finish, launched, tell, told
from project import ROOT, output_of
from recorder.recording import (
    DETAILS,
    WORKLOADS,
    compiled,
    java,
    jdks,
    objects,
    record,
    release,
    replay,
    verified,
    workload,
)

SUITES = {
    name: suite
    for suite in (ROOT / "tests/workloads", ROOT / "tests/programs")
    for name in output_of(WORKLOADS, "--suite", suite, "list").split()
}


def record_late(folder, jdk, *arguments):
    trace, flags = folder / "t.qtr", compiled(folder, PROGRAMS / "Late", jdk=jdk)
    done = record(trace, java(jdk), *flags, "Late", *arguments, options=["--start-at=Late.begin"])
    assert (done.returncode, done.stderr) == (0, "")
    verified(trace)
    assert replay("gaps", trace) == []
    stamps = objects(trace, "--type=Late$Stamp", "--with=stack")
    assert [row["stack"] for row in stamps] == done.stdout.split()
    assert len(stamps) == 5

    first, second = (int(row["birth"]) for row in objects(trace, "--type=Late$Marker"))
    old, framed, dropped = (
        objects(trace, f"--type=Late${name}")[0] for name in ("Old", "Framed", "Dropped")
    )
    assert {row["site"] for row in (old, framed, dropped)} == {"(initial heap)"}
    assert old["death"] == ""
    assert first < int(framed["death"]) < int(dropped["death"]) < second
    return trace


@pytest.mark.parametrize("jdk", jdks())
def test_what_was_under_way_has_its_stack_and_its_death(jdk, tmp_path):
    trace = record_late(tmp_path, jdk)
    # Only the VM refers to a lambda that captures nothing.
    lambdas = objects(trace, "--type=Late$$Lambda*")
    assert [row["death"] for row in lambdas] == ["", ""]
    assert "123456" in str(replay("dump", trace, "--kind=native_alloc"))


@pytest.mark.parametrize("jdk", jdks(since=21))
def test_the_same_in_a_parked_virtual_thread(jdk, tmp_path):
    record_late(tmp_path, jdk, "virtual")


def restart_often(folder, jdk, *arguments, flags=(), options=("--paused",)):
    command = [java(jdk), *flags, *compiled(folder, PROGRAMS / "Restless", jdk=jdk), "Restless"]
    dice, traces = random.Random(release(jdk)), []
    options = [*options, "--snapshot-every=0.1", f"--detail={DETAILS[release(jdk) % 3]}"]
    with launched(folder / "t.qtr", *command, *arguments, options=options) as process:
        assert process.stdout.readline() == "ready\n"
        for _ in range(4):
            time.sleep(dice.uniform(0, 0.4))
            traces.append(told(process.pid, "start"))
            time.sleep(dice.uniform(0, 0.2))
            assert told(process.pid, "stop") == traces[-1]
        finish(process)
    assert [trace.name for trace in traces] == ["t.qtr", "t-2.qtr", "t-3.qtr", "t-4.qtr"]
    for trace in traces:
        verified(trace)
        assert replay("gaps", trace) == []


@pytest.mark.parametrize("jdk", jdks(quick=[8, 17]))
def test_restarts_among_64_threads(jdk, tmp_path):
    restart_often(tmp_path, jdk, 64)


@pytest.mark.parametrize("jdk", jdks(since=21, quick=[25]))
def test_restarts_among_virtual_threads(jdk, tmp_path):
    restart_often(tmp_path, jdk, 100, "virtual")


@pytest.mark.parametrize("jdk", jdks(quick=[21]))
def test_restarts_of_a_recording_that_began_with_the_jvm(jdk, tmp_path):
    restart_often(tmp_path, jdk, 4, flags=["-Xcheck:jni"], options=[])


@pytest.mark.long
@pytest.mark.parametrize("collector", ["Serial", "Parallel", "Z", "Shenandoah"])
@pytest.mark.parametrize("jdk", jdks(since=25))
def test_restarts_under_each_collector(jdk, collector, tmp_path):
    restart_often(tmp_path, jdk, 8, flags=[f"-XX:+Use{collector}GC", "-Xmx256m"])


@pytest.mark.long
@pytest.mark.parametrize("jdk", jdks())
@pytest.mark.parametrize("name", SUITES)
def test_real_programs_at_random_moments(name, jdk, tmp_path):
    command = workload(name, jdk, "--suite", SUITES[name], "--size=small")
    expected, dice, traces = output_of(*command), random.Random(f"{name}{release(jdk)}"), set()
    while len(traces) < 2:
        with launched(tmp_path / f"{len(traces)}.qtr", *command) as process:
            for _ in range(2):
                time.sleep(dice.uniform(0, 0.7))
                traces |= set(tell(process.pid, "start").stdout.split())
                time.sleep(dice.uniform(0, 0.4))
                tell(process.pid, "stop")
            assert finish(process)[0] == expected
    for trace in traces:
        verified(trace)
