"""Our own recordings: with the JVM's logs beside them, and in other tools' formats."""

import collections
import json
import os
from pathlib import Path

import pytest
from importing import LOG_COMPILATION, REPLAY, column, imported, messages_of, rows, written
from project import BIN, DEFAULT_JDK, output_of, run

JAVA = DEFAULT_JDK / "bin/java"
OPAQUE = "-XX:CompileCommand=dontinline,Escapes$Point::opaque"


def record(trace: Path, *arguments: object) -> Path:
    output_of(BIN / "qtr-record", "-o", trace, *arguments)
    return trace


@pytest.fixture(scope="module")
def trace(programs: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("recording") / "run.qtr"
    return record(path, "--detail", "calls", "--", JAVA, "-cp", programs, "Escapes", 1000)


@pytest.fixture(scope="module")
def folded(programs: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    path = tmp_path_factory.mktemp("folded") / "run.qtr"
    return record(path, "--with", "jfr,jit", "--", JAVA, "-Xmx64m", "-cp", programs, "Churn")


def lives(trace: Path, *names: str) -> dict[int, tuple]:
    return {row["id"]: tuple(row[name] for name in names) for row in rows("objects", trace)}


@pytest.mark.parametrize("options", [[], ["--uses"]])
def test_elephant_tracks_round_trip_keeps_births_and_deaths(options, trace, tmp_path):
    text = tmp_path / "run.trace"
    output_of(REPLAY, "export", trace, "--to", "et", "-o", text, *options)
    names = ("birth_tick", "death_tick", "birth_bytes", "death_bytes", "size")
    before = lives(trace, *names)
    assert sum(life[1] is not None for life in before.values()) > 4000
    assert lives(imported(tmp_path, text, "--strict"), *names) == before
    assert "Escapes.missed" in output_of(
        REPLAY, "sites", tmp_path / "imported.qtr", "--type", "Esc*"
    )

    alive, depths, slots = {"0"}, collections.Counter(), {}
    mentions = {"U": (0, 1, 2), "M": (1,), "E": (1,), "R": (0,), "D": (0,)}
    for letter, *fields in (line.split(" ") for line in text.read_text().splitlines()):
        if letter in "NAIP":
            assert len(fields) == 6
            assert fields[0] not in alive
            alive.add(fields[0])
            continue
        assert all(fields[i] in alive for i in mentions.get(letter, (1, 2))), (letter, fields)
        depths[fields[-1]] += (letter == "M") - (letter in "EX")
        if letter == "D":
            alive.remove(fields[0])
        elif letter == "U":
            assert fields[0] in ("0", slots.get((fields[1], fields[3])))
            slots[fields[1], fields[3]] = fields[2]
    assert not any(depths.values())


def test_qtr_tool_round_trip_keeps_objects_and_calls(trace, tmp_path):
    output_of(REPLAY, "export", trace, "--to", "qtr", "-o", tmp_path / "out")
    lengths = {"M": 4, "E": 3, "N": 7, "A": 8, "U": 5}
    for line in (tmp_path / "out/trace").read_text().splitlines():
        assert len(line.split(" ")) == lengths[line[0]]
        assert line[0] != "U" or line.split(" ")[2] != "0"
    assert "Escapes#missed," in (tmp_path / "out/methods.list").read_text()
    again = imported(tmp_path, tmp_path / "out/trace", "--strict")
    assert lives(again, "size", "birth_tick") == lives(trace, "size", "birth_tick")


def test_exports_overwrite_nothing(trace, tmp_path):
    names = written(tmp_path, "precious", "run.names")
    done = run(REPLAY, "export", trace, "--to", "et", "-o", tmp_path / "run.trace")
    assert "--force" in done.stderr
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(names, "precious")]


def test_missed_allocations(trace, programs, tmp_path):
    log = tmp_path / "jit.log"
    flags = [*LOG_COMPILATION, f"-XX:LogFile={log}", "-Xbatch", OPAQUE]
    output_of(JAVA, *flags, "-cp", programs, "Escapes", 30000)
    options = ["--missed", "--method", "Escapes.*"]
    table = rows("jit", trace, log, *options)
    hot = [row for row in table if row["objects"] == 1000]
    assert [(row["site"].split(":")[0], row["callee"], row["cause"]) for row in hot] == [
        ("Escapes.tooLong", None, "the array has more than 64 elements"),
        ("Escapes.missed", "Escapes$Point.opaque", "not inlined: disallowed by CompileCommand"),
    ]
    assert rows("jit", imported(tmp_path, trace, log), *options) == table
    assert "without the recorder" in run(REPLAY, "jit", trace, "--missed").stderr


def test_logs_share_the_recordings_time_line(folded):
    assert [path.name for path in folded.parent.iterdir()] == ["run.qtr"]
    assert rows("summary", folded)["complete"]
    assert "Churn.allocate" in column(rows("jit", folded), "method")
    assert any("Churn.allocate" in (row["stack"] or "") for row in rows("samples", folded))
    [requested] = [row for row in rows("gc", folded) if row["cause"] == "System.gc()"]
    assert requested["weak"] is not None
    middle = requested["start"] + requested["duration"] / 2
    own = rows("gc", folded, "--source", "recording")
    assert any(row["start"] < middle < row["start"] + row["pause"] for row in own)
    assert all(row["used_before"] is not None for row in own)
    assert not any(column(own, "excessive"))


def test_secrets_reach_neither_trace_nor_report(programs, tmp_path):
    trace, page = tmp_path / "run.qtr", tmp_path / "run.html"
    secrets = {"PASSWORD": "hunter2", "JAVA_TOOL_OPTIONS": "-Dtoken=hunter2"}
    command = [JAVA, "-Dkey=hunter2", "-XX:OnError=hunter2", "-cp", f"{programs}:hunter2"]
    options = ["-o", trace, "--with", "jfr,jit", "--", *command, "Escapes", 10, "hunter2"]
    output_of(BIN / "qtr-record", *options, env=os.environ | secrets)
    output_of(REPLAY, "report", trace, "-o", page)
    for content in (messages_of(trace), page.read_bytes()):
        assert b"Escapes" in content
        assert b"hunter2" not in content


def test_a_cut_recording_stays_cut(trace, folded, tmp_path):
    cut = written(tmp_path, trace.read_bytes()[:-100])
    log = written(tmp_path, "<nmethod compile_id='1' method='A b ()V' stamp='1'/>\n", "jit.log")
    both = imported(tmp_path, cut, log)
    assert not rows("summary", both)["complete"]
    assert column(rows("jit", both), "method") == ["A.b"]


def test_perfetto(folded, tmp_path):
    output_of(REPLAY, "export", folded, "--to", "perfetto", "-o", tmp_path / "run.json")
    events = json.loads((tmp_path / "run.json").read_text())["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    assert sum(event["cat"] == "GC" for event in slices) == len(rows("gc", folded))
    tasks = [row for row in rows("jit", folded) if row["start"] is not None]
    assert sum(event["cat"].startswith("JIT") for event in slices) == len(tasks)
    ends = collections.defaultdict(float)
    for event in slices:
        assert event["ts"] >= ends[event["tid"]] - 1e-3
        ends[event["tid"]] = event["ts"] + event["dur"]
    live = [event["args"]["bytes"] for event in events if event["name"] == "live"]
    assert 0 < max(live) <= rows("summary", folded)["peak_live_bytes"]


def test_a_thrashing_recording_is_excessive(programs, tmp_path):
    flags = ["-Xmx12m", "-XX:+UseSerialGC"]
    thrash = record(tmp_path / "run.qtr", "--", JAVA, *flags, "-cp", programs, "Thrash")
    assert any(column(rows("gc", thrash), "excessive"))
