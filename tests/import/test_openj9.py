"""No OpenJ9 is at hand, so all but the public logs are made up from its documented formats."""

import pytest
from importing import REPLAY, column, imported, messages_of, refusal, rows, sample, written
from project import run

TRACE_LINES = """starting up, List<String> at Foo.<init>(Foo.java)
\texcessiveGC: gcid="211" intimems="5.250" outtimems="10.000" percent="34.43" averagepercent="94.99" 
progress...\texcessiveGC: gcid="212" intimems="990.000" outtimems="10.000" percent="99.00" averagepercent="95.20" 
\texcessiveGC: gcid="212" percentreclaimed="1.00" freedelta="671088" activesize="67108864" currentsize="67108864" maxiumumsize="67108864" 
excessiveGC: gcid="212" percentreclaimed="1.00" minimum="3.00" excessive gc raised
\texcessiveGC: gcid="215" intimems="9.000" outtimems="18446744073709551.615" percent="99.00" averagepercent="95.39" 
\texcessiveGC: gcid="215" percentreclaimed="4.00" freedelta="5000000000" activesize="9" currentsize="9" maximumsize="9" 
"""  # noqa: E501, W291


def collection(number: int, kind: str, free: tuple[int, int], millis: int) -> str:
    return f"""<gc-start id="{number}" type="{kind}" contextid="{number}">
<mem-info free="{free[0]}" total="1000"><mem type="tenure" free="1" total="2"/></mem-info>
</gc-start>
<gc-op type="mark" contextid="{number}"><references type="weak" candidates="7" cleared="2"/></gc-op>
<gc-end type="{kind}" contextid="{number}" durationms="{millis}">
<mem-info free="{free[1]}" total="1000"/>
</gc-end>
"""


def pause(start_millis: int, millis: int, body: str, marker: str = "af-start") -> str:
    stamp = f"2020-08-27T15:14:{start_millis / 1000:06.3f}"
    start = f'<exclusive-start timestamp="{stamp}"/>\n<{marker} id="1"/>\n'
    return f'{start}{body}<exclusive-end durationms="{millis}"/>\n'


def verbose(body: str, max_heap: int = 1000) -> str:
    return f"""<verbosegc version="1">\n<initialized timestamp="2020-08-27T15:14:00.000">
<attribute name="maxHeapSize" value="{max_heap:#x}"/>
<vmargs><vmarg name="-Dpassword=hunter2"/></vmargs>\n</initialized>\n{body}"""


def thrashing(count: int, reclaimed: int = 30, marker: str = "af-start") -> str:
    return "".join(
        pause(1 + 500 * i, 500, collection(i + 1, "global", (0, reclaimed), 500), marker)
        for i in range(count)
    )


@pytest.mark.parametrize(
    ("name", "kinds", "pause_millis", "references"),
    [
        ("j9-r26-gafp1-full-header", ["scavenge"], 5.290, [1569, 0, 438, 27, 0, 0]),
        ("j9-r28-af-scavenge-full-header", ["scavenge"] * 2, 47.096, [1878, 0, 19064, 2356, 13, 0]),
        ("j9-r28-af-global", ["global"], 1255.648, [18886, 0, 37919, 16, 115, 0]),
        ("j9-r28-sys-global", ["global"], 97.756, [14886, 0, 14355, 1135, 30, 0]),
        ("j9-r28-concurrent-collection", ["global"], 1182.375, [19261, 0, 52578, 12, 115, 0]),
    ],
)
def test_public_logs(name, kinds, pause_millis, references, tmp_path):
    table = rows("gc", imported(tmp_path, sample(f"openj9/{name}.xml"), "--strict"))
    assert column(table, "name") == kinds
    assert column(table, "pauses") == [1] * len(kinds)
    assert sum(column(table, "pause")) == round(pause_millis * 1e6)
    names = [kind + part for kind in ("soft", "weak", "phantom") for part in ("", "_cleared")]
    assert [sum(column(table, name)) for name in names] == references


