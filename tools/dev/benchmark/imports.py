"""tools/bench --imports: each importer against the fastest other way to read its format."""

import statistics
import subprocess
from collections.abc import Sequence
from pathlib import Path

from .environment import (
    PROFILER_VERSION,
    RECORD,
    REPLAY,
    ROOT,
    BenchError,
    async_profiler,
    compile_java,
    maven_jar,
    output_of,
)
from .measure import Cost, measure, median_cost
from .tables import Row, cost_cells, print_table

SIZES_MB = (30, 300)


def javac(scratch: Path, *jvm_options: str) -> list[str | Path]:
    """The program whose logs are imported: javac, compiling some of the tests."""
    folders = ("workloads/common", "conformance/harness", "import")
    sources = [file for name in folders for file in (ROOT / "tests" / name).glob("*.java")]
    return ["javac", *(f"-J{option}" for option in jvm_options), "-d", scratch, *sources]


def repeated(path: Path, megabytes: int, head: bytes, body: bytes, tail: bytes = b"") -> Path:
    with path.open("wb") as file:
        file.write(head)
        for _ in range(max(round(megabytes * 1e6 / len(body)), 1)):
            file.write(body)
        file.write(tail)
    return path


def jdk_recording(scratch: Path) -> bytes:
    events = ("ObjectAllocationInNewTLAB", "ObjectAllocationOutsideTLAB")
    settings = ",".join(f"jdk.{event}#enabled=true" for event in events)
    start = f"-XX:StartFlightRecording=settings=profile,{settings},filename={scratch}/jdk.jfr"
    output_of(*javac(scratch, start, "-XX:TLABSize=2k", "-XX:-ResizeTLAB"))
    return (scratch / "jdk.jfr").read_bytes()


def profiler_recording(scratch: Path) -> bytes:
    agent = async_profiler(scratch)
    options = f"start,event=itimer,interval=1ms,alloc=256,jfr,file={scratch}/profiler.jfr"
    output_of(*javac(scratch, f"-agentpath:{agent}={options}"))
    return (scratch / "profiler.jfr").read_bytes()


def export_lines(trace: Path, path: Path, megabytes: int) -> int:
    """Saves the start of the trace's export and counts its lines."""
    export = [REPLAY, "export", str(trace), "--to=et", "--output=/dev/stdout", "--names=/dev/null"]
    count = 0
    with (
        subprocess.Popen(export, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process,
        path.open("wb") as file,
    ):
        # In pieces, because a child's peak memory starts at that of this process.
        for _ in range(megabytes):
            piece = (
                process.stdout.read(10**6) + process.stdout.readline() if process.stdout else b""
            )
            count += piece.count(b"\n")
            file.write(piece)
        process.kill()
    if count == 0:
        raise BenchError("the export to Elephant Tracks failed")
    return count


def race(file: Path, peer: Sequence[str | Path], repeats: int) -> list[list[Cost]]:
    """The costs of the import and, if there is one, of its peer, taken in turns."""
    ours = [REPLAY, "import", file, "-o", "imported.qtr", "--force"]
    costs: list[list[Cost]] = [[], []]
    for _ in range(repeats):
        for command, runs in zip((ours, peer), costs, strict=True):
            if command:
                run = measure(list(map(str, command)), file.parent, timeout=600)
                if run.status:
                    raise BenchError(run.failure())
                runs.append(run.cost)
    return costs


def compared(name: str, file: Path, peer: str, command: Sequence[str | Path], repeats: int) -> Row:
    ours, theirs = race(file, command, repeats)
    ratios = (a.wall_seconds / b.wall_seconds for a, b in zip(ours, theirs, strict=True))
    return {
        "input": name,
        "peer": peer,
        "MB": f"{file.stat().st_size / 1e6:.0f}",
        **cost_cells(median_cost(ours)),
        "peer wall s": f"{median_cost(theirs).wall_seconds:.2f}",
        "peer CPU s": f"{median_cost(theirs).cpu_seconds:.2f}",
        "÷ peer": f"{statistics.median(ratios):.2f}",
    }


def jfr_rows(scratch: Path, repeats: int) -> list[Row]:
    library = maven_jar("tools.profiler", "jfr-converter", PROFILER_VERSION)
    compile_java("ReadJfr", scratch, "-cp", library)
    reader = ["java", "-cp", f"{library}:{scratch}", "ReadJfr", f"{scratch}/input"]
    rows = []
    for writer, record in (("the JDK", jdk_recording), ("async-profiler", profiler_recording)):
        chunks = record(scratch)
        for size in SIZES_MB:
            file = repeated(scratch / "input", size, b"", chunks)
            rows.append(compared(f"JFR by {writer}", file, "JfrReader", reader, repeats))
    return rows


def log_compilation_rows(scratch: Path, repeats: int) -> list[Row]:
    bare_expat = scratch / "bare_expat"
    output_of("cc", "-O2", Path(__file__).with_name("bare_expat.c"), "-lexpat", "-o", bare_expat)
    flags = ("-XX:+UnlockDiagnosticVMOptions", "-XX:+LogCompilation", f"-XX:LogFile={scratch}/log")
    output_of(*javac(scratch, *flags))
    log = (scratch / "log").read_bytes()
    begin, end = log.index(b"<tty>"), log.rindex(b"<hotspot_log_done")
    rows = []
    for size in SIZES_MB:
        file = repeated(scratch / "input", size, log[:begin], log[begin:end], log[end:])
        rows.append(compared("LogCompilation", file, "bare expat", [bare_expat, file], repeats))
    return rows


def elephant_tracks_rows(scratch: Path, repeats: int) -> list[Row]:
    trace, file = scratch / "javac.qtr", scratch / "input"
    output_of(RECORD, "-o", trace, "--detail", "calls", "--", *javac(scratch))
    rows: list[Row] = []
    for size in SIZES_MB:
        lines = export_lines(trace, file, size)
        cost = median_cost(race(file, [], repeats)[0])
        rate = lines / cost.wall_seconds / 1e6
        names = {"input": "Elephant Tracks", "peer": "", "MB": f"{file.stat().st_size / 1e6:.0f}"}
        rows.append({**names, **cost_cells(cost), "M lines/s": f"{rate:.1f}"})
    return rows


def compare_imports(scratch: Path, repeats: int) -> None:
    parts = (jfr_rows, log_compilation_rows, elephant_tracks_rows)
    print_table("Import, whole process", [row for part in parts for row in part(scratch, repeats)])
