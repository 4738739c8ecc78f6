"""Methods that leave no room for a probe at each store."""

from pathlib import Path

import pytest
from project import DEFAULT_JDK, output_of
from recorder.recording import DETAILS, java, jdks, objects, record_unchanged, replay, verified


def table(kind, element, length):
    elements = ",\n".join(element.replace("#", str(index)) for index in range(length))
    return f"""class Table implements java.io.Serializable {{
        static Object contents = new {kind} {{{elements}}};
    }}"""


def enumeration(length):
    constants = ",\n".join(f"CONSTANT_{index}" for index in range(length))
    return f"""enum Table {{
        {constants};
        final Object entry = Tables.entry(ordinal());
        static Object contents = values();
    }}"""


# Each with the number of entries that it makes. All come near the limit of 65,535 bytes.
TABLES = {
    "calls": (table("Object[]", "Tables.entry(#)", 5900), 5900),
    "constructors": (table("Tables.Entry[]", "new Tables.Entry(#)", 4300), 4300),
    "rows": (table("Object[][]", '{"key #", Tables.entry(#)}', 2600), 2600),
    "numbers": (table("int[][][]", "{{#, 1}, {}}", 2100), 0),
    "strings": (table("String[]", '"text #"', 8000), 0),
    "enum": (enumeration(2700), 2700),
}


def record_table(folder, name, jdk, detail, failing_entry=0):
    source, trace = folder / "Table.java", folder / "t.qtr"
    source.write_text(TABLES[name][0])
    driver = Path(__file__).with_name("programs") / "Tables.java"
    output_of("javac", "--release=8", "-d", folder, source, driver)
    command = [java(jdk), "-cp", folder, "Tables", failing_entry]
    done = record_unchanged(trace, *command, options=["--detail", detail])
    assert (done.returncode, done.stderr) == (0, "")
    assert replay("gaps", trace) == []
    verified(trace)
    return trace, done.stdout


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
@pytest.mark.parametrize("name", TABLES)
def test_a_table_lives_until_it_is_dropped(tmp_path, name, jdk):
    detail = DETAILS[list(TABLES).index(name) % len(DETAILS)]
    trace, _ = record_table(tmp_path, name, jdk, detail)
    entries = objects(trace, "--type=Tables$Entry")
    assert len(entries) == TABLES[name][1]
    assert all(row["site"].startswith(("Table.<clinit>:", "Tables.entry:")) for row in entries)
    if name == "enum":
        assert {row["fate"] for row in entries} == {"outlived"}
        return
    [marker] = objects(trace, "--type=Tables$Marker")
    arrays = objects(trace, "--site=Table.<clinit>:*", "--type=*[]")
    assert len(arrays) == 1 + {"rows": 2600, "numbers": 3 * 2100}.get(name, 0)
    assert {row["death_bytes"] for row in entries + arrays} == {marker["birth_bytes"]}


@pytest.mark.parametrize(("name", "fate"), [("constructors", "died"), ("enum", "outlived")])
def test_a_table_that_fails_halfway_holds_its_entries_until_then(tmp_path, name, fate):
    trace, printed = record_table(tmp_path, name, DEFAULT_JDK, "lifetimes", failing_entry=1000)
    assert "IllegalStateException: entry 999" in printed
    *stored, failed = objects(trace, "--type=Tables$Entry")
    assert [row["fate"] for row in stored] == [fate] * 999
    assert all(int(row["death"]) > int(failed["birth"]) for row in stored if row["death"])