def test_the_older_format(tmp_path):
    [row] = rows("gc", imported(tmp_path, sample("openj9/j9-5-0af-global-20090417-aa.xml")))
    assert (row["gc_id"], row["name"], row["pause"]) == (14, "global", 837_024_000)
    assert (row["used_before"], row["used_after"]) == (8257982280, 1601119408)
    assert (row["soft"], row["weak"], row["phantom"], row["final"]) == (40624, 777045, 770, None)


def test_trace_lines_amid_other_output(tmp_path):
    trace = imported(tmp_path, written(tmp_path, "output\n" * 100_000 + TRACE_LINES), "--strict")
    names = ("gc_id", "in_gc", "outside_gc", "percent", "average_percent", "percent_reclaimed")
    assert [tuple(row[name] for name in (*names, "excessive")) for row in rows("gc", trace)] == [
        (211, 5_250_000, 10_000_000, 34.43, 94.99, None, False),
        (212, 990_000_000, 10_000_000, 99, 95.2, 1, True),
        (215, 9_000_000, None, 99, 95.39, 4, False),
    ]
    assert column(rows("gc", trace, "--min-reclaimed", 4), "excessive") == [False, True, True]
    assert column(rows("gc", trace, "--max-percent", 96), "excessive") == [False] * 3


def test_a_broken_trace_line_is_named(tmp_path):
    broken = written(tmp_path, TRACE_LINES + '\texcessiveGC: gcid="216" intimems="9')
    assert "lines: 1, the first at line 8" in refusal(tmp_path, broken, "--strict")


def test_the_average_needs_59_collections_to_pass_95_percent(tmp_path):
    trace = imported(tmp_path, written(tmp_path, verbose(thrashing(60))), "--strict")
    assert column(rows("gc", trace), "excessive") == [False] * 58 + [True] * 2
    assert "excessive at collection 59" in run(REPLAY, "gc", trace).stderr
    assert b"hunter2" not in messages_of(trace)


@pytest.mark.parametrize(
    "log",
    [
        verbose(thrashing(70, reclaimed=31)),
        verbose(thrashing(70), max_heap=2000),
        verbose(thrashing(70, marker="sys-start")),
    ],
    ids=["reclaims enough", "can grow", "requested"],
)
def test_each_condition_is_needed(log, tmp_path):
    assert (
        column(rows("gc", imported(tmp_path, written(tmp_path, log))), "excessive") == [False] * 70
    )


def test_time_accumulates_until_a_global_collection(tmp_path):
    kinds = ["scavenge", "global", "scavenge"]
    log = "".join(
        pause(90 + 100 * i, 10, collection(i + 1, kind, (0, 500), 9))
        for i, kind in enumerate(kinds)
    )
    table = rows("gc", imported(tmp_path, written(tmp_path, verbose(log))))
    assert [(row["in_gc"] / 1e6, row["outside_gc"] / 1e6) for row in table] == [
        (10, 90),
        (20, 180),
        (10, 90),
    ]
    assert column(table, "average_percent") == pytest.approx([0.5, 0.975, 1.42625])
    assert column(table, "percent_reclaimed") == [50] * 3


def test_pauses_and_collections_are_not_one_to_one(tmp_path):
    both = collection(1, "scavenge", (0, 0), 3) + collection(2, "global", (0, 9), 20)
    details = "excessive gc activity detected, will fail on allocate"
    warning = f'<event><warning details="{details}"/></event>\n'
    log = pause(100, 25, both + warning) + pause(200, 1, "")
    log += pause(300, 6, collection(3, "global", (0, 9), 5))
    log += pause(400, 6, collection(4, "global", (0, 9), 5))[:-150]
    table = rows("gc", imported(tmp_path, written(tmp_path, verbose(log))))
    assert [(row["pause"], row["level"], row["finished"]) for row in table] == [
        (3_000_000, None, True),
        (22_000_000, "fatal", True),
        (7_000_000, None, True),
        (None, None, False),
    ]
    assert column(table, "excessive") == [False, True, False, False]
    assert column(table, "soft") == [0, 0, 0, None]
