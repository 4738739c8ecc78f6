"""However a recording ends, the program is unharmed and what was written can be read."""

import os
import resource
import signal
import subprocess
import time

import pytest
from project import BIN, run
from recording import AGENT, compiled, java, objects, record, replay, verified


def fates(trace):
    return {row["type"]: row["fate"] for row in objects(trace, "--type=Ending$*")}


def waiting(tmp_path, trace):
    command = [
        java(),
        f"-agentpath:{AGENT}=file={trace}",
        *compiled(tmp_path, "Ending"),
        "Ending",
        "wait",
    ]
    program = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert program.stdout.readline() == b"ready\n"
    return program


def test_halt_gives_a_complete_trace(tmp_path):
    trace = tmp_path / "t.qtr"
    assert record(trace, java(), *compiled(tmp_path, "Ending"), "Ending", "halt").returncode == 3
    verified(trace)
    assert fates(trace) == {"Ending$Kept": "outlived", "Ending$Dropped": "died"}


def test_sigterm_gives_a_complete_trace(tmp_path):
    trace = tmp_path / "t.qtr"
    with waiting(tmp_path, trace) as program:
        program.send_signal(signal.SIGTERM)
        program.wait()
    verified(trace)
    assert fates(trace) == {"Ending$Kept": "outlived", "Ending$Dropped": "died"}


def test_an_idle_thread_is_on_disk_before_a_kill(tmp_path):
    trace = tmp_path / "t.qtr"
    expected = {"Ending$Kept": "unknown", "Ending$Dropped": "died"}
    with waiting(tmp_path, trace) as program:
        deadline = time.monotonic() + 60
        while fates(trace) != expected and time.monotonic() < deadline:
            time.sleep(0.3)
        program.kill()
    assert not replay("summary", trace)["complete"]
    assert fates(trace) == expected


@pytest.mark.parametrize("limit", ["write error", "max size"])
def test_the_program_outlasts_its_trace(tmp_path, limit):
    trace = tmp_path / "t.qtr"
    command = [java(), "-XX:-UsePerfData", *compiled(tmp_path, "Ending"), "Ending", "churn"]
    size = 20_000

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))

    options = [f"--max-size={size}"] if limit == "max size" else []
    preexec_fn = None if options else limit_files
    done = run(BIN / "qtr-record", "-o", trace, *options, "--", *command, preexec_fn=preexec_fn)
    assert (done.stdout, done.returncode) == ("ready\nEnding$Kept\n", 125)
    assert done.stderr.count("\n") == 1
    assert "recording has stopped" in done.stderr
    assert not replay("summary", trace)["complete"]


def test_the_agent_alone_overwrites_nothing(tmp_path):
    trace = tmp_path / "t.qtr"
    trace.write_text("precious")
    done = run(java(), f"-agentpath:{AGENT}=file={trace}", "-version")
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "exists" in done.stderr
    assert trace.read_text() == "precious"


def test_a_bad_option_is_named():
    done = run(java(), f"-agentpath:{AGENT}=file={os.devnull},detail=all", "-version")
    assert done.returncode == 1
    assert "'detail=all'" in done.stderr


def test_only_the_entry_point_is_exported():
    symbols = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", AGENT).stdout
    assert symbols.split() == ["Agent_OnLoad"]
