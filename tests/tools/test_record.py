"""qtr-record on real JVMs, with a stub in the agent's place."""

import contextlib
import os
import pty
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from project import BIN, BUILD, DEFAULT_JDK, JDKS, output_of, run

HERE = Path(__file__).parent
JAVA = DEFAULT_JDK / "bin/java"
SHELL = ["sh", "-c", '"$@"; exit $?', "sh"]
each_jdk = pytest.mark.parametrize("jdk", JDKS, ids=str)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    (folder / "bin").mkdir()
    (folder / "lib").mkdir()
    shutil.copy(BIN / "qtr-record", folder / "bin")
    shutil.copy(BUILD / "lib/libqtr_preload.so", folder / "lib")
    agent = folder / "lib/libqtr_agent.so"
    output_of("cc", "-shared", "-fPIC", HERE / "stub_agent.c", "-o", agent)
    output_of(DEFAULT_JDK / "bin/javac", "--release", "8", "-d", folder, HERE / "Guest.java")
    return folder


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def record(prefix):
    return prefix / "bin/qtr-record"


@pytest.fixture
def guest(prefix):
    return ["-cp", prefix, "Guest"]


def files():
    return sorted(os.listdir())


def assert_refused(done, status, words):
    assert (done.returncode, done.stdout) == (status, "")
    assert done.stderr.count("\n") == 1
    assert words in done.stderr


@each_jdk
@pytest.mark.parametrize("wrapper", [[], SHELL], ids=["direct", "script"])
def test_streams_and_status_pass_through(record, guest, jdk, wrapper):
    done = run(record, "--", *wrapper, jdk / "bin/java", *guest, "echo", 7, input="hello\n")
    assert (done.returncode, done.stdout, done.stderr) == (7, "hello\n", "to stderr\n")
    assert files() == ["run.qtr"]


@each_jdk
def test_forked_jvm_gets_its_own_trace(record, guest, jdk):
    done = run(record, "--", jdk / "bin/java", *guest, "fork")
    assert (done.returncode, done.stderr) == (0, "")
    assert len(files()) == 2


@each_jdk
def test_jdk_tools_are_recorded(record, jdk):
    plain = run(jdk / "bin/javac", "-version")
    done = run(record, "--", jdk / "bin/javac", "-version")
    assert (done.returncode, done.stdout, done.stderr) == (0, plain.stdout, plain.stderr)
    assert files() == ["run.qtr"]


@pytest.mark.parametrize("way", ["direct", "no-forks", "script", "argument-file"])
def test_agent_is_loaded_once_and_last(record, prefix, way):
    debugger = f"-agentpath:{prefix}/lib/libqtr_agent.so=file=other.qtr,status=other.txt"
    options = ["-cp", prefix, debugger, "-Dx=y"]
    if way == "argument-file":
        Path("options").write_text(" ".join(map(str, options)))
        options = ["@options"]
    before = {"script": ["--", *SHELL], "no-forks": ["--no-forks", "--"]}.get(way, ["--"])
    seen = output_of(record, *before, JAVA, *options, "Guest", "options", "-javaagent:an-argument")
    agents = [line for line in seen.splitlines() if line.startswith("-agentpath")]
    assert len(agents) == 2
    assert agents[0] == debugger
    assert "run.qtr" in agents[1]


def test_no_forks_leaves_the_environment_alone(record, guest):
    assert output_of(record, "--no-forks", JAVA, *guest, "variable", "LD_PRELOAD") == "null\n"
    output_of(record, "--force", "--no-forks", JAVA, *guest, "fork")
    assert files() == ["run.qtr"]


@each_jdk
def test_embedded_keeps_the_users_options(record, guest, jdk):
    environment = os.environ | {"JAVA_TOOL_OPTIONS": "-Dmine=1"}
    name = """it's "odd".qtr"""
    command = [jdk / "bin/java", *guest, "options"]
    assert "-Dmine=1" in output_of(record, "--embedded", "-o", name, *command, env=environment)
    assert files() == [name]


def test_installation_in_a_folder_with_a_space(prefix, guest, tmp_path_factory):
    moved = shutil.copytree(prefix, tmp_path_factory.mktemp("moved") / "my tools")
    done = run(moved / "bin/qtr-record", JAVA, *guest, "echo", 0, input="\n")
    assert (done.returncode, done.stderr) == (0, "to stderr\n")
    output_of(moved / "bin/qtr-record", "-o", "script.qtr", *SHELL, JAVA, *guest, "quiet")
    assert files() == ["run.qtr", "script.qtr"]


def test_preloaded_library_needs_only_libc():
    needed = output_of("readelf", "--dynamic", BUILD / "lib/libqtr_preload.so")
    assert "libc.so" in needed
    assert "stdc++" not in needed


