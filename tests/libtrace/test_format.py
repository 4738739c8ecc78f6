"""Reads a trace from docs/format.md alone, with the stock zstd and capnp programs."""

import json
import struct
import subprocess

from project import BIN, ROOT, output_of

TRACE = ROOT / "tests/golden/calls.qtr"
DEFINITIONS, EVENTS, INDEX = 1, 2, 4


def documented_kinds():
    """Each event kind's name and its counts of objects and numbers, from the page's table."""
    section = (ROOT / "docs/format.md").read_text().split("\n## Events")[1].split("\n### ")[0]
    rows = [[cell.strip(" `") for cell in line.split("|")] for line in section.splitlines()]
    return {
        int(row[1]): (
            row[2],
            len(row[4].split(",")) if row[4] else 0,
            len(row[5].split(",")) if row[5] else 0,
        )
        for row in rows
        if len(row) > 5 and row[1].isdigit()
    }


def chunks_of(data):
    assert data[:16] == b"\x89QTR\r\n\x1a\n" + struct.pack("<II", 1, 0)
    offset = 16
    while offset < len(data) - 16:
        _, kind, label, stored, _ = struct.unpack_from("<QIIII", data, offset)
        if kind == INDEX:
            assert data[-16:] == struct.pack("<Q", offset) + b"QTR-END\n"
        yield kind, label, data[offset + 24 : offset + 24 + stored]
        offset += 24 + stored


def message_of(payload, root):
    binary = subprocess.check_output(["zstd", "-d"], input=payload)
    convert = ["capnp", "convert", "binary:json", "--short", ROOT / "schema/trace.capnp", root]
    return json.loads(subprocess.check_output(convert, input=binary))


def words_of(message, field):
    return (word for (word,) in struct.iter_unpack("<I", bytes(message.get(field, []))))


def objects_of(message):
    frontier, cache = 0, [0] * 128
    jumps = dict(zip(message["jumpEntries"], message["jumpHandles"], strict=True))
    literals = words_of(message, "objectLiterals")
    for entry, code in enumerate(message.get("objectCodes", [])):
        frontier = jumps.get(entry, frontier)
        if code == 127:
            handle = next(literals)
            cache[handle % 128] = handle
        else:
            handle = cache[code - 128] if code > 127 else (frontier - code) % 2**32
        frontier += code == 0
        yield handle


def test_stock_tools_read_what_dump_shows():
    chunks = list(chunks_of(TRACE.read_bytes()))
    _, count, payload = next(chunk for chunk in chunks if chunk[0] == EVENTS)
    message = message_of(payload, "Events")
    dump = output_of(BIN / "qtr-replay", "dump", TRACE, "--limit", count, "--format", "json")
    kinds, objects = documented_kinds(), objects_of(message)
    large = words_of(message, "largeNumbers")
    numbers = (next(large) if byte == 255 else byte for byte in message["numbers"])
    assert count > 1000
    for op, row in zip(words_of(message, "ops"), json.loads(dump), strict=True):
        name, object_count, number_count = kinds[op & 31]
        named = [next(objects) or None for _ in range(object_count)] + [None, None]
        assert (row["kind"], row["object"], row["value"]) == (name, *named[:2])
        for _ in range(number_count):
            assert str(next(numbers)) in row["detail"]


def test_definitions_name_the_run_and_its_types():
    chunks = chunks_of(TRACE.read_bytes())
    parts = [message_of(data, "Definitions") for kind, _, data in chunks if kind == DEFINITIONS]
    assert [part["run"]["detail"] for part in parts if "run" in part][-1] == "calls"
    assert "Golden$Link" in [each["name"] for part in parts for each in part["types"]]


def test_index_lists_every_chunk():
    *chunks, (kind, _, payload) = chunks_of(TRACE.read_bytes())
    assert kind == INDEX
    assert message_of(payload, "Index")["chunks"] == [
        {"kind": kind, "label": label, "storedSize": len(payload)}
        for kind, label, payload in chunks
    ]
