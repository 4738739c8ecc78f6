"""Each object's stack is the one that the JVM itself sees."""

from pathlib import Path

import pytest
from recording import compiled, java, jdks, objects, record, replay, verified

STACKS = Path(__file__).parent / "programs/Stacks"
TYPES = [
    "Stacks$Mark",
    "Stacks$Mark[]",
    "Stacks$Retrying",
    "java.lang.ArithmeticException",
    "java.lang.ArrayStoreException",
]
MODES = {
    "cold": (["-Xint"], 24),
    "hot": (["-XX:CompileThresholdScaling=0.02", "-XX:Tier4InvocationThreshold=100"], 1500),
}


def own_frames(row):
    frames = [frame for frame in row["stack"].split(";") if frame.startswith("Stacks")]
    return " ".join([row["type"], *(frame.removesuffix("@0") for frame in frames)])


@pytest.mark.parametrize(
    ("mode", "detail"),
    [
        ("cold", "lifetimes"),
        ("hot", "lifetimes"),
        pytest.param("hot", "uses", marks=pytest.mark.long),
    ],
)
@pytest.mark.parametrize("jdk", jdks())
def test_stacks_equal_those_of_throwables(tmp_path, jdk, mode, detail):
    trace, (flags, rounds) = tmp_path / "t.qtr", MODES[mode]
    flags = ["-XX:+IgnoreUnrecognizedVMOptions", *flags, *compiled(tmp_path, STACKS, jdk=jdk)]
    done = record(trace, java(jdk), *flags, "Stacks", rounds, options=["--detail", detail])
    assert done.returncode == 0, done.stderr
    rows = objects(trace, "--with=stack", *(f"--type={name}" for name in TYPES))
    rows = [row for row in rows if row["site"] != "(initial heap)"]
    assert len(rows) > 20 * rounds
    assert [own_frames(row) for row in rows] == done.stdout.splitlines()
    assert replay("gaps", trace) == []
    verified(trace)
