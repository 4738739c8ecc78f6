"""Spans from outside, the schedule of a recording, and --pid."""

import os
import re
import socket
from pathlib import Path

import pytest
from control.controlling import PROGRAMS, finish, launched, tell, told
from project import BIN, BUILD, run
from recorder.recording import DETAILS, compiled, java, objects, record, replay, verified


@pytest.fixture(scope="module")
def command(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classes")
    return [java(), *compiled(folder, PROGRAMS / "Calls", PROGRAMS / "Restless")]


def events(trace, *kinds):
    return replay("dump", trace, *(f"--kind={kind}" for kind in kinds))


def jvm_of(process):
    return int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())


@pytest.mark.parametrize("detail", DETAILS)
def test_each_call_is_a_span(command, detail, tmp_path):
    trace = tmp_path / "t.qtr"
    options = ["--span=Calls.quote", "--span=Calls.[fg]*", f"--detail={detail}"]
    assert record(trace, *command, "Calls", options=options).stderr == ""
    edges, items = events(trace, "span_begin", "span_end"), objects(trace, "--type=Calls$Item")
    story = [(edge["position"], edge["kind"][5] + edge["detail"][6]) for edge in edges]
    story += [(int(item["birth"]), "I") for item in items]
    expected = "bq I bq I bq I I eq I eq I eq bf I ef I bg eg"
    assert " ".join(word for _, word in sorted(story)) == expected
    # Its caller drops the outermost call's result.
    assert int(items[5]["death"]) > edges[5]["position"]


def test_a_pattern_that_matches_nothing_is_named(command, tmp_path):
    done = record(tmp_path / "t.qtr", *command, "Calls", options=["--span=Calls.qoute"])
    assert done.stderr == "qtr-record: no method that was loaded matches Calls.qoute\n"
    assert done.returncode == 0


@pytest.mark.parametrize(
    ("option", "status", "words"),
    [
        ("--paused", 0, "never started"),
        ("--start-at=Calls.never", 125, "ended before the point to start at"),
        ("--start-at=1h", 125, "ended before the point to start at"),
        ("--start-at=5x", 2, "'5x' is no duration"),
        ("--duration=0", 2, "'0' is no duration"),
        ("--span=quote", 2, "'quote' names no method"),
    ],
)
def test_no_trace_is_explained(command, option, status, words, tmp_path):
    trace = tmp_path / "t.qtr"
    trace.write_text("an earlier one")
    done = record(trace, *command, "Calls", options=[option])
    assert (done.returncode, trace.read_text()) == (status, "an earlier one")
    assert words in done.stderr


def test_a_timed_recording_ends_and_the_program_carries_on(command, tmp_path):
    trace, options = tmp_path / "t.qtr", ["--start-at=300ms", "--duration=0.2"]
    with launched(trace, *command, "Restless", 1, options=options) as process:
        while not trace.exists() or tell(process.pid, "mark", "m").returncode == 0:
            assert process.poll() is None
        verified(trace)
        assert finish(process) == ("ready\n", "")


def test_marks_and_a_second_trace(command, tmp_path):
    (tmp_path / "t-2.qtr").write_text("an earlier one")
    with launched(tmp_path / "t.qtr", *command, "Restless", 0, options=[]) as process:
        jvm = jvm_of(process)
        told(jvm, "mark", "größe: 1")
        first = told(jvm, "stop")
        assert "not recording" in tell(jvm, "mark", "lost").stderr
        assert told(jvm, "stop") == first
        second = told(jvm, "start")
        assert told(jvm, "start") == second
        assert finish(process) == ("ready\n", "")
    assert (first.name, second.name) == ("t.qtr", "t-3.qtr")
    assert (tmp_path / "t-2.qtr").read_text() == "an earlier one"
    assert [mark["detail"] for mark in events(first, "mark")] == ["probe", "größe: 1"]
    verified(second)


def test_a_program_restarts_its_own_recording(tmp_path):
    flags = compiled(tmp_path, PROGRAMS / "Again", jars=[BUILD / "lib/qtrtrace.jar"])
    done = record(tmp_path / "t.qtr", java(), *flags, "Again", options=["--paused"])
    assert (done.returncode, done.stderr) == (0, "")
    for count in range(1, 11):
        trace = tmp_path / ("t.qtr" if count == 1 else f"t-{count}.qtr")
        assert len(objects(trace, "--type=Again$Item")) == count
        verified(trace)


def test_several_jvms_are_told_apart(command, tmp_path):
    script = '"$@" Calls; "$@" Restless 0 & echo $!; wait'
    done = record(tmp_path / "t.qtr", "sh", "-c", script, "sh", *command)
    [second] = [word for word in done.stdout.split() if word.isdigit()]
    lines = done.stderr.splitlines()
    assert len(lines) == 2
    assert re.search(r"/t\.qtr .*: Calls, process \d+$", lines[0])
    assert re.search(rf"/t\.{second}\.qtr .*: Restless, process {second}$", lines[1])


def test_it_opens_no_port(command, tmp_path):
    with launched(tmp_path / "t.qtr", *command, "Restless", 0) as process:
        jvm = jvm_of(process)
        targets = [os.readlink(each) for each in Path(f"/proc/{jvm}/fd").iterdir()]
        sockets = {target[len("socket:[") : -1] for target in targets if "socket:" in target}
        local = {line.split()[6] for line in Path("/proc/net/unix").read_text().splitlines()}
        finish(process)
    assert sockets
    assert sockets <= local


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as another user")
def test_another_user_is_not_obeyed(command, tmp_path):
    nobody = 65534
    with launched(tmp_path / "t.qtr", *command, "Restless", 0) as process:
        address = f"\0qtrtrace-{os.stat('/proc/self/ns/pid').st_ino}-{jvm_of(process)}"
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as client:
            os.seteuid(nobody)
            try:
                client.connect(address)
            finally:
                os.seteuid(0)
            with pytest.raises(ConnectionError):
                client.send(b"start")
                client.recv(100)
                client.send(b"start")
        assert "never started" in finish(process)[1]


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["start"], 125, "no JVM that runs under the agent"),
        (["pause"], 2, "--pid takes start, stop or mark NAME"),
        (["mark"], 2, "--pid takes start, stop or mark NAME"),
        (["--paused", "start"], 2, "excludes"),
    ],
)
def test_wrong_requests(words, status, message):
    done = run("sh", "-c", 'exec "$0" --pid $$ "$@"', BIN / "qtr-record", *words)
    assert done.returncode == status
    assert message in done.stderr