def test_options_reach_the_agent(record, guest):
    options = "--detail calls --snapshot-every 0.5 --max-size 2MB --buffer-budget 1GiB"
    output_of(record, *options.split(), "--", JAVA, *guest, "quiet")
    assert set(Path("run.qtr").read_text().split(",")) >= {
        "detail=calls",
        "snapshot-every=0.5",
        "max-size=2000000",
        f"buffer-budget={2**30}",
    }


def test_output_name_is_taken_from_where_the_command_began(record, guest):
    folder = Path("100%p, more")
    folder.mkdir()
    script = ["sh", "-c", 'cd /; echo $$; exec "$@"', "sh"]
    pid = output_of(record, "-o", "a,5%-%%p-%p.qtr", *script, JAVA, *guest, "quiet", cwd=folder)
    assert os.listdir(folder) == [f"a,5%-%p-{pid.strip()}.qtr"]


def test_existing_trace_needs_force(record, guest):
    Path("run.qtr").write_text("precious")
    assert_refused(run(record, JAVA, *guest, "options"), 125, "--force")
    assert_refused(run(record, "--force", "no-such-command"), 127, "no-such-command")
    assert_refused(run(record, "--force", HERE / "Guest.java"), 126, "Permission denied")
    assert Path("run.qtr").read_text() == "precious"
    output_of(record, "--force", JAVA, *guest, "quiet")
    assert files() == ["run.qtr"]
    assert "file=" in Path("run.qtr").read_text()


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([], 2, "no command"),
        (["--detail", "all", "true"], 2, "lifetimes, calls or uses"),
        (["--snapshot-every", "0", "true"], 2, "above 0"),
        (["--max-size", "lots", "true"], 2, "--max-size"),
        (["--unknown", "true"], 2, "--unknown"),
        (["--no-forks", "true"], 2, "is not java"),
        (["--force", "-o", ".", "true"], 2, "not a regular file"),
        (["-o", "missing/run.qtr", "true"], 125, "cannot write"),
        (["true"], 125, "started no JVM"),
        (["sh", "-c", "exit 3"], 3, "started no JVM"),
    ],
)
def test_mistakes_get_one_line(record, arguments, status, words):
    assert_refused(run(record, *arguments), status, words)
    assert files() == []


def test_recording_failure_shows_in_one_line_and_the_status(record, guest, monkeypatch):
    monkeypatch.setenv("STUB_ERROR", "disk full")
    assert_refused(run(record, JAVA, *guest, "quiet"), 125, "disk full")
    silenced = ["sh", "-c", '"$@" 2>/dev/null', "sh"]
    assert_refused(run(record, "--force", *silenced, JAVA, *guest, "quiet"), 125, "disk full")


def test_no_temporary_file_is_left(record, guest, monkeypatch):
    monkeypatch.setenv("TMPDIR", ".")
    output_of(record, JAVA, *guest, "quiet")
    assert files() == ["run.qtr"]


@pytest.mark.parametrize(
    ("sent", "status", "output"),
    [(signal.SIGTERM, 143, "hook ran\n"), (signal.SIGKILL, -signal.SIGKILL, "")],
)
def test_signals_reach_the_program(record, guest, sent, status, output):
    command = [record, JAVA, *guest, "wait"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout.readline() == "ready\n"
        process.send_signal(sent)
        assert process.communicate(timeout=30)[0] == output
    assert process.returncode == status


def test_death_by_signal_passes_through(record):
    assert run(record, "sh", "-c", "kill -USR1 $$").returncode == -signal.SIGUSR1


COUNT_INTERRUPTS = """
import signal, subprocess, sys
subprocess.run(sys.argv[1:])
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
print("ready", flush=True)
signal.sigwait([signal.SIGINT])
print("twice" if signal.sigtimedwait([signal.SIGINT], 0.3) else "once")
"""


def test_on_a_terminal_ctrl_c_arrives_once_and_the_trace_is_named(record, guest):
    terminal, program_side = pty.openpty()
    command = [
        "setsid",
        "--ctty",
        record,
        sys.executable,
        "-c",
        COUNT_INTERRUPTS,
        JAVA,
        *guest,
        "-",
    ]
    with subprocess.Popen(command, stdin=program_side, stdout=program_side, stderr=program_side):
        os.close(program_side)
        shown = b""
        while b"ready" not in shown:
            shown += os.read(terminal, 1024)
        os.write(terminal, b"\x03")
        with contextlib.suppress(OSError):  # Reading a terminal that nobody holds fails.
            while text := os.read(terminal, 1024):
                shown += text
    os.close(terminal)
    assert b"once" in shown
    assert f"wrote {Path.cwd()}/run.qtr".encode() in shown
