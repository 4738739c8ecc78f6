"""Commands name the line of programs/ that allocates, however the program is started."""

import fcntl
import os
import pty
import re
import shutil
import struct
import subprocess
import termios
from collections import Counter
from pathlib import Path

import pytest
from project import BIN, DEFAULT_JDK, ask, output_of, run

SOURCES = Path(__file__).parent / "programs"
COPIES = ["--site", "java.util.Arrays.copyOf*", "--type", "short[]"]
REPLAY = BIN / "qtr-replay"


def frame(method, comment):
    source = SOURCES / (method.rsplit(".", 1)[0].replace(".", "/") + ".java")
    lines = source.read_text().splitlines()
    return f"{method}:{1 + next(i for i, s in enumerate(lines) if s.endswith('// ' + comment))}"


QUOTE = frame("com.acme.Shop.quote", "quote")
BROWSE = frame("com.acme.Shop.browse", "browse")
MAIN = frame("com.acme.Shop.main", "main")
PROXY = frame("com.acme.Shop.main", "proxy")
GROW = frame("org.vendorlib.Buffers.grow", "grow")
# The worker has no frame of the shop's.
COPIES_BY_LINE = {QUOTE: 100, BROWSE: 200, PROXY: 100, GROW: 1}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lines")
    output_of(DEFAULT_JDK / "bin/javac", "-d", folder / "all", *SOURCES.rglob("*.java"))
    shutil.copytree(folder / "all/com", folder / "classes/com")
    jar = DEFAULT_JDK / "bin/jar"
    output_of(jar, "cf", "library.jar", "-C", "all", "org", cwd=folder)
    output_of(jar, "cf", "shop.jar", "-C", "all", "com", cwd=folder)
    output_of(jar, "cfe", "shaded.jar", "com.acme.Shop", "-C", "all", ".", cwd=folder)
    return folder


def record_shop(folder, name, launch, *options):
    trace = folder / f"{name}.qtr"
    recorder = [BIN / "qtr-record", "-o", trace, *options]
    output_of(*recorder, "--", DEFAULT_JDK / "bin/java", *launch.split(), cwd=folder)
    return trace


FROM_A_FOLDER = "-cp classes:library.jar com.acme.Shop"


@pytest.fixture(scope="module")
def shop(built):
    return record_shop(built, "shop", FROM_A_FOLDER)


def by_line(rows, figure="objects"):
    totals = Counter()
    for row in rows:
        totals[row["line"]] += row[figure]
    return totals


@pytest.mark.parametrize(
    "launch",
    [
        "-cp shop.jar:library.jar com.acme.Shop",
        "-jar shaded.jar",
        "-p shop.jar:library.jar -m shop/com.acme.Shop",
        f"-cp library.jar {SOURCES}/com/acme/Shop.java",
    ],
    ids=["jars", "shaded", "modules", "source"],
)
def test_own_code_is_guessed(built, launch, request):
    trace = record_shop(built, request.node.callspec.id, launch)
    assert by_line(ask("sites", trace, *COPIES, "--under", "com.acme.*", "--under", GROW)) == (
        COPIES_BY_LINE
    )
    assert "own code is com.acme.*;" in run(REPLAY, "sites", trace).stderr


def test_a_site_has_a_row_for_each_line(shop):
    rows = ask("sites", shop, *COPIES)
    assert {row["line"]: row["objects"] for row in rows} == COPIES_BY_LINE
    assert len({row["site"] for row in rows}) == 1
    [merged] = ask("sites", shop, *COPIES, "--merge-callers")
    assert (merged["line"], merged["objects"]) == (None, 401)
    assert (
        by_line(ask("sites", shop, "--by", "line"), "bytes").total()
        == (ask("summary", shop)["bytes"])
    )


def test_app_corrects_the_guess(shop):
    assert by_line(ask("sites", shop, *COPIES, "--app", "org.vendorlib.*")) == {
        GROW: 201,
        BROWSE: 200,
    }


def test_under_takes_a_method_or_a_line(shop):
    for glob, objects in [("*.Buffers.grow", 201), ("com.acme.Shop.main", 400), (MAIN, 100)]:
        assert len(ask("objects", shop, *COPIES, "--under", glob)) == objects
    assert "No frame matches" in run(REPLAY, "types", shop, "--under", "Shop.main").stderr


def test_objects_with_stack(shop):
    row = ask("objects", shop, *COPIES, "--under", QUOTE, "--with", "stack")[0]
    assert row["stack"].split(";") == [row["site"], GROW, QUOTE, MAIN]


def test_every_grouping_takes_lines(built, shop):
    chosen = [*COPIES, "--by", "line"]
    assert by_line(ask("heap", shop, *chosen, "--at", "end")) == {QUOTE: 100}
    assert by_line(ask("survival", shop, *chosen)) == Counter(COPIES_BY_LINE | {QUOTE: 0})
    assert by_line(ask("clusters", shop, *chosen)) == {BROWSE: 200, PROXY: 100, GROW: 1, None: 100}
    kept = [row for row in ask("timeline", shop, *chosen) if row["line"] == QUOTE]
    assert kept[-1]["live_objects"] == 100
    busier = record_shop(built, "busier", FROM_A_FOLDER + " twice", "--detail", "uses")
    assert by_line(ask("diff", shop, busier, *chosen), "objects_change") == {QUOTE: 100}
    assert ask("drag", busier, *chosen)[0]["line"] == QUOTE


