"""Random bytecode, in which every object must die when a model of the frames says that it does."""

from bisect import bisect_right
from pathlib import Path

import pytest
from project import JDKS, output_of
from recorder.recording import ASM, DETAILS, java, objects, record, release, replay, verified

HERE = Path(__file__).parent
ASM_JARS = f"{ASM}:{Path(ASM).with_name('asm-tree.jar')}"
METHODS_IN_A_PROGRAM = 10


@pytest.fixture(scope="module")
def classes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("generator")
    output_of("javac", "--release=8", "-d", folder, *HERE.glob("generated/*.java"))
    output_of("javac", "-cp", ASM_JARS, "-d", folder, *HERE.glob("generator/*.java"))
    return folder


def disagreements(model, rows):
    """Compares how many later births each object lives to see, by the bytes clock."""
    assert [row["type"] for row in rows] == [kind for _, kind, _ in model]
    births = [int(row["birth_bytes"]) for row in rows]
    for index, (row, (seed, _, expected)) in enumerate(zip(rows, model, strict=True)):
        died = row["fate"] == "died"
        seen = bisect_right(births, int(row["death_bytes"])) - 1 - index if died else "all"
        if seen != int(expected):
            end = rows[min(index + int(expected), len(rows) - 1)]["site"]
            yield (
                f"seed {seed}: {row['type']} from {row['site']} sees {seen} later births,"
                f" not {expected}, the last of them at {end}"
            )


def check(classes, folder, seeds, runs):
    """`runs` are the pairs of a JDK and a level of detail to record the programs with."""
    near, far, trace = folder / "near", folder / "far", folder / "t.qtr"
    bounds = [seeds.start, seeds.stop]
    generate = [java(), "-cp", f"{classes}:{ASM_JARS}", "generator.Generate", near, far, *bounds]
    model = [line.split() for line in output_of(*generate).splitlines()]
    assert len(model) > 10 * METHODS_IN_A_PROGRAM * len(seeds)
    for jdk, detail in runs:
        command = [java(jdk), "-cp", f"{classes}:{near}", "generated.Run", far, *bounds]
        done = record(trace, *command, options=["--detail", detail])
        assert done.returncode == 0, done.stderr
        wrong = list(disagreements(model, objects(trace, "--type=generated.*")))
        assert not wrong, "\n".join([f"JDK {release(jdk)} at {detail}:", *wrong[:20]])
        verified(trace)
        assert replay("gaps", trace) == []


def test_two_thousand_methods(classes, tmp_path):
    runs = zip([JDKS[-1], JDKS[0], JDKS[len(JDKS) // 2]], DETAILS, strict=True)
    check(classes, tmp_path, range(2000 // METHODS_IN_A_PROGRAM), runs)


@pytest.mark.long
@pytest.mark.parametrize("batch", range(10))
def test_a_hundred_thousand_methods(classes, tmp_path, batch):
    programs = 10_000 // METHODS_IN_A_PROGRAM
    seeds = range((batch + 1) * programs, (batch + 2) * programs)
    runs = [(JDKS[(batch + level) % len(JDKS)], detail) for level, detail in enumerate(DETAILS)]
    check(classes, tmp_path, seeds, runs)
