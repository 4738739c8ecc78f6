"""Frames that park, overflow or are redefined in the middle of what the recorder follows."""

import zipfile
from pathlib import Path

import pytest
from recording import ASM, compiled, java, jdks, objects, record_unchanged, replay, verified

PROGRAM = Path(__file__).parent / "programs/Interrupted"


def recorded(folder, jdk, flag, *arguments):
    trace, flags = folder / "t.qtr", compiled(folder, PROGRAM, jdk=jdk, jars=[ASM])
    done = record_unchanged(trace, java(jdk), flag, *flags, "Interrupted", *arguments)
    assert done.returncode == 0
    assert replay("gaps", trace) == []
    verified(trace)
    return trace, done.stdout


@pytest.mark.parametrize("jdk", jdks(since=21))
def test_constructors_move_with_their_virtual_thread(tmp_path, jdk):
    trace, _ = recorded(tmp_path, jdk, "-Djdk.virtualThreadScheduler.parallelism=1", "parking")
    outers = objects(trace, "--type=Interrupted$Outer", "--with=stack")
    inners = objects(trace, "--type=Interrupted$Outer$Inner", "--with=stack")
    assert [row["fate"] for row in outers + inners] == ["outlived"] * 4
    assert [row["stack"] for row in inners] == [row["stack"] for row in outers]


@pytest.mark.parametrize("jdk", jdks(since=25))
def test_a_lock_may_move_while_a_virtual_thread_waits_for_it(tmp_path, jdk):
    recorded(tmp_path, jdk, "-Xmx16m", "blocking")


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
def test_a_store_that_overflows_the_stack_holds_up_no_other(tmp_path, jdk):
    recorded(tmp_path, jdk, "-Xint", "overflow")


@pytest.mark.parametrize("jdk", jdks(quick=[21]))
def test_lines_follow_a_redefinition_and_the_jvms_choice_of_two(tmp_path, jdk):
    with zipfile.ZipFile(tmp_path / "agent.jar", "w") as jar:
        jar.writestr(
            "META-INF/MANIFEST.MF", "Premain-Class: Interrupted\nCan-Redefine-Classes: true\n"
        )
    trace, printed = recorded(
        tmp_path, jdk, f"-javaagent:{tmp_path}/agent.jar", "redefinition", tmp_path
    )
    divisions = objects(trace, "--type=java.lang.ArithmeticException", "--site=Interrupted*")
    throwables = objects(trace, "--site=Interrupted$Moving.make*", "--with=stack")
    lines = [
        f"{division['site'].split(':')[1]} {throwable['stack'].split(';')[1].split(':')[1]}"
        for division, throwable in zip(divisions, throwables, strict=True)
    ]
    assert lines == printed.splitlines()