def test_calls_need_no_further_detail(shop):
    rows = ask("calls", shop, *COPIES, "--under", QUOTE)
    assert [(row["method"], row["born_objects"]) for row in rows] == [
        ("(all)", 0),
        ("com.acme.Shop.main", 0),
        ("com.acme.Shop.quote", 0),
        ("org.vendorlib.Buffers.grow", 0),
        ("java.util.Arrays.copyOf", 100),
    ]


def test_without_stacks_calls_give_the_method(built):
    trace = record_shop(built, "calls", FROM_A_FOLDER, "--stacks", "none", "--detail", "calls")
    expected = {line.split(":")[0]: count for line, count in COPIES_BY_LINE.items()}
    assert by_line(ask("sites", trace, *COPIES, "--by", "line")) == expected
    output_of(REPLAY, "export", trace, "--to", "collapsed", "-o", built / "stacks", *COPIES)
    stack = "com.acme.Shop.main;com.acme.Shop.browse;java.util.Arrays.copyOf;short[] 6400"
    assert stack in (built / "stacks").read_text().splitlines()


def test_without_either_the_remedy_is_named(built):
    trace = record_shop(built, "bare", FROM_A_FOLDER, "--stacks", "none")
    assert all(row["line"] == row["site"] for row in ask("sites", trace))
    for command in (["calls"], ["sites", "--under", "com.acme.*"]):
        done = run(REPLAY, *command, trace)
        assert (done.returncode, done.stdout) == (1, "")
        assert "--stacks full" in done.stderr


@pytest.mark.skipif(not shutil.which("go"), reason="pprof comes with Go")
def test_pprof_has_the_lines_of_callers(shop, tmp_path):
    output_of(REPLAY, "export", shop, "--to", "pprof", "-o", tmp_path / "p", *COPIES)
    options = ["-top", "-lines", "-symbolize=none", "-sample_index=inuse_objects"]
    top = output_of("go", "tool", "pprof", *options, tmp_path / "p")
    method, line = QUOTE.split(":")
    assert re.search(rf" 100 +100% +{method} Shop.java:{line}\n", top), top


def hprof_records(data):
    at = data.index(0) + 13
    while at < len(data):
        tag, _, length = struct.unpack_from(">BII", data, at)
        yield tag, data[at + 9 : at + 9 + length]
        at += 9 + length


def test_hprof_has_a_stack_trace_for_each_object(shop, tmp_path):
    output_of(REPLAY, "export", shop, "--to", "hprof", "--at", "end", "-o", tmp_path / "h")
    strings, classes, frames, traces, heap = {}, {}, {}, {}, b""
    for tag, body in hprof_records((tmp_path / "h").read_bytes()):
        if tag == 0x01:
            strings[int.from_bytes(body[:8], "big")] = body[8:].decode()
        elif tag == 0x02:
            serial, _, _, name = struct.unpack(">IQIQ", body)
            classes[serial] = strings[name].replace("/", ".")
        elif tag == 0x04:
            key, name, _, _, owner, line = struct.unpack(">QQQQII", body)
            frames[key] = f"{classes[owner]}.{strings[name]}:{line}"
        elif tag == 0x05:
            traces[body[:4]] = [frames[key] for (key,) in struct.iter_unpack(">Q", body[12:])]
        elif tag == 0x1C:
            heap += body
    [serial] = [
        key
        for key, trace in traces.items()
        if trace[1:] == [GROW, QUOTE, MAIN] and "Arrays.copyOf" in trace[0]
    ]
    eight_shorts = struct.pack(">IB", 8, 9)
    assert heap.count(serial + eight_shorts) == 100


@pytest.mark.parametrize("command", ["sites", "objects", "calls", "clusters", "heap", "types"])
@pytest.mark.parametrize("columns", [80, 120])
def test_tables_fit_columns(shop, command, columns):
    text = output_of(REPLAY, command, shop, env={"COLUMNS": str(columns)})
    assert max(map(len, text.splitlines())) <= columns


@pytest.mark.parametrize("environment", [{}, {"COLUMNS": "80", "LINES": "24"}, {"COLUMNS": "x"}])
def test_a_pipe_gets_names_to_search_for(shop, environment):
    text = output_of(REPLAY, "sites", shop, *COPIES, env=environment)
    assert QUOTE in text
    assert max(map(len, text.splitlines())) <= 160


def test_sites_fit_the_terminal_and_lead_with_the_line(shop):
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 70, 0, 0))
    command = [REPLAY, "sites", shop, *COPIES, "--top", "1"]
    done = subprocess.run(command, stdout=terminal, stderr=subprocess.PIPE, env={})
    text = b""
    while text.count(b"\n") < 2 and done.returncode == 0:
        text += os.read(screen, 4096)
    os.close(screen)
    os.close(terminal)
    heading, row = text.decode().splitlines()
    assert max(len(heading), len(row)) <= 70
    assert heading.split()[:3] == ["line", "site", "type"]
    assert row.split()[0] == BROWSE.removeprefix("com.acme.")
    assert b"To fit 70 columns" in done.stderr
