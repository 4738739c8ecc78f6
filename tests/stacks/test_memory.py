"""What the recorder says of a full heap, of memory off the heap, and of very deep stacks."""

from pathlib import Path

import pytest
from recording import compiled, java, jdks, record_unchanged, release, replay, verified

MEMORY = Path(__file__).parent / "programs/Memory"


def recorded(folder, jdk, *arguments, flags=()):
    trace = folder / "t.qtr"
    record_unchanged(
        trace, java(jdk), *flags, *compiled(folder, MEMORY, jdk=jdk), "Memory", *arguments
    )
    return trace


@pytest.mark.parametrize("jdk", jdks(quick=[8, 25]))
@pytest.mark.parametrize(
    ("way", "method", "size"),
    [
        ("instance", "fill", 48),
        ("constant", "fillWithArrays", 4016),
        ("variable", "main", 16 + (8 << 24)),
    ],
)
def test_a_full_heap_has_its_line_and_size(tmp_path, jdk, way, method, size):
    trace = recorded(tmp_path, jdk, way, flags=["-Xmx16m", "-XX:+UseSerialGC"])
    summary = replay("summary", trace)
    assert (summary["oom_thread"], summary["oom_bytes"]) == ("main", size)
    assert summary["oom_line"].startswith(f"Memory.{method}:")
    verified(trace)


@pytest.mark.parametrize("jdk", jdks(quick=[8, 25]))
def test_native_memory_has_an_owner_until_it_is_freed(tmp_path, jdk):
    trace = recorded(tmp_path, jdk, "off-heap")
    blocks = replay("dump", trace, "--kind=native_alloc")
    owners = {int(row["detail"].split()[2]): row for row in blocks}
    freed = {row["detail"] + "," for row in replay("dump", trace, "--kind=native_free")}
    assert owners[12_345]["type"] == "java.nio.DirectByteBuffer"
    assert not owners[12_345]["detail"].startswith(tuple(freed))
    if release(jdk) >= 21:
        assert owners[54_320]["type"] == "jdk.internal.foreign.ConfinedSession"
        assert owners[54_320]["detail"].startswith(tuple(freed))


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
def test_a_deep_stack_is_whole(tmp_path, jdk):
    trace = recorded(tmp_path, jdk, "deep", 200_000, flags=["-Xss64m"])
    [link] = replay("objects", trace, "--type=Memory$Link", "--with=stack")
    assert link["stack"].count("Memory.recurse:") == 200_001
    assert replay("gaps", trace) == []


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
def test_a_stack_past_the_limit_is_a_gap(tmp_path, jdk):
    trace = recorded(tmp_path, jdk, "deep", 1_100_000, flags=["-Xss200m"])
    assert ["million frames" in gap["reason"] for gap in replay("gaps", trace)] == [True]
    verified(trace)
