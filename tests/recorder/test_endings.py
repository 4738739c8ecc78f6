"""However a recording ends, the program is unharmed and what was written can be read."""

import os
import resource
import signal
import subprocess
import time

import pytest
from project import BIN, run
from recording import AGENT, compiled, java, jdks, objects, record, replay, verified


def fates(trace):
    return {row["type"]: row["fate"] for row in objects(trace, "--type=Ending$*")}


def waiting(tmp_path, trace, *flags):
    agent = f"-agentpath:{AGENT}=file={trace}"
    command = [java(), agent, *flags, *compiled(tmp_path, "Ending"), "Ending", "wait"]
    program = subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        cwd=tmp_path,
        # A shell starts its background jobs with Ctrl-C ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert program.stdout.readline() == b"ready\n"
    return program


def test_halt_gives_a_complete_trace(tmp_path):
    trace = tmp_path / "t.qtr"
    assert record(trace, java(), *compiled(tmp_path, "Ending"), "Ending", "halt").returncode == 3
    verified(trace)
    assert fates(trace) == {"Ending$Kept": "outlived", "Ending$Dropped": "died"}


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_polite_signal_gives_a_complete_trace(number, tmp_path):
    trace = tmp_path / "t.qtr"
    with waiting(tmp_path, trace) as program:
        program.send_signal(number)
        program.wait()
    verified(trace)
    assert fates(trace) == {"Ending$Kept": "outlived", "Ending$Dropped": "died"}


@pytest.mark.parametrize("ending", ["kill", "crash"])
def test_an_idle_thread_is_on_disk_before_a_sudden_end(ending, tmp_path):
    trace = tmp_path / "t.qtr"
    expected = {"Ending$Kept": "unknown", "Ending$Dropped": "died"}
    flags = ["-XX:-CreateCoredumpOnCrash"]
    with waiting(tmp_path, trace, *flags) as program:
        deadline = time.monotonic() + 60
        while fates(trace) != expected and time.monotonic() < deadline:
            time.sleep(0.3)
        program.send_signal(signal.SIGKILL if ending == "kill" else signal.SIGSEGV)
        assert program.wait() != 0
    assert not replay("summary", trace)["complete"]
    assert fates(trace) == expected


@pytest.mark.parametrize("jdk", jdks(quick=[8, 17, 25]))
@pytest.mark.parametrize("flag", ["-XX:+UseG1GC", "-XX:+ExitOnOutOfMemoryError"])
def test_a_full_heap_gives_a_complete_trace(tmp_path, jdk, flag):
    trace = tmp_path / "t.qtr"
    command = [java(jdk), "-Xmx16m", flag, *compiled(tmp_path, "Ending", jdk=jdk), "Ending", "fill"]
    plain, done = run(*command), record(trace, *command)
    assert done.returncode == plain.returncode != 0
    assert done.stdout == plain.stdout
    assert "qtr-record" not in done.stderr
    verified(trace)
    assert 8 << 20 < replay("summary", trace)["peak_live_bytes"] < 16 << 20


def test_a_killed_jvm_is_named(tmp_path):
    command = [
        java(),
        "-XX:OnOutOfMemoryError=kill -9 %p",
        "-Xmx16m",
        *compiled(tmp_path, "Ending"),
    ]
    done = record(tmp_path / "t.qtr", *command, "Ending", "fill")
    assert done.returncode == -signal.SIGKILL
    assert f"{tmp_path}/t.qtr is not complete" in done.stderr


@pytest.mark.parametrize("jdk", jdks(quick=[8, 17]))
@pytest.mark.parametrize("closed", [">&-", "<&- >&-", "<&- >&- 2>&-"])
def test_closed_streams_stay_out_of_the_trace(tmp_path, jdk, closed):
    trace = tmp_path / "t.qtr"
    script = ["sh", "-c", f'exec "$@" {closed}', "sh"]
    command = [java(jdk), *compiled(tmp_path, "Ending", jdk=jdk), "Ending", "churn"]
    assert run(*script, BIN / "qtr-record", "-o", trace, "--", *command).returncode == 0
    verified(trace)


@pytest.mark.parametrize("flag", ["-Xbogus", "-Xmx1k", "--add-modules=missing"])
def test_a_jvm_that_cannot_start_replaces_no_trace(tmp_path, flag):
    trace = tmp_path / "t.qtr"
    trace.write_text("precious")
    assert record(trace, java(), flag, "-version").returncode == 1
    assert os.listdir(tmp_path) == ["t.qtr"]
    assert trace.read_text() == "precious"


def test_force_replaces_what_a_link_leads_to(tmp_path):
    target, link = tmp_path / "target.qtr", tmp_path / "link.qtr"
    target.write_text("old")
    link.symlink_to(target)
    assert record(link, java(), "-version").returncode == 0
    assert link.is_symlink()
    verified(target)


def test_the_program_outlasts_a_write_error(tmp_path):
    trace = tmp_path / "t.qtr"
    command = [java(), "-XX:-UsePerfData", *compiled(tmp_path, "Ending"), "Ending", "churn"]

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    done = run(BIN / "qtr-record", "-o", trace, "--", *command, preexec_fn=limit_files)
    assert (done.stdout, done.returncode) == ("ready\nEnding$Kept\n", 125)
    assert done.stderr.count("\n") == 1
    assert "recording has stopped" in done.stderr
    assert not replay("summary", trace)["complete"]


@pytest.mark.parametrize("size", [20_000, 8_000_000])
def test_max_size_ends_a_recording_without_failing_it(size, tmp_path):
    trace = tmp_path / "t.qtr"
    command = [java(), *compiled(tmp_path, "Ending"), "Ending", "scatter"]
    done = record(trace, *command, options=[f"--max-size={size}"])
    assert (done.stdout, done.returncode) == ("ready\nEnding$Kept\n", 0)
    assert done.stderr.count("\n") == 1
    assert "maximum size" in done.stderr
    assert trace.stat().st_size <= size
    if size < 100_000:  # Not even the initial heap fits.
        assert not replay("summary", trace)["complete"]
        return
    assert trace.stat().st_size > size / 2
    verified(trace)
    assert fates(trace) == {"Ending$Kept": "outlived", "Ending$Dropped": "died"}
    assert "maximum size" in replay("gaps", trace)[0]["reason"]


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


def test_only_the_entry_points_are_exported():
    symbols = run("nm", "--dynamic", "--defined-only", "--format=just-symbols", AGENT).stdout
    api = [
        f"Java_qtrtrace_Qtr_{name}0"
        for name in ("begin", "end", "isAttached", "mark", "start", "stop")
    ]
    assert symbols.split() == ["Agent_OnLoad", *api]
