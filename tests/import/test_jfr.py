import collections
import gzip
import random
import re
import struct
import zipfile
from pathlib import Path

import pytest
from importing import (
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
from project import DEFAULT_JDK, JDKS, output_of, run

REFERENCES = ("soft", "weak", "final", "phantom")
KINDS = {
    "ExecutionSample": "execution",
    "ObjectAllocationInNewTLAB": "new_tlab",
    "ObjectAllocationOutsideTLAB": "outside_tlab",
    "ObjectAllocationSample": "sampled",
}
PRIMITIVES = {"B": "byte", "C": "char", "D": "double", "F": "float", "I": "int", "J": "long"}
PRIMITIVES |= {"S": "short", "Z": "boolean"}
SECRET = "hunter2-secret"

# Collections; samples of kinds execution, new_tlab, outside_tlab, sampled and old_object; the sums
# of the four reference counts; the bytes of new_tlab. All as JDK Mission Control reads them.
PUBLIC = {
    "oracle-7u40.jfr": (4, [1, 8, 0, 0, 0], [0, 874, 96, 6], 400),
    "oracle-8u20.jfr": (2, [7, 35, 0, 0, 0], [0, 5601, 4538, 39], 3216),
    "oracle-cpu-samples.jfr": (0, [272, 4, 0, 0, 0], None, 712),
    "v1-allocation.jfr": (8, [756, 3321, 0, 0, 0], [0, 1209, 15, 68], 53680),
    "cms-no-refstats.jfr": (33, [0, 0, 0, 0, 0], None, 0),
    "v2-general.jfr": (55, [1102, 1514, 12239, 0, 3], [0, 1809, 100, 12], 366250976),
    "mixed-2.0-2.1.jfr": (108, [0, 0, 0, 0, 0], None, 0),
    "jdk21.jfr": (2, [11, 324, 11, 255, 0], [0, 13099, 17, 788], 84496),
    "wide-pool-keys.jfr.gz": (9, [88, 817, 25, 786, 109], [0, 22, 11, 14], 527736),
    "asprof-multichunk.jfr": (0, [8888, 0, 0, 0, 0], None, 0),
    "asprof-cpu-alloc.jfr.gz": (0, [554, 766, 0, 0, 0], None, 5214144),
    "asprof-wall.jfr.gz": (0, [0, 0, 0, 0, 0], None, 0),
    "mixed-writers.jfr.gz": (0, [1012, 0, 0, 6, 0], None, 0),
}


def settings() -> str:
    events = [*KINDS, "GarbageCollection", "GCReferenceStatistics", "GCHeapSummary"]
    events += ["GCHeapConfiguration", "JVMInformation", "InitialSystemProperty"]
    values = {"enabled": "true", "stackTrace": "true"}
    lines = []
    for event in events:
        period = {"period": "5 ms" if event == "ExecutionSample" else "beginChunk"}
        body = "".join(f'<setting name="{k}">{v}</setting>' for k, v in (values | period).items())
        lines.append(f'<event name="jdk.{event}">{body}</event>')
    return f'<configuration version="2.0">{"".join(lines)}</configuration>'


def record(jdk: Path, programs: Path, folder: Path, *flags: str, main: str = "Churn") -> Path:
    recording = folder / "run.jfr"
    jfc = written(folder, settings(), "test.jfc")
    start = f"-XX:StartFlightRecording=filename={recording},settings={jfc}"
    output_of(jdk / "bin/java", "-Xmx32m", *flags, start, f"-Dkey={SECRET}", "-cp", programs, main)
    return recording


@pytest.fixture(scope="module")
def recording(programs: Path, tmp_path_factory: pytest.TempPathFactory) -> Path:
    return record(DEFAULT_JDK, programs, tmp_path_factory.mktemp("jfr"), "-XX:+UseSerialGC")


def java_name(name: str) -> str:
    element = name.lstrip("[")
    dimensions = len(name) - len(element)
    return (PRIMITIVES.get(element, element[1:-1]) if dimensions else name) + "[]" * dimensions


def clock_drift(recording: Path) -> int:
    """How far the chunks' own clocks disagree. We follow each, and the JDK only the first."""
    content, offset, origins = recording.read_bytes(), 0, []
    while offset < len(content):
        size, _, _, nanos, _, ticks, rate = struct.unpack_from(">7Q", content, offset + 8)
        origins.append(nanos - ticks * 10**9 // rate)
        offset += size
    return max(origins) - min(origins)


def assert_equals_jdk(recording: Path, trace: Path, programs: Path) -> None:
    text = output_of(DEFAULT_JDK / "bin/java", "-cp", programs, "PrintRecording", recording)
    theirs, their_collections = [], {}
    counts = collections.Counter()
    for event, *fields in (line.split("\t") for line in text.splitlines()):
        if event == "GCReferenceStatistics":
            counts[int(fields[0]), fields[1].split()[0].lower()] += int(fields[2])
        elif event == "GarbageCollection":
            their_collections[int(fields[0])] = (fields[1], fields[2], int(fields[3]))
        else:
            time, thread, thread_id, type_name, *sizes, stack = fields
            key = (KINDS[event], thread, int(thread_id), java_name(type_name), stack)
            theirs.append((*key, *map(int, sizes), int(time)))

    ours = [
        (
            row["kind"],
            # The JDK misreads the surrogate pairs that HotSpot writes.
            (row["thread"] or "").replace("😀", "\ufffd\ufffd"),
            row["thread_id"] or 0,
            # The JDK turns the slash in a hidden class's name into a dot.
            (row["type"] or "").replace("/", "."),
            re.sub(r" \[(Native|C\+\+|Kernel)\]", "", row["stack"] or "").replace("/", "."),
            *(row[name] or 0 for name in ("allocation_size", "tlab_size", "weight")),
            row["time"],
        )
        for row in rows("samples", trace)
        if row["kind"] in KINDS.values()
    ]
    theirs = sorted((*row[:4], row[4].replace("/", "."), *row[5:]) for row in theirs)
    ours.sort()
    assert [row[:-1] for row in ours] == [row[:-1] for row in theirs]
    origins = [their[-1] - our[-1] for our, their in zip(ours, theirs, strict=True)]
    assert max(origins, default=0) - min(origins, default=0) <= clock_drift(recording) + 2

    table = rows("gc", trace)
    finished = {row["gc_id"]: row for row in table if row["finished"]}
    assert finished.keys() == their_collections.keys()
    for gc_id, (name, cause, pause) in their_collections.items():
        assert (finished[gc_id]["name"], finished[gc_id]["cause"]) == (name, cause)
        assert finished[gc_id]["pause"] == pytest.approx(pause, abs=2)
    assert counts == {
        (row["gc_id"], kind): row[kind]
        for row in table
        for kind in REFERENCES
        if row[kind] is not None
    }


@pytest.mark.parametrize("name", PUBLIC)
def test_public_files_give_the_counts_of_mission_control(name, tmp_path):
    collection_count, sample_counts, references, tlab_bytes = PUBLIC[name]
    trace = imported(tmp_path, sample(f"jfr/{name}"), "--strict")
    table = rows("gc", trace)
    assert len(table) == collection_count
    if references:
        assert [sum(column(table, kind)) for kind in REFERENCES] == references
        assert all(row["used_before"] and row["used_after"] for row in table)
    else:
        assert all(row[kind] is None for row in table for kind in REFERENCES)
    samples = rows("samples", trace)
    kinds = collections.Counter(column(samples, "kind"))
    assert [kinds[kind] for kind in [*KINDS.values(), "old_object"]] == sample_counts
    assert sum(row["allocation_size"] for row in samples if row["kind"] == "new_tlab") == tlab_bytes
    assert not any("[unknown]" in (row["stack"] or "") for row in samples)


def test_jrockit_and_wall_clock_samples(tmp_path):
    trace = imported(tmp_path, sample("jfr/jrockit-r28.jfr"))
    assert sum(column(rows("gc", trace), "finished")) == 4
    assert len(rows("samples", trace, "--kind", "execution")) == 1262
    wall = rows("samples", imported(tmp_path, sample("jfr/asprof-wall.jfr.gz")), "--kind", "wall")
    assert len(wall) == 1780
    assert any("libjvm.so.WorkerThread::run [C++]" in row["stack"] for row in wall)


@pytest.mark.parametrize(
    "name",
    ["jdk21.jfr", "wide-pool-keys.jfr.gz", "asprof-cpu-alloc.jfr.gz"]
    + [
        pytest.param(name, marks=pytest.mark.long)
        for name in ["v1-allocation.jfr", "v2-general.jfr", "asprof-multichunk.jfr"]
    ],
)
def test_public_files_equal_what_the_jdk_reads(name, programs, tmp_path):
    content = sample(f"jfr/{name}").read_bytes()
    plain = written(tmp_path, gzip.decompress(content) if content[0] == 0x1F else content)
    assert_equals_jdk(plain, imported(tmp_path, plain), programs)


@pytest.mark.parametrize("jdk", JDKS, ids=version_of)
@pytest.mark.parametrize(
    "collector",
    ["G1"]
    + [
        pytest.param(name, marks=pytest.mark.long)
        for name in ["Serial", "Parallel", "ConcMarkSweep", "Z", "Shenandoah"]
    ],
)
def test_own_recordings_equal_what_the_jdk_reads(jdk, collector, programs, tmp_path):
    flags = ["-XX:+UnlockExperimentalVMOptions", f"-XX:+Use{collector}GC"]
    if run(jdk / "bin/java", *flags, "-version").returncode != 0:
        pytest.skip("this JDK lacks the collector")
    recording = record(jdk, programs, tmp_path, *flags, *["-Xmx128m"] * (collector == "Z"))
    trace = imported(tmp_path, recording, "--strict")
    assert_equals_jdk(recording, trace, programs)
    assert "wörker 😀" in column(rows("samples", trace), "thread")

    table = [row for row in rows("gc", trace) if row["finished"]]
    assert "System.gc()" in column(table, "cause")
    assert not any(column(table, "excessive"))
    if collector not in ("Z", "Shenandoah"):
        assert len(set(column(table, "name"))) >= 2
        # A concurrent cycle that is abandoned never counts its references.
        stopping = [row for row in table if row["name"] not in ("G1Old", "ConcurrentMarkSweep")]
        assert all(row[kind] is not None for row in stopping for kind in REFERENCES)


@pytest.mark.parametrize(
    "collector",
    ["Serial"] + [pytest.param(name, marks=pytest.mark.long) for name in ["Parallel", "G1"]],
)
def test_thrashing_is_excessive(collector, programs, tmp_path):
    # G1 frees whole regions of 1 MiB, which must be under 3% of the heap.
    heap = "-Xmx64m" if collector == "G1" else "-Xmx12m"
    flags = [heap, f"-XX:+Use{collector}GC", "-XX:-UseGCOverheadLimit"]
    trace = imported(tmp_path, record(DEFAULT_JDK, programs, tmp_path, *flags, main="Thrash"))
    assert any(column(rows("gc", trace), "excessive"))
    assert not any(column(rows("gc", trace, "--max-percent", 100), "excessive"))


def test_compressed_files_give_the_same(recording, tmp_path):
    expected = rows("samples", imported(tmp_path, recording))
    with zipfile.ZipFile(tmp_path / "run.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write(recording, "run.jfr")
    for packed in (tmp_path / "run.zip", written(tmp_path, gzip.compress(recording.read_bytes()))):
        assert rows("samples", imported(tmp_path, packed)) == expected


def test_secrets_stay_out(recording, tmp_path):
    assert SECRET.encode() in recording.read_bytes()
    assert SECRET.encode() not in messages_of(imported(tmp_path, recording))


def test_a_cut_chunk_costs_only_itself(recording, tmp_path):
    whole = recording.read_bytes()
    expected = rows("samples", imported(tmp_path, recording))
    cut = written(tmp_path, whole + whole[:5000])
    done = run(REPLAY, "import", cut, "-o", tmp_path / "cut.qtr")
    assert f"the chunk at byte {len(whole)} is cut off" in done.stderr
    assert rows("samples", tmp_path / "cut.qtr") == expected
    assert "is cut off" in run(REPLAY, "gc", tmp_path / "cut.qtr").stderr
    assert "is cut off" in refusal(tmp_path, cut, "--strict")
    assert "the chunk at byte 0 is cut off" in refusal(tmp_path, written(tmp_path, whole[:5000]))


def test_damage_is_named_with_its_place(recording, tmp_path):
    whole = recording.read_bytes()
    assert "at byte 68" in refusal(tmp_path, written(tmp_path, whole[:68] + bytes(8) + whole[76:]))
    assert "version 7.1" in refusal(tmp_path, written(tmp_path, whole[:5] + b"\7\0\1" + whole[8:]))
    huge = whole[:8] + (1 << 40).to_bytes(8, "big") + whole[16:]
    assert "more than 2 GiB" in refusal(tmp_path, written(tmp_path, huge))


def test_flipped_bytes_never_crash(recording, tmp_path):
    generator = random.Random(7)
    for _ in range(40):
        content = bytearray(recording.read_bytes())
        for _ in range(3):
            content[generator.randrange(len(content))] = generator.randrange(256)
        trace = tmp_path / "flipped.qtr"
        done = run(REPLAY, "import", written(tmp_path, bytes(content)), "-o", trace, "--force")
        assert done.returncode in (0, 1), done.stderr
        if done.returncode == 0:
            output_of(REPLAY, "samples", trace, "--format", "csv")


def test_samples_feed_flame_graphs(recording, tmp_path):
    trace = imported(tmp_path, recording)
    for kind, total in (("execution", len), ("new_tlab", lambda t: sum(column(t, "tlab_size")))):
        folded = tmp_path / kind
        output_of(REPLAY, "export", trace, "--to", "collapsed", "--kind", kind, "-o", folded)
        weights = dict(line.rsplit(" ", 1) for line in folded.read_text().splitlines())
        assert sum(map(int, weights.values())) == total(rows("samples", trace, "--kind", kind))
    assert any(re.match(r"java.lang.Thread.run;.*Churn.allocate;long\[\]$", s) for s in weights)
