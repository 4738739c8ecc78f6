"""qtr-replay as a user meets it, on the golden traces that every version must read."""

import csv
import hashlib
import json
import os
import signal
import subprocess
import time

import pytest
from project import BIN, ROOT, output_of, run

REPLAY = BIN / "qtr-replay"
GOLDEN = ROOT / "tests/golden"
VERSION_2 = [f"v2_{detail}" for detail in ("lifetimes", "calls", "uses")]
TRACE = GOLDEN / "lifetimes.qtr"
DETAILS = ["lifetimes", "calls", "uses"]


def json_of(*words):
    return json.loads(output_of(REPLAY, *words, "--format", "json"))


def results_of(trace):
    """What is kept as a golden trace's expected result."""
    rows = csv.DictReader(output_of(REPLAY, "objects", trace, "--format", "csv").splitlines())
    columns = ["id", "type", "size", "site", "thread", "birth", "death"]
    lives = sorted(",".join(row[column] for column in columns) for row in rows)
    return {
        "summary": json_of("summary", trace),
        "verify": json_of("verify", trace),
        "lives_sha256": hashlib.sha256("\n".join(lives).encode()).hexdigest(),
    }


@pytest.mark.parametrize("detail", [*DETAILS, *VERSION_2, "v2_late"])
def test_golden_trace_gives_its_results(detail):
    expected = json.loads((GOLDEN / f"{detail}.json").read_text())
    found = results_of(GOLDEN / f"{detail}.qtr")
    assert found["lives_sha256"] == expected["lives_sha256"]
    for command in ("summary", "verify"):
        assert {key: found[command][key] for key in expected[command]} == expected[command]


@pytest.mark.parametrize("name", VERSION_2)
def test_golden_trace_has_what_version_2_adds(name):
    trace = GOLDEN / f"{name}.qtr"
    links = json_of("objects", trace, "--type=Golden$Link", "--with=stack")
    assert {row["stack"] for row in links} == {
        f"Golden.main:{n};Golden2.main:11" for n in (14, 15, 19)
    }
    summary = json_of("summary", trace)
    assert (summary["oom_line"], summary["oom_bytes"]) == ("Golden2.main:15", (1 << 30) + 16)
    [block] = json_of("dump", trace, "--kind=native_alloc")
    assert (block["type"], block["detail"]) == ("java.nio.DirectByteBuffer", "block 0, 4096 bytes")
    [held] = json_of("heap", trace, "--at=end", "--site=Golden2.main:13")
    assert held["root"] == "Golden2.main:17, variable held, thread main"


def test_golden_trace_has_marks_spans_and_a_late_start():
    trace = GOLDEN / "v2_late.qtr"
    rows = json_of("dump", trace, "--kind=mark", "--kind=span_begin", "--kind=span_end")
    assert [(row["kind"], row["detail"]) for row in rows] == [
        ("span_begin", "round"),
        ("span_begin", "Golden.main"),
        ("span_end", "Golden.main"),
        ("mark", "done"),
        ("span_end", "round"),
    ]
    links = json_of("objects", trace, "--type=Golden$Link")
    assert [row["site"] for row in links].count("(initial heap)") == 1
    assert len(links) == 22


@pytest.mark.parametrize("detail", [*DETAILS, *VERSION_2])
def test_golden_trace_shows_what_its_program_did(detail):
    rows = json_of("objects", GOLDEN / f"{detail}.qtr", "--type", "Golden$Link")
    assert [row["fate"] for row in rows].count("outlived") == 1
    deaths = [row["death"] for row in rows if row["fate"] == "died"]
    assert (len(deaths), len(set(deaths))) == (20, 10)


def test_a_trace_alone_means_summary():
    assert output_of(REPLAY, TRACE) == output_of(REPLAY, "summary", TRACE)


def test_a_repeated_option_may_precede_the_trace():
    rows = json_of("objects", "--type", "Golden$Link", "--type", "int[]", TRACE)
    assert {row["type"] for row in rows} == {"Golden$Link", "int[]"}


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        (["missing.qtr"], 1, "cannot open missing.qtr"),
        (["summary", __file__], 1, "is not a qtrtrace trace"),
        (["summary", GOLDEN], 1, "is not a regular file"),
        (["sumary", TRACE], 2, "neither a subcommand nor a file"),
        (["objects"], 2, "trace is required"),
        (["objects", TRACE, "--colour"], 2, "--colour"),
        (["objects", TRACE, "--format", "xml"], 2, "xml"),
        (["objects", TRACE, "--since", "lunch"], 2, "'lunch' is no moment"),
        (["objects", TRACE, "--since", "tick:5"], 1, "--detail calls"),
        (["dump", TRACE, "--limit", "-1"], 2, "--limit"),
    ],
)
def test_bad_input_gets_one_line(words, status, message):
    done = run(REPLAY, *words)
    errors = [line for line in done.stderr.splitlines() if not line.startswith("note: ")]
    assert (done.returncode, done.stdout, len(errors)) == (status, "", 1)
    assert message in errors[0]


def test_a_cut_trace_says_what_was_lost(tmp_path):
    cut = tmp_path / "cut.qtr"
    cut.write_bytes(TRACE.read_bytes()[:-200])
    done = run(REPLAY, cut, "--format", "json")
    assert (done.returncode, json.loads(done.stdout)["complete"]) == (0, False)
    assert "cut short" in done.stderr


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_signal_leaves_no_partial_file(ending, tmp_path):
    # The export waits at the names file, a pipe that nobody reads, with its trace under way.
    os.mkfifo(tmp_path / "names")
    options = ["--to=et", "-o", tmp_path / "t.trace", "--names", tmp_path / "names"]
    with subprocess.Popen(
        [REPLAY, "export", GOLDEN / "calls.qtr", *options],
        preexec_fn=lambda: signal.signal(ending, signal.SIG_DFL),
    ) as export:
        while not any(tmp_path.glob("*.part")):
            assert export.poll() is None
            time.sleep(0.01)
        export.send_signal(ending)
    assert export.returncode == -ending
    assert os.listdir(tmp_path) == ["names"]


@pytest.mark.parametrize("target_exists", [True, False])
def test_force_writes_through_a_symbolic_link(target_exists, tmp_path):
    link, target = tmp_path / "link.html", tmp_path / "target.html"
    link.symlink_to(target.name)
    if target_exists:
        target.write_text("old")
    output_of(REPLAY, "report", TRACE, "--force", "-o", link)
    assert link.is_symlink()
    assert "<html" in target.read_text()


def test_a_full_disk_is_a_failure():
    with open("/dev/full", "w") as full:
        done = subprocess.run([REPLAY, TRACE], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert "cannot write" in done.stderr
