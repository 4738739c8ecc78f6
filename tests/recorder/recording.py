"""Compiles, records and replays the Java programs that the recorder's tests use."""

import csv
import json
import os
import re
from functools import cache
from pathlib import Path

import pytest
from benchmark.environment import maven_jar
from project import BIN, BUILD, DEFAULT_JDK, JDKS, ROOT, output_of, run

PROGRAMS = Path(__file__).parent / "programs"
WORKLOADS = ROOT / "tests/workloads/run"
ASM = "/usr/share/java/asm.jar"
AGENT = BUILD / "lib/libqtr_agent.so"
DETAILS = ["lifetimes", "calls", "uses"]


@cache
def release(jdk):
    return int(re.search(r'version "(?:1\.)?(\d+)', run(jdk / "bin/java", "-version").stderr)[1])


def jdks(since=8, quick=None):
    """The JDKs as test parameters. Those outside `quick`, if it is given, are for long runs."""
    return [
        pytest.param(
            jdk,
            id=f"jdk{release(jdk)}",
            marks=[] if quick is None or release(jdk) in quick else [pytest.mark.long],
        )
        for jdk in JDKS
        if release(jdk) >= since
    ]


def java(jdk=DEFAULT_JDK):
    return jdk / "bin/java"


def compiled(folder, *names, jdk=DEFAULT_JDK, jars=()):
    """The JVM flags that find the named programs, and their native code if they have any."""
    sources = [PROGRAMS / f"{name}.java" for name in names]
    class_path = ["-cp", ":".join(map(str, [folder, *jars]))]
    output_of(jdk / "bin/javac", "-nowarn", *class_path, "-d", folder, *sources)
    for source in filter(os.path.exists, (s.with_suffix(".c") for s in sources)):
        includes = [f"-I{jdk}/include", f"-I{jdk}/include/linux"]
        output_of(
            "cc", "-shared", "-fPIC", *includes, source, "-o", folder / f"lib{source.stem}.so"
        )
    return [*class_path, f"-Djava.library.path={folder}"]


def jars(*artifacts):
    return [maven_jar(*artifact.split(":")) for artifact in artifacts]


def workload(name, jdk, *options):
    """Its command line. Skips the test if the JDK is too old for it."""
    unsupported_jdk = 3
    done = run(WORKLOADS, "command", name, "--java", java(jdk), *options)
    if done.returncode == unsupported_jdk:
        pytest.skip(done.stderr.strip())
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def record(trace, *command, options=()):
    return run(BIN / "qtr-record", "-o", trace, "--force", *options, "--", *command, input="")


def record_unchanged(trace, *command, options=()):
    """Records a command, and checks that it behaves as it does without the recorder."""
    plain, recorded = run(*command, input=""), record(trace, *command, options=options)
    assert recorded.stderr == plain.stderr
    assert recorded.stdout == plain.stdout
    assert recorded.returncode == plain.returncode
    return recorded


def replay(subcommand, trace, *options):
    return json.loads(output_of(BIN / "qtr-replay", subcommand, trace, *options, "--format=json"))


def objects(trace, *options):
    text = output_of(BIN / "qtr-replay", "objects", trace, *options, "--format=csv")
    return sorted(csv.DictReader(text.splitlines()), key=lambda row: int(row["birth"]))


def verified(trace, snapshots=1):
    result = replay("verify", trace)
    assert result["complete"]
    assert result["snapshots"] >= snapshots
    assert result["edges_checked"] > 1000
    assert (result["mismatches"], result["never_born"]) == (0, 0)
    return result


def link_all(folder, jdk, detail, *jars):
    """How many classes of the jars, or else of the JDK, link. Each must do as it does untraced."""
    flags = ["-Xverify:all", "-XX:TieredStopAtLevel=1", *compiled(folder, "Classes", jdk=jdk)]
    trace = folder / "t.qtr"
    options = ["--detail", detail]
    done = record_unchanged(trace, java(jdk), *flags, "Classes", "link", *jars, options=options)
    assert [gap for gap in replay("gaps", trace) if "too long" not in gap["reason"]] == []
    return int(done.stdout.splitlines()[-1].split()[0])
