"""What the VM and the JDK's native methods do to the heap is in the trace."""

from pathlib import Path

import pytest
from project import output_of
from recording import compiled, java, jdks, objects, record, release, replay, verified

PROGRAMS = Path(__file__).parent / "programs"


def recorded(tmp_path, jdk, method, *flags):
    trace = tmp_path / "t.qtr"
    arguments = compiled(tmp_path, PROGRAMS / "ByTheVm", jdk=jdk)
    done = record(trace, java(jdk), *flags, *arguments, "ByTheVm", method)
    assert done.returncode == 0, done.stderr
    verified(trace)
    return trace, done.stdout


@pytest.mark.parametrize("jdk", jdks(quick=[8]))
def test_backtraces_weigh_what_the_jvm_says(tmp_path, jdk):
    trace, growth = recorded(tmp_path, jdk, "backtraces", "-XX:+UseSerialGC", "-XX:-UseTLAB")
    kept = objects(trace, "--site=*fillInStackTrace*", "--site=ByTheVm.deep*")
    total = sum(int(row["size"]) for row in kept if not row["death"])
    assert total == pytest.approx(int(growth), rel=0.03)


@pytest.mark.parametrize("jdk", jdks(since=11, quick=[11, 21]))
def test_kept_stack_frames(tmp_path, jdk):
    trace, _ = recorded(tmp_path, jdk, "stackFrames")
    assert any(not row["death"] for row in objects(trace, "--type=java.lang.StackFrameInfo"))


@pytest.mark.parametrize("jdk", jdks(quick=[21, 25]))
def test_exit_after_a_stack_overflow(tmp_path, jdk):
    recorded(tmp_path, jdk, "overflow")


@pytest.mark.parametrize("jdk", jdks(quick=[8]))
def test_unsafe_through_reflection_and_handles(tmp_path, jdk):
    trace, _ = recorded(tmp_path, jdk, "indirectUnsafe")
    assert [row["death"] for row in objects(trace, "--type=ByTheVm$Kept")] == [""] * 4


@pytest.mark.parametrize("jdk", jdks(quick=[8, 11]))
def test_a_weak_map_keeps_no_key_alive(tmp_path, jdk):
    trace, _ = recorded(tmp_path, jdk, "weakKeys")
    (keys,) = replay("types", trace, "--type=ByTheVm$Key")
    assert keys["peak_live_bytes"] == keys["bytes"] / keys["objects"]


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
def test_stopped_threads(tmp_path, jdk):
    if release(jdk) > 19:
        pytest.skip("this JDK cannot stop a thread")
    trace, _ = recorded(tmp_path, jdk, "stopped")
    assert replay("gaps", trace) == []


@pytest.mark.parametrize("jdk", jdks(quick=[8, 17]))
@pytest.mark.parametrize("name", ["1Node", "12345", "0xABC"])
def test_a_class_named_like_a_hidden_one(tmp_path, jdk, name):
    arguments = compiled(tmp_path, PROGRAMS / "Node1", jdk=jdk)
    original = (tmp_path / "p/Node1.class").read_bytes()
    (tmp_path / f"p/{name}.class").write_bytes(original.replace(b"Node1", name.encode()))
    trace = tmp_path / "t.qtr"
    output_of(java(jdk), *arguments, f"p.{name}")
    assert record(trace, java(jdk), *arguments, f"p.{name}").returncode == 0
    verified(trace)
    assert [(row["type"], row["death"]) for row in objects(trace, "--type=p*")] == [
        (f"p.{name}", "")
    ] * 2
