"""Windows and a late start of Rounds.java, whose rounds allocate known amounts."""

import gzip
import json
import re
from pathlib import Path

import pytest
import qtrtrace
from project import BIN, DEFAULT_JDK, ask, output_of, run

SMALL = 16  # The size of an object with at most one field.
TABLE_BYTES = 20_000 * 816
SECOND = ["--span", "Rounds.round:2"]


@pytest.fixture(scope="module")
def record(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rounds")
    output_of(DEFAULT_JDK / "bin/javac", "-d", folder, Path(__file__).parent / "Rounds.java")

    def record(name, *options):
        java = [DEFAULT_JDK / "bin/java", "-XX:+UseSerialGC", "-Xmn128m", "-cp", folder, "Rounds"]
        output_of(BIN / "qtr-record", "-o", folder / name, *options, "--", *java)
        return folder / name

    return record


@pytest.fixture(scope="module")
def rounds(record):
    return record("rounds.qtr", "--span", "Rounds.round", "--span", "Rounds.serve")


@pytest.fixture(scope="module")
def late(record):
    return record("late.qtr", "--start-at", "Rounds.serve")


def figures(rows, *columns):
    return {row["type"]: tuple(row[column] for column in columns) for row in rows}


def page_data(trace, folder, *options):
    output_of(BIN / "qtr-replay", "report", trace, "-o", folder / "page.html", *options)
    page = (folder / "page.html").read_text()
    return json.loads(re.search(r'id="data"[^>]*>(.*?)</script>', page, re.DOTALL)[1])


def test_a_round_has_its_own_peak_and_survivors(rounds):
    columns = ("objects", "peak_live_bytes", "survivors")
    own = {"Rounds$Link": (30_000, 3000 * SMALL, 0), "Rounds$Kept": (200, 200 * SMALL, 200)}
    assert figures(ask("types", rounds, *SECOND), *columns) == own
    between = figures(ask("types", rounds, "--since", "gc:1", "--until", "gc:2"), *columns)
    assert between["Rounds$Noise"][0] == 50
    assert {name: between[name] for name in own} == own

    summary = ask("summary", rounds, *SECOND)
    assert (summary["bytes"], summary["threads"]) == (30_200 * SMALL, 1)
    assert (summary["peak_live_bytes"], summary["outlived_objects"]) == (3000 * SMALL, 200)
    assert figures(ask("heap", rounds, *SECOND, "--by", "type"), "objects") == {
        "Rounds$Link": (3000,)
    }


def test_all_rounds_count_each_survivor_at_the_end_of_its_own(rounds):
    summary = ask("summary", rounds, "--span", "Rounds.round")
    assert (summary["objects"], summary["outlived_objects"]) == (110_600, 600)


def test_python_walks_the_heap_of_the_window(rounds):
    trace = qtrtrace.open(rounds)
    peak = trace.heap(span="Rounds.round:2")
    assert len(peak.find(type="Rounds$Link")) == len(peak) == 3000
    left = trace.heap(span="Rounds.round:2", at="window-end")
    assert len(left.find(type="Rounds$Kept")) == len(left) == 200
    (end,) = trace.events("span_end", span="Rounds.round:2")
    assert peak.position < left.position == end["position"]
    assert len(trace.events("birth", span="Rounds.round")) == 110_600


def test_a_plot_counts_from_the_opening(rounds):
    axes = qtrtrace.open(rounds).plot.live_heap(span="Rounds.round:2")
    first, last = axes.xaxis.get_data_interval()
    assert first == 0
    assert last == pytest.approx(30_250 * SMALL, rel=0.05)


def test_report_and_exports_keep_to_it(rounds, tmp_path):
    data = page_data(rounds, tmp_path, *SECOND)
    summary = ask("summary", rounds, *SECOND)
    for key in ("objects", "bytes", "peak_live_bytes", "events", "threads"):
        assert data["run"][key] == summary[key]
    positions = [row["position"] for row in data["timeline"]]
    assert summary["bytes"] <= max(positions) - min(positions) < 1.1 * summary["bytes"]
    assert "--span Rounds.round:2" in data["warnings"][-1]["text"]

    export = [BIN / "qtr-replay", "export", rounds, *SECOND, "-o"]
    output_of(*export, tmp_path / "stacks", "--to", "collapsed")
    stacks = (tmp_path / "stacks").read_text().splitlines()
    assert sum(int(line.split()[-1]) for line in stacks) == summary["bytes"]
    profiles = []
    for name, moment in {"default": [], "own": ["--at=window-end"], "end": ["--at=end"]}.items():
        output_of(*export, tmp_path / name, "--to", "pprof", *moment)
        profiles.append(gzip.decompress((tmp_path / name).read_bytes()))
    assert profiles[0] == profiles[1] != profiles[2]


def test_leaks_judges_the_span(rounds):
    assert [row["holder"] for row in ask("leaks", rounds, "--span", "Rounds.serve")] == [
        "Rounds.AUDIT[]"
    ]


def test_diff_names_the_trace_that_lacks_the_span(rounds, late):
    assert ask("diff", rounds, rounds, *SECOND) == []
    done = run(BIN / "qtr-replay", "diff", rounds, late, *SECOND)
    assert done.returncode == 1
    assert "late.qtr: there is no span 'Rounds.round:2'" in done.stderr


@pytest.mark.parametrize("command", ["verify", "gaps", "jit", "samples"])
def test_a_command_about_the_whole_trace_refuses_it(rounds, command):
    done = run(BIN / "qtr-replay", command, rounds, *SECOND)
    assert done.returncode == 2
    assert f"{command} is about the whole trace, so --span does not apply" in done.stderr


def test_the_heap_of_a_late_start_is_live_but_not_allocated(late, tmp_path):
    summary = ask("summary", late)
    assert summary["late_by"] > 0
    assert summary["initial_bytes"] > TABLE_BYTES
    assert summary["bytes"] == sum(row["bytes"] for row in ask("sites", late))
    assert ask("types", late, "--type", "long[]") == []
    for clock in ("bytes", "events", "time"):
        first = ask("timeline", late, "--clock", clock, "--type", "long[]")[0]
        assert first["live_bytes"] >= TABLE_BYTES
    assert ask("heap", late, "--at", "start", "--top", "1")[0]["retained_bytes"] > TABLE_BYTES
    assert [row["holder"] for row in ask("leaks", late)] == ["Rounds.AUDIT[]"]
    data = page_data(late, tmp_path)
    assert data["run"]["bytes"] == summary["bytes"]
    assert "Recording began late" in data["warnings"][-1]["text"]
