import collections
import re
from pathlib import Path

import pytest
from importing import (
    LOG_COMPILATION,
    REPLAY,
    column,
    imported,
    messages_of,
    refusal,
    rows,
    sample,
    version_of,
    written,
)
from project import JDKS, output_of, run

HEADER = "<?xml version='1.0'?>\n<hotspot_log version='160 1' process='7' time_ms='1000'>\n"
SYMBOLS = """<type id='1' name='void'/>
<klass id='2' name='p/A'/>
<method id='3' holder='2' name='root' return='1'/>
<method id='4' holder='2' name='left' return='1'/>
<method id='5' holder='2' name='right' return='1' arguments='2'/>
"""
TASK = "<task compile_id='1' method='p/A root ()V' bytes='9' stamp='0.500'>\n" + SYMBOLS
DONE = "<task_done success='1' stamp='0.750'/>\n</task>\n"
NMETHOD = "<nmethod compile_id='1' compiler='C2' size='80' method='p/A root ()V' stamp='0.750'/>\n"


def log_of(tty: str = "", tasks: str = "") -> str:
    threads = f"<compilation_log thread='1'>\n{tasks}</compilation_log>\n"
    return f"{HEADER}<tty>\n{tty}</tty>\n{threads}</hotspot_log>\n"


def tree_of(folder: Path, body: str) -> list[tuple]:
    trace = imported(folder, written(folder, log_of(tasks=TASK + body + DONE)), "--strict")
    names = ("depth", "bci", "callee", "outcome", "reason", "late")
    return [tuple(row[name] for name in names) for row in rows("jit", trace, "--show", "inlining")]


def counts_of(trace: Path) -> dict[str, int]:
    table = rows("jit", trace)
    tasks = [row for row in table if row["start"] is not None]
    events = collections.Counter(column(rows("jit", trace, "--show", "events"), "kind"))
    return {
        "task_queued": events["queued"],
        "task": len(tasks),
        "task_done": sum(row["duration"] is not None for row in tasks),
        "nmethod": events["installed"],
        "make_not_entrant": events["not_entrant"] + events["zombie"],
        "fired": sum(column(table, "traps")),
        "planted": sum(column(tasks, "planted_traps")),
        "inline_fail": sum(column(tasks, "inline_failures")),
        "eliminate_allocation": sum(column(tasks, "eliminated_allocations")),
    }


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("jdk7-c2.log", [81, 81, 81, 85, 4, 9, 881, 143, 0]),
        ("jdk24-printinlining.log.gz", [909, 909, 908, 1026, 72, 7, 462, 1848, 4]),
    ],
)
def test_public_logs_give_the_counts_of_their_lines(name, expected, tmp_path):
    trace = imported(tmp_path, sample(f"log-compilation/{name}"), "--strict")
    assert list(counts_of(trace).values()) == expected
    calls = rows("jit", trace, "--show", "inlining")
    successes = [row for row in calls if row["outcome"] == "inlined" and row["reason"]]
    assert len(successes) == (2701 if "24" in name else 0)
    assert "unknown" not in column(rows("jit", trace), "status")


@pytest.mark.parametrize("jdk", JDKS, ids=version_of)
def test_own_logs(jdk, programs, tmp_path):
    log = tmp_path / "jit.log"
    flags = [*LOG_COMPILATION, f"-XX:LogFile={log}", "-Xbatch", "-XX:+PrintCompilation"]
    output_of(jdk / "bin/java", *flags, "-Dkey=hunter2", "-cp", programs, "Escapes", 30000)
    trace = imported(tmp_path, log, "--strict")
    text = log.read_text(errors="replace")
    assert "hunter2" in text
    assert b"hunter2" not in messages_of(trace)
    counts = counts_of(trace)
    for element in ("task_queued", "task", "task_done", "nmethod", "make_not_entrant"):
        assert counts[element] == len(re.findall(f"^<{element} ", text, re.MULTILINE))

    [code] = [c for c in rows("jit", trace, "--method", "Escapes.eliminated") if c["level"] == 4]
    assert (code["compiler"], code["status"], code["descriptor"]) == ("c2", "installed", "(I)I")
    assert code["eliminated_allocations"] == 1
    [gone] = rows("jit", trace, "--show", "eliminations", "--id", code["compile_id"])
    assert (gone["subject"], gone["frames"]) == ("Escapes$Point", "Escapes.eliminated@0")
    tree = rows("jit", trace, "--show", "inlining", "--id", code["compile_id"])
    assert [(row["depth"], row["callee"], row["outcome"]) for row in tree] == [
        (1, "Escapes$Point.<init>", "inlined"),
        (2, "java.lang.Object.<init>", "inlined"),
        (1, "Escapes$Point.small", "inlined"),
    ]
    events = rows("jit", trace, "--show", "events", "--method", "Escapes.trap")
    assert ("trap", "Escapes.trap@1") in [(row["kind"], row["frames"]) for row in events]


