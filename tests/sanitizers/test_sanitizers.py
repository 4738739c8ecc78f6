"""The parsers under libFuzzer, and the threads under ThreadSanitizer. tools/check builds both."""

import bz2
import gzip
import os
import re
import shutil
from pathlib import Path

import pytest
from project import BIN, BUILD, ROOT, output_of, run

GOLDEN = ROOT / "tests/golden"
# Each importer's own golden inputs, and its folder of public samples.
IMPORTERS = {
    "jfr": ("jfr.*", "jfr"),
    "log_compilation": ("log_compilation.*", "log-compilation"),
    "openj9": ("openj9_*", "openj9"),
    "text_trace": ("*.trace", "elephant-tracks"),
}
PARSERS = ["trace", "class_file", *IMPORTERS]
MAX_BYTES = {"jfr": 250_000}  # A part of a chunk is refused at once.


def add_public_samples(corpus, folder):
    for number, file in enumerate(sorted(folder.rglob("*"))):
        if file.is_file() and file.suffix not in (".md", ".list") and file.name != "LICENSE":
            opener = {".gz": gzip.open, ".bz2": bz2.open}.get(file.suffix, open)
            with opener(file, "rb") as content:
                (corpus / f"sample{number}").write_bytes(content.read(MAX_BYTES["jfr"]))


def fill(corpus, parser):
    if parser == "trace":
        output_of(BIN / "write_seed_traces", corpus)
        seeds = GOLDEN.glob("import_*.qtr")
    elif parser == "class_file":
        sources = [*ROOT.glob("tests/conformance/harness/*.java"), *ROOT.glob("examples/*/*.java")]
        sources += [ROOT / "tests/recorder/programs/Routes.java"]
        output_of("javac", "-nowarn", "-d", corpus, *sources)
        seeds = BUILD.glob("recorder/probes/**/*.class")
    else:
        seeds = (GOLDEN / "inputs").glob(IMPORTERS[parser][0])
        if samples := os.environ.get("QTRTRACE_SAMPLES"):
            add_public_samples(corpus, Path(samples, IMPORTERS[parser][1]))
    for seed in seeds:
        shutil.copy(seed, corpus)


@pytest.mark.parametrize(
    "effort",
    [
        pytest.param(["-seed=1", "-runs=1000"], id="seeded"),
        pytest.param(["-max_total_time=600"], id="ten_minutes", marks=pytest.mark.long),
    ],
)
@pytest.mark.parametrize("parser", PARSERS)
def test_fuzzer_finds_nothing(parser, effort, tmp_path):
    corpus = tmp_path / "corpus"
    corpus.mkdir()
    fill(corpus, parser)
    fuzzer = BUILD / "fuzz/bin" / f"{'import' if parser in IMPORTERS else parser}_fuzzer"
    limits = ["-rss_limit_mb=1024", "-malloc_limit_mb=256", "-timeout=20"]
    limits += [f"-max_len={MAX_BYTES.get(parser, 20_000)}"]
    # The default quarantine alone would take most of the limit.
    environment = os.environ | {"ASAN_OPTIONS": "quarantine_size_mb=64", "TMPDIR": str(tmp_path)}
    # A direct child would start with this process's peak memory, which libFuzzer takes for its own.
    command = ["timeout", 900, fuzzer, *effort, *limits, corpus]
    done = run(*command, cwd=tmp_path, env=environment, timeout=None, errors="replace")
    report = [line[:200] for line in done.stderr.splitlines() if not line.startswith("#")]
    assert done.returncode == 0, "\n".join([f"The input is in {tmp_path}", *report[:80]])
    print(last := re.findall(r"DONE .*", done.stderr)[-1])
    assert int(re.search(r"cov: (\d+)", last)[1]) > 2000


def test_threads_do_not_race():
    assert "PASSED" in output_of(BUILD / "tsan/bin/concurrency_test")
