"""Other agents, debuggers and threads that watch threads work as they do without the recorder."""

import zipfile
from pathlib import Path

import pytest
from project import BIN, DEFAULT_JDK, output_of, run
from recording import (
    ASM,
    compiled,
    java,
    jdks,
    objects,
    record,
    record_unchanged,
    release,
    verified,
)

PROGRAMS = Path(__file__).parent / "programs"


def meddle(tmp_path, jdk, option, detail):
    output_of("javac", "--release=8", "-cp", ASM, "-d", tmp_path, PROGRAMS / "Meddler.java")
    with zipfile.ZipFile(tmp_path / "agent.jar", "w") as jar:
        jar.writestr(
            "META-INF/MANIFEST.MF",
            "Premain-Class: Meddler\nCan-Retransform-Classes: true\n"
            "Can-Set-Native-Method-Prefix: true\n",
        )
    trace = tmp_path / "t.qtr"
    flags = [f"-Xbootclasspath/a:{tmp_path}:{ASM}", f"-javaagent:{tmp_path}/agent.jar={option}"]
    done = record_unchanged(trace, java(jdk), *flags, "Meddler", options=["--detail", detail])
    assert done.returncode == 0
    verified(trace)
    assert [row["death"] for row in objects(trace, "--type=Meddler$Kept")] == [""]
    return done.stdout


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
def test_an_agent_that_rewrites_every_class(tmp_path, jdk):
    assert meddle(tmp_path, jdk, "count", "lifetimes") == "true\n"


@pytest.mark.parametrize("jdk", jdks(quick=[11]))
@pytest.mark.parametrize("natives", ["set", "start0|fillInStackTrace"])
def test_an_agent_that_wraps_native_methods(tmp_path, jdk, natives):
    if release(jdk) > 11:
        pytest.skip("this JDK cannot add methods to a loaded class")
    assert meddle(tmp_path, jdk, natives, "calls") == "false\n"


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
def test_a_debugger_that_suspends_every_thread(tmp_path, jdk):
    output_of(DEFAULT_JDK / "bin/javac", "-d", tmp_path, PROGRAMS / "Debugger.java")
    trace = tmp_path / "t.qtr"
    debugged = [java(jdk), *compiled(tmp_path, PROGRAMS / "Debugged", jdk=jdk)]
    recorder = [BIN / "qtr-record", "-o", trace, "--snapshot-every=0.05", "--"]
    done = run(java(), "-cp", tmp_path, "Debugger", *recorder, *debugged, timeout=120)
    assert (done.returncode, done.stdout) == (0, "ended\n"), done.stderr
    verified(trace, snapshots=2)


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
def test_a_program_that_suspends_a_thread(tmp_path, jdk):
    if release(jdk) > 19:
        pytest.skip("this JDK cannot suspend a thread")
    trace = tmp_path / "t.qtr"
    command = [java(jdk), *compiled(tmp_path, PROGRAMS / "Debugged", jdk=jdk), "Debugged", "self"]
    done = record(trace, *command, options=["--snapshot-every=0.2"])
    assert (done.returncode, done.stdout) == (0, "ended\n"), done.stderr
    verified(trace)


@pytest.mark.parametrize("jdk", jdks(quick=[8, 25]))
def test_other_threads_stacks_show_no_probes(tmp_path, jdk):
    trace = tmp_path / "t.qtr"
    command = [java(jdk), *compiled(tmp_path, PROGRAMS / "Sampler", jdk=jdk), "Sampler"]
    done = record_unchanged(trace, *command)
    assert done.stdout == "[Sampler, Sampler$1, depth 1, locked in work]\n"
    verified(trace)


def test_a_child_with_its_parents_arguments(tmp_path):
    command = [java(), *compiled(tmp_path, PROGRAMS / "Relaunch"), "Relaunch"]
    done = record(tmp_path / "t.qtr", *command, options=["--embedded"])
    assert (done.returncode, done.stdout) == (0, "the child ran\n")
    assert len([verified(trace) for trace in tmp_path.glob("*.qtr")]) == 2
