"""The trace against an independent count, and against itself under other compilers and levels."""

import re
import subprocess
from collections import Counter

import pytest
from project import output_of
from recording import compiled, java, jdks, objects, record, release, replay, verified

PRIMITIVES = ["boolean", "byte", "char", "short", "int", "long", "float", "double"]
ELEMENTS = dict(zip("ZBCSIJFD", PRIMITIVES, strict=True))
COMPILERS = {
    "interpreter": ["-Xint"],
    "C1": ["-Xbatch", "-XX:TieredStopAtLevel=1"],
    "C2": ["-Xbatch", "-XX:-TieredCompilation", "-XX:CompileThreshold=200"],
}
EPSILON = ["-XX:+UnlockExperimentalVMOptions", "-XX:+UseEpsilonGC", "-Xlog:disable", "-Xmx1g"]


def routes(tmp_path, jdk):
    native_access = ["--enable-native-access=ALL-UNNAMED"] if release(jdk) >= 21 else []
    return [*native_access, *compiled(tmp_path, "Routes", jdk=jdk), "Routes"]


def java_name(name):
    element = name.lstrip("[")
    dimensions = len(name) - len(element)
    if dimensions:
        element = ELEMENTS.get(element) or element[1:-1]
    return re.sub(r"/\w+", "", element) + "[]" * dimensions


def histogram(jdk, arguments):
    """Objects and bytes by type in a heap that nothing collects, without the recorder."""
    command = [java(jdk), "-Xint", "-Xshare:off", *EPSILON, *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
        assert program.stdout.readline() == b"done\n"
        text = output_of(jdk / "bin/jcmd", program.pid, "GC.class_histogram", "-all")
    totals = Counter()
    for count, size, name in re.findall(r"\d+: +(\d+) +(\d+) +(\S+)", text):
        totals.update(
            {(java_name(name), "objects"): int(count), (java_name(name), "bytes"): int(size)}
        )
    return totals


def recorded_totals(trace, command):
    assert record(trace, *command).returncode == 0
    totals = Counter()
    for row in replay("types", trace):
        totals.update({(row["type"], key): row[key] for key in ("objects", "bytes")})
    return totals


@pytest.mark.parametrize("jdk", jdks(since=11, quick=[17]))
def test_counts_equal_a_class_histogram(tmp_path, jdk):
    # The difference between two runs leaves out start-up, and what the histogram itself takes.
    arguments = routes(tmp_path, jdk)
    no_buffers = ["-XX:-UseTLAB"]  # Unused buffers would count as arrays.
    expected = histogram(jdk, [*no_buffers, *arguments, 400]) - histogram(
        jdk, [*no_buffers, *arguments, 300]
    )
    assert expected["Routes$Plain", "objects"] == 200
    # C2 loads classes for the methods that it compiles, so it must be done before the count starts.
    for flags, warm_up in ((COMPILERS["interpreter"], 300), (COMPILERS["C2"], 1400)):
        more, fewer = (
            recorded_totals(tmp_path / "t.qtr", [java(jdk), *flags, *arguments, rounds])
            for rounds in (warm_up + 100, warm_up)
        )
        assert more - fewer == expected


def on_bytes_clock(rows):
    """Each object's type, site, birth and death, counted from the first one's birth."""
    zero = int(rows[0]["birth_bytes"])
    clocks = ("birth_bytes", "death_bytes")
    return [(r["type"], r["site"], *(int(r[k]) - zero for k in clocks if r[k])) for r in rows]


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
def test_lifetimes_depend_on_neither_compiler_nor_detail(tmp_path, jdk):
    trace = tmp_path / "t.qtr"
    arguments = [
        "-XX:+UseSerialGC",
        "-Xmn256m",
        "-Xms512m",
        *compiled(tmp_path, "Steady", jdk=jdk),
        "Steady",
    ]

    def lifetimes(compiler, detail):
        done = record(
            trace, java(jdk), *COMPILERS[compiler], *arguments, options=["--detail", detail]
        )
        assert done.returncode == 0
        verified(trace)
        rows = objects(trace)
        alone, start, end = (
            [row["type"] for row in rows].index(f"Steady${marker}")
            for marker in ("Alone", "Start", "End")
        )
        return on_bytes_clock(rows[start:end]), on_bytes_clock(rows[alone:end])

    steady, whole = lifetimes("interpreter", "lifetimes")
    assert len(steady) > 4000
    for detail in ("calls", "uses"):
        assert lifetimes("interpreter", detail)[1] == whole
    assert lifetimes("C1", "lifetimes")[0] == steady
    assert lifetimes("C2", "lifetimes")[0] == steady
    assert lifetimes("C2", "calls")[0] == steady
