"""Spans that a program makes through qtrtrace.jar."""

import zipfile
from collections import Counter
from pathlib import Path

import pytest
import qtrtrace
from project import DEFAULT_JDK, ROOT, ask, output_of
from recording import compiled, java, jdks, record

PROGRAMS = Path(__file__).parent / "programs"
ITEM_BYTES = 16


def workers(folder, jdk, *arguments):
    flags = compiled(folder, PROGRAMS / "Workers", jdk=jdk, jars=[qtrtrace.JAR])
    return [java(jdk), *flags, "Workers", *arguments]


def recorded(folder, *command, options=()):
    done = record(folder / "t.qtr", *command, options=options)
    assert (done.returncode, done.stderr) == (0, "")
    return folder / "t.qtr", done.stdout


def assert_requests_are_exact(trace, threads, requests, *options):
    rows = ask("spans", trace, "--each", "--name=request", *options)
    assert Counter((row["objects"], row["bytes"], row["kept_bytes"]) for row in rows) == {
        (items, items * ITEM_BYTES, ITEM_BYTES): threads for items in range(1, requests + 1)
    }
    names = {row["name"]: row for row in ask("spans", trace, "--type=Workers$Item")}
    in_requests = threads * requests * (requests + 1) // 2
    assert names["request"]["objects"] == in_requests
    assert names["all"]["objects"] == in_requests + threads * requests
    assert names["all"]["kept_objects"] == threads * requests
    assert (names["handed over"]["spans"], names["handed over"]["unfinished"]) == (1, 0)


def test_the_jar_holds_no_stand_in():
    classes = [name for name in zipfile.ZipFile(qtrtrace.JAR).namelist() if ".class" in name]
    assert {name.split("/")[0] for name in classes} == {"qtrtrace"}


@pytest.mark.parametrize("jdk", jdks(quick=[8]))
def test_it_does_nothing_without_the_agent(jdk, tmp_path):
    assert output_of(*workers(tmp_path, jdk, "platform", 2, 2)) == "false false\n"


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
def test_counts_are_exact_with_64_threads(jdk, tmp_path):
    trace, printed = recorded(tmp_path, *workers(tmp_path, jdk, "platform", 64, 20))
    assert printed == "true true\n"
    assert_requests_are_exact(trace, 64, 20)
    lines = qtrtrace.open(trace).spans(by="line", name="request", app="Workers").to_pandas()
    assert dict(zip(lines["line"], lines["kept_bytes_per_span"], strict=True)) == {
        "Workers.request:53": 0,
        "Workers.request:57": ITEM_BYTES,
    }


@pytest.mark.parametrize("jdk", jdks(since=21, quick=[21]))
def test_counts_are_exact_with_virtual_threads(jdk, tmp_path):
    trace, _ = recorded(tmp_path, *workers(tmp_path, jdk, "virtual", 500, 10))
    # To yield, the JDK allocates too.
    assert_requests_are_exact(trace, 500, 10, "--type=Workers$Item")


@pytest.mark.parametrize(("version", "other"), [("9.12", "23.11"), ("23.11", "9.12")])
def test_the_dacapo_callback_makes_each_iteration_a_span(version, other, tmp_path):
    lines = (PROGRAMS / "Callback.java").read_text().splitlines()
    source = tmp_path / "Callback.java"
    source.write_text("\n".join(line for line in lines if not line.endswith(f"// {other}")))
    arguments = ROOT / "recorder/api/stand_ins/CommandLineArgs.java"
    output_of(DEFAULT_JDK / "bin/javac", "-d", tmp_path, source, arguments)
    harness = ["org.dacapo.harness.Callback", "qtrtrace.QtrCallback"]
    command = [java(), "-cp", f"{tmp_path}:{qtrtrace.JAR}", *harness]

    for options, items, outside in [([], [100, 200, 300], 21), (["--paused"], [300], 0)]:
        trace, printed = recorded(tmp_path, *command, options=options)
        assert printed == "start items\nstop\n" * 3, version
        rows = ask("spans", trace, "--each", "--type=*$Item")
        assert [(row["name"], row["objects"]) for row in rows] == [("iteration", n) for n in items]
        assert ask("types", trace, "--type=*$Item")[0]["objects"] == sum(items) + outside
