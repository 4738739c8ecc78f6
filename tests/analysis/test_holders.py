"""Who holds the heap: `leaks`, the names of roots, `heap --tree` and OutOfMemoryError."""

from pathlib import Path

import pytest
import qtrtrace
from project import BIN, DEFAULT_JDK, ROOT, ask, output_of, run
from recorder.recording import java, jdks, record

PROGRAMS = Path(__file__).parent / "programs"


def recorded(folder, source, *arguments, flags=(), jdk=DEFAULT_JDK):
    output_of(jdk / "bin/javac", "-g", "-d", folder, source)
    done = record(folder / "t.qtr", java(jdk), *flags, "-cp", folder, source.stem, *arguments)
    assert done.returncode == 0, done.stderr
    return folder / "t.qtr"


def source_at(source, line):
    assert line.startswith(source.stem), line
    return source.read_text().splitlines()[int(line.split(":")[1]) - 1]


@pytest.fixture(scope="module")
def leaking(tmp_path_factory):
    return recorded(tmp_path_factory.mktemp("holders"), PROGRAMS / "Holders.java", "leak")


def test_each_kind_of_holder_has_one_row_with_its_line(leaking):
    rows = ask("leaks", leaking)
    local, *others = sorted(rows, key=lambda row: row["holder"].startswith("Holders"))
    assert "thread worker" in local["holder"]
    assert "feeds seen" in source_at(PROGRAMS / "Holders.java", local["line"])
    feeds = {
        row["holder"]: source_at(PROGRAMS / "Holders.java", row["line"]).split("// feeds ")[1]
        for row in others
    }
    assert feeds == {
        "Holders.audit{value}": "audit",
        "Holders.backlog[]": "backlog",
        "Holders.buffers[]": "buffers",
        "Holders.first[]": "first and second",
        "Holders.second[]": "first and second",
        "Holders.head": "links",
        "Holders.listeners": "listeners",
        "Holders.log": "log",
        "Holders.plugins[]": "plugins",
        "Holders$Session.history[]": "history",
        "Holders.trail.get()[] in thread worker": "trail",
    }
    assert len(rows) == len(feeds) + 1


def test_figures_count_native_memory_and_shared_objects_once(leaking):
    rows = {row["holder"]: row for row in ask("leaks", leaking)}
    buffers = next(iter(rows.values()))
    assert buffers["holder"] == "Holders.buffers[]"
    assert buffers["native_bytes"] == pytest.approx(0.9 * 100 * 100_000, rel=0.05)
    assert buffers["growth_bytes"] == pytest.approx(buffers["native_bytes"], rel=0.1)
    assert buffers["bytes_per_second"] > 0
    first, second = rows["Holders.first[]"], rows["Holders.second[]"]
    assert (first["shared_with"], second["shared_with"]) == (second["holder"], first["holder"])
    both = first["growth_bytes"] + second["growth_bytes"]
    assert both == pytest.approx(0.9 * 4000 * 124, rel=0.1)
    assert rows["Holders.plugins[]"]["path"].startswith("static Holders.plugins")


def test_the_judged_stretch_follows_the_start_up(leaking):
    assert min(row["since"] for row in ask("leaks", leaking)) > 100_000 * 816
    assert "Judged the steady phase from " in run(BIN / "qtr-replay", "leaks", leaking).stderr


def test_caches_backlogs_and_what_awaits_the_collector_are_no_leaks(tmp_path):
    assert ask("leaks", recorded(tmp_path, PROGRAMS / "Holders.java")) == []


def test_why_names_the_thread_and_the_thread_local(leaking):
    [trail] = ask("leaks", leaking, "--type", "float[]")
    steps = ask("why", leaking, trail["example"])
    assert [step["root"] for step in steps if step["root"]] == [
        "thread worker",
        "Holders.trail of thread worker",
    ]
    assert steps[-1]["line"] == trail["line"]


def test_the_tree_folds_collections(leaking):
    rows = ask("heap", leaking, "--tree", "--at", "end")
    everything = ask("heap", leaking, "--by", "all", "--at", "end")[0]["bytes"]
    assert sum(row["retained_bytes"] for row in rows if row["depth"] == 0) == everything
    at = [row["held_by"] for row in rows].index("static Holders.audit")
    audit, values, keys = rows[at : at + 3]
    assert (values["held_by"], values["type"]) == ("{value}", "java.lang.String")
    assert (values["objects"], values["retained_objects"]) == (4000, 8000)
    assert values["depth"] == keys["depth"] == audit["depth"] + 1
    assert keys["held_by"] == "{key}"
    assert "feeds audit" in source_at(PROGRAMS / "Holders.java", values["line"])


@pytest.mark.parametrize(
    ("way", "size"), [("rows", 20_016), ("huge", 800_000_016), ("direct", None)]
)
def test_summary_tells_of_an_out_of_memory_error(tmp_path, way, size):
    source = PROGRAMS / "Exhausted.java"
    trace = recorded(tmp_path, source, way, flags=["-Xmx32m"])
    summary = ask("summary", trace)
    assert (summary["oom_errors"], summary["oom_thread"]) == (1, "exporter")
    assert source_at(source, summary["oom_line"]).endswith(f"// {way}")
    assert summary["oom_bytes"] == size
    [rows] = [
        r for r in ask("heap", trace, "--at", "oom") if r["held_by"] == "static Exhausted.rows"
    ]
    assert (rows["retained_bytes"] > 20 << 20) == (way == "rows")


def test_python_has_the_frame_root_that_heap_has(tmp_path):
    path = tmp_path / "cycle.qtr"
    with qtrtrace.Writer(path) as writer:
        site = writer.define_site(writer.define_type("Node", 16, fields=["Node.other"]))
        child, parent = writer.new(site), writer.new(site)
        writer.store(child, 0, parent)
        writer.store(parent, 0, child)
        writer.store(child, 0, parent)
        writer.release(child)
        writer.release(parent)
    [(_, root)] = qtrtrace.open(path).heap(at=3).roots()
    assert root.id == ask("heap", path, "--at", 3)[0]["id"] == parent


def test_oom_is_no_moment_of_a_run_without_one(leaking):
    assert ask("summary", leaking)["oom_errors"] == 0
    done = run(BIN / "qtr-replay", "heap", leaking, "--at", "oom")
    assert done.returncode == 1 and "no OutOfMemoryError" in done.stderr


@pytest.mark.parametrize("jdk", jdks(since=25))
def test_arenas_leak_if_kept_open_or_dropped_unclosed(tmp_path, jdk):
    source = PROGRAMS / "Arenas.java"
    rows = ask("leaks", recorded(tmp_path, source, jdk=jdk))
    assert [(row["holder"], source_at(source, row["line"]).split("// ")[1]) for row in rows] == [
        ("(arenas that were dropped but not closed)", "dropped"),
        ("Arenas.kept[]", "kept"),
    ]
    assert rows[1]["native_bytes"] == pytest.approx(0.9 * 1000 * 10_000, rel=0.05)


def test_the_walk_through_finds_its_leak_and_the_fix_ends_it(tmp_path):
    source = ROOT / "examples/service/Quotes.java"
    [leak] = ask("leaks", recorded(tmp_path, source, "1000"))
    assert leak["holder"] == "Quotes.reserved{value}"
    assert "String quote =" in source_at(source, leak["line"])
    fixed = tmp_path / source.name
    fixed.write_text(source.read_text().replace('if (path[3].equals("accept")) ', ""))
    assert ask("leaks", recorded(tmp_path, fixed, "1000")) == []
