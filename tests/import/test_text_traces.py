import bz2
import collections
import gzip
from pathlib import Path

import pytest
from importing import REPLAY, column, imported, refusal, rows, sample, written
from project import output_of, run
from test_log_compilation import DONE, NMETHOD, TASK, log_of
from test_openj9 import TRACE_LINES, thrashing, verbose

ET1 = """I 1 68 Ljava/lang/Thread; 0 0 0
M 1 0 1
N 2a 18 Ldemo/Node; 1 0 1
M 2 2a 1
R 0 1
R 2a 1
E 2 2a 1
A 2b 50 [Ldemo/Node; 2 10 1
U 0 2b 2a f 1
U 0 0 2b 2 1
N 2c 18 Ldemo/Node; 1 0 1
U 0 2a 2c 1 1
M 2 0 1
U 2a 2b 0 f 1
D 2a 1
E 2 0 1
E 1 0 1
"""
ET1_NAMES = """C 0x1 java/lang/Object 0x0
E 0x1 java/lang/Object
C 0x2 demo/Node 0x1 I:0x3
F I 0x1 next 0x2 demo/Node Ldemo/Node;
F S 0x2 table 0x2 demo/Node [Ldemo/Node;
N 0x1 0x2 demo/Node main ([Ljava/lang/String;)V S
S 0x1 0x2 0x1 Ldemo/Node; 0
S 0x1 0x2 0x2 Ldemo/Node; 1
N 0x2 0x2 demo/Node <init> ()V I
E 0x2 demo/Node
"""
ET1_LIVES = [
    (1, "java.lang.Thread", 104, 0, None),
    (0x2A, "demo.Node", 24, 1, 4),
    (0x2B, "demo.Node[]", 80, 3, None),
    (0x2C, "demo.Node", 24, 3, None),
]


def lives(trace: Path) -> list[tuple]:
    names = ("id", "type", "size", "birth_tick", "death_tick")
    return sorted(tuple(row[name] for name in names) for row in rows("objects", trace))


def records_of(path: Path) -> list[list[str]]:
    opener = {".bz2": bz2.open, ".gz": gzip.open}.get(path.suffix, open)
    with opener(path, "rt") as text:
        return [
            line.split() for line in text if line.strip() and not any(map(str.isalpha, line[1:]))
        ]


def test_elephant_tracks_1_with_its_names(tmp_path):
    written(tmp_path, ET1_NAMES, "run.names")
    trace = imported(tmp_path, written(tmp_path, ET1, "run.trace"), "--strict")
    assert lives(trace) == ET1_LIVES
    sites = {row["id"]: row["site"] for row in rows("objects", trace)}
    assert (sites[0x2A], sites[0x2B]) == ("demo.Node.main@1", "demo.Node.main@2")
    named = imported(tmp_path, written(tmp_path, ET1_NAMES, "other"), written(tmp_path, ET1))
    assert "demo.Node.next" in output_of(REPLAY, "dump", named)


@pytest.mark.parametrize(
    "edit",
    [
        lambda r: r[:4] + r[5:] if r[0] == "U" else r,
        lambda r: r[:2] if r[0] == "D" else r,
        lambda r: [r[0], *(f if ";" in f else "0x" + f for f in r[1:])],
        lambda r: ["X", r[1], r[2], "1", r[3]] if r[0] == "E" else r,
        lambda r: r[:5] + r[6:] if r[0] in "INA" else r,
    ],
    ids=["no fields", "no thread in deaths", "0x", "exceptional exits", "no lengths"],
)
def test_other_layouts_of_elephant_tracks_1(edit, tmp_path):
    text = "".join(" ".join(edit(line.split())) + "\n" for line in ET1.splitlines())
    assert lives(imported(tmp_path, written(tmp_path, text), "--strict")) == ET1_LIVES


def test_stores_without_fields_treat_references_as_a_multiset(tmp_path):
    births = "".join(f"N {i} 10 La; 1 0 9\n" for i in (1, 2, 3))
    text = births + "U 0 1 2 9\nU 0 1 2 9\nU 2 1 3 9\nU 2 1 0 9\nU 0 1 1 9\n"
    output_of(
        REPLAY,
        "export",
        imported(tmp_path, written(tmp_path, text)),
        "--to",
        "et",
        "-o",
        tmp_path / "out",
    )
    stores = [record[1:4] for record in records_of(tmp_path / "out") if record[0] == "U"]
    assert stores == [line.split()[1:4] for line in text.splitlines()[3:]]


def test_a_later_allocation_record_still_describes_its_object(tmp_path):
    text = "M 1 0 9\nM 2 5 9\nU 5 6 1 9\nE 2 9\nN 5 24 1 1 0 9\n"
    text += "M 2 5 9\nE 2 9\nM 2 0 9\nE 2 9\nE 1 9\n"
    written(tmp_path, "demo.Main,1\n", "class.list")
    trace = imported(tmp_path, written(tmp_path, text))
    assert lives(trace) == [(5, "(allocated in demo.Main)", 24, 1, 4), (6, "(unknown)", 0, 2, 4)]
    notes = run(REPLAY, "objects", trace).stderr
    assert "no deaths or roots" in notes


