"""What a trace says of a program whose every step is known."""

import pytest
from recording import compiled, java, jdks, objects, record, replay


@pytest.mark.parametrize("jdk", jdks(quick=[8, 17]))
def test_sites_types_and_sizes(tmp_path, jdk):
    trace = tmp_path / "t.qtr"
    record(trace, java(jdk), "-Xmx64m", *compiled(tmp_path, "Sites", jdk=jdk), "Sites")
    *made, closure = objects(trace, "--type=Sites$*")
    assert [(row["type"], row["site"], row["size"]) for row in made if "Plain" in row["type"]] == [
        ("Sites$Plain", "Sites.main:16", "16"),
        ("Sites$Plain", "Sites$Plain.copy:6", "16"),
        ("Sites$Plain[]", "Sites.main:18", "32"),
        ("Sites$Plain[][][]", "Sites.main:19", "24"),
        ("Sites$Plain[][]", "Sites.main:19", "40"),
        *[("Sites$Plain[]", "Sites.main:19", "16")] * 5,
    ]
    assert [(row["type"], row["site"]) for row in made[-2:]] == [
        ("Sites$Inner", "Sites$Outer.<init>:9"),
        ("Sites$Outer", "Sites.main:20"),
    ]
    assert (closure["site"], closure["thread"]) == ("Sites.main:21", "main")


def test_calls_throws_and_catches(tmp_path):
    trace = tmp_path / "t.qtr"
    record(trace, java(), *compiled(tmp_path, "Sites"), "Sites", options=["--detail=calls"])
    kinds = [f"--kind={k}" for k in ("enter", "enter_static", "exit", "throw", "unwind", "catch")]
    events = [(row["kind"], row["detail"]) for row in replay("dump", trace, *kinds)]
    assert [event for event in events if event[1].startswith("Sites.")] == [
        ("enter_static", "Sites.main"),
        ("enter_static", "Sites.thrower"),
        ("throw", "Sites.thrower"),
        ("unwind", "Sites.thrower"),
        ("catch", "Sites.main"),
        ("enter_static", "Sites.lambda$main$0"),
        ("exit", "Sites.lambda$main$0"),
        ("exit", "Sites.main"),
    ]