def test_two_receivers_at_one_call(tmp_path):
    body = """<parse method='3'>\n<bc code='182' bci='4'/>
<call method='3' virtual='1'/>
<call method='4'/>\n<inline_success reason='hot'/>
<call method='5'/>\n<inline_success reason='small'/>
<parse method='4'>\n<bc code='184' bci='1'/>\n<call method='5'/>\n<inline_fail reason='too big'/>
</parse>\n<parse method='5'>\n</parse>\n</parse>\n"""
    assert tree_of(tmp_path, body) == [
        (1, 4, "p.A.left", "inlined", "hot", False),
        (2, 1, "p.A.right", "failed", "too big", False),
        (1, 4, "p.A.right", "inlined", "small", False),
    ]


@pytest.mark.parametrize("inline_id", ["", "inline_id='99'"])
def test_a_late_body_is_grafted_onto_its_call(inline_id, tmp_path):
    body = f"""<parse method='3'>\n<bc code='184' bci='2'/>\n<call method='4'/>\n<parse method='4'>
<bc code='184' bci='6'/>\n<call method='5'/>\n<inline_fail reason='not yet'/>\n<inline_id id='99'/>
</parse>\n<bc code='184' bci='8'/>\n<call method='3'/>\n<intrinsic id='_root'/>\n</parse>
<late_inline method='5' {inline_id}>\n<jvms bci='6' method='4'/>\n<jvms bci='2' method='3'/>
</late_inline>\n<parse method='5'>\n<bc code='184' bci='0'/>\n<call method='3'/>\n</parse>\n"""
    assert tree_of(tmp_path, body) == [
        (1, 2, "p.A.left", "inlined", None, False),
        (2, 6, "p.A.right", "inlined", None, True),
        (3, 0, "p.A.root", "called", None, False),
        (1, 8, "p.A.root", "intrinsic", "_root", False),
    ]


def test_a_retry_discards_the_first_attempt(tmp_path):
    attempt = """<parse method='3'>\n<bc code='184' bci='2'/>\n<call method='4'/>\n</parse>
<eliminate_allocation type='2'>\n<jvms bci='0' method='3'/>\n</eliminate_allocation>\n"""
    assert len(tree_of(tmp_path, f"{attempt}<failure reason='retry'/>\n{attempt}")) == 1
    [row] = rows("jit", tmp_path / "imported.qtr")
    assert (row["status"], row["eliminated_allocations"]) == ("compiled", 1)


def test_free_text_and_raw_bytes_cost_nothing(tmp_path):
    noise = b"12 A::<init> (5 bytes) a & b < c \x01\xff <? ]]> </x>\n" * 50
    content = log_of("NOISE" + NMETHOD + "NOISE", TASK + DONE).encode().replace(b"NOISE", noise)
    [row] = rows("jit", imported(tmp_path, written(tmp_path, content), "--strict"))
    assert (row["status"], row["code_size"], row["duration"]) == ("installed", 80, 250_000_000)


def test_a_fragment_gives_an_incomplete_task(tmp_path):
    task = TASK.replace("root ()", r"gr\u00fc\u00dfe ()")
    calls = "<parse method='3'>\n<bc code='184' bci='2'/>\n<call method='4'/>\n<inline_fail rea"
    log = log_of(tasks=f"<fragment>\n<![CDATA[\n{task}{calls}]]>\n</fragment>\n")
    trace = imported(tmp_path, written(tmp_path, log), "--strict")
    assert [(c["method"], c["status"]) for c in rows("jit", trace)] == [("p.A.grüße", "incomplete")]
    assert column(rows("jit", trace, "--show", "inlining"), "callee") == ["p.A.left"]


def test_a_killed_jvms_files_are_joined(tmp_path):
    main = written(tmp_path, f"{HEADER}<tty>\n{NMETHOD}<nmethod compile_id='2' meth", "jit.log")
    thread = written(tmp_path, f"<start_compile_thread thread='1' process='7'/>\n{TASK}{DONE}")
    done = run(REPLAY, "import", thread, main, "-o", tmp_path / "both.qtr")
    assert "cut off" in done.stderr
    [row] = rows("jit", tmp_path / "both.qtr")
    assert (row["code_size"], row["start"]) == (80, 500_000_000)


def test_a_broken_tag_is_reported_and_the_rest_kept(tmp_path):
    log = log_of("<nmethod compile_id='2' compile_id='2'/>\n<nmethod compile_id='3\n" + NMETHOD)
    place = log.index("<nmethod")
    assert f"tags: 2, the first at byte {place}" in refusal(
        tmp_path, written(tmp_path, log), "--strict"
    )
    assert column(rows("jit", imported(tmp_path, written(tmp_path, log))), "compile_id") == [1]


def test_limits(tmp_path):
    deep = log_of(tasks=TASK + "<parse method='3'>" * 5000)
    assert "nest more than 1024 deep at byte" in refusal(tmp_path, written(tmp_path, deep))
    entity = "<!DOCTYPE x [<!ENTITY e 'expanded'>]>\n" + log_of(NMETHOD.replace("root", "&e;"))
    assert b"expanded" not in messages_of(imported(tmp_path, written(tmp_path, entity)))