@pytest.mark.parametrize(
    ("name", "dialect", "allocations", "ticks"),
    [
        ("et2/new_call/trace.bz2", "Elephant Tracks 2", 2, None),
        ("et2/lots_of_allocs/trace.bz2", "Elephant Tracks 2", 1003, None),
        ("et3/SimpleTrace/trace", "Elephant Tracks 3", 17, 107),
        ("et3/LotsOfAllocs/trace_with_deaths", "Elephant Tracks 3", 1006, 2107),
        ("qtr/xalan/trace.gz", "QTR-tool", 1813, 161391),
    ],
)
def test_public_traces(name, dialect, allocations, ticks, tmp_path):
    path = sample(f"elephant-tracks/{name}")
    done = run(REPLAY, "import", path, "-o", tmp_path / "t.qtr")
    assert dialect in done.stdout
    assert ("unreadable lines: 28," in done.stderr) == name.startswith("et2")
    records = records_of(path)
    objects = [row for row in rows("objects", tmp_path / "t.qtr") if row["type"] != "(unknown)"]
    assert len(objects) == allocations
    assert sorted(column(objects, "size")) == sorted(int(r[2]) for r in records if r[0] in "NA")
    letters = collections.Counter(record[0] for record in records)
    assert rows("summary", tmp_path / "t.qtr")["ticks"] == (ticks or letters["M"] + letters["E"])
    if name.startswith("et2"):
        assert "FooClass" in column(objects, "type")


@pytest.mark.parametrize(
    "name",
    [
        "SimpleTrace/trace_with_deaths",
        "SimpleTrace/trace_reordered",
        "LotsOfAllocs/trace_with_deaths",
    ],
)
def test_stated_deaths_are_kept(name, tmp_path):
    path = sample(f"elephant-tracks/et3/{name}")
    deaths = [life[-1] for life in lives(imported(tmp_path, path)) if life[-1] is not None]
    assert sorted(deaths) == sorted(int(r[3]) for r in records_of(path) if r[0] == "D")


@pytest.mark.parametrize(
    ("text", "command"),
    [
        (ET1, "objects"),
        ("M 1 0 9\nN 5 24 1 1 0 9\nA 6 32 1 2 4 9 1,4\nU 5 6 1 9\nE 1 9\n", "objects"),
        (TRACE_LINES, "gc"),
        (verbose(thrashing(3)), "gc"),
        (log_of(NMETHOD, TASK + DONE), "jit"),
    ],
    ids=["et1", "qtr", "excessivegc", "verbosegc", "LogCompilation"],
)
def test_text_as_users_save_it(text, command, tmp_path):
    expected = rows(command, imported(tmp_path, written(tmp_path, text)))
    assert expected
    for variant in (
        text.replace("\n", "\r\n"),
        "\ufeff" + text,
        "\n" + text.replace("\n", "\n \n"),
        text.replace("\n", " \n"),
        text.rstrip("\n"),
        "Picked up JAVA_TOOL_OPTIONS: -Xmx1g\n" + text,
        gzip.compress(text.encode()),
        bz2.compress(text.encode()),
    ):
        assert rows(command, imported(tmp_path, written(tmp_path, variant))) == expected


def test_what_cannot_be_imported_gets_a_reason(tmp_path):
    assert "format is unknown" in refusal(tmp_path, written(tmp_path, "Dear reader,\n"))
    assert "format is unknown" in refusal(tmp_path, written(tmp_path, bytes(range(256))))
    assert "it is empty" in refusal(tmp_path, written(tmp_path, ""))
    assert "No such file" in refusal(tmp_path, tmp_path / "missing")
    assert "Is a directory" in refusal(tmp_path, tmp_path)
    assert "only names" in refusal(tmp_path, written(tmp_path, ET1_NAMES))
    assert "the first being line 18" in refusal(tmp_path, written(tmp_path, ET1 + "M 1\n" * 12))
    assert "the first at line 18" in refusal(tmp_path, written(tmp_path, ET1 + "M 1\n"), "--strict")
    assert "both heap traces" in refusal(tmp_path, written(tmp_path, ET1), tmp_path / "input")
    packed = bytearray(gzip.compress(ET1.encode()))
    packed[-6] ^= 1
    assert "gzip data is damaged" in refusal(tmp_path, written(tmp_path, bytes(packed)))


def test_nothing_is_overwritten_by_accident(tmp_path):
    source = written(tmp_path, ET1)
    existing = written(tmp_path, "precious", "out.qtr")
    assert "--force" in run(REPLAY, "import", source, "-o", existing).stderr
    bad = written(tmp_path, "Dear reader,\n", "letter")
    assert run(REPLAY, "import", source, bad, "-o", existing, "--force").returncode == 1
    assert existing.read_text() == "precious"
    assert run(REPLAY, "import", source, "-o", source, "--force").returncode == 2
    assert source.read_text() == ET1
