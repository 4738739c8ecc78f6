"""What the tests of importers and exporters share."""

import functools
import json
import os
import re
import subprocess
from pathlib import Path

import pytest
from project import BIN, output_of, run

HERE = Path(__file__).parent
REPLAY = BIN / "qtr-replay"
LOG_COMPILATION = ["-XX:+UnlockDiagnosticVMOptions", "-XX:+LogCompilation"]


def sample(name: str) -> Path:
    """One of the public files that other people's tools wrote."""
    if "QTRTRACE_SAMPLES" not in os.environ:
        pytest.skip("QTRTRACE_SAMPLES does not name the folder of public samples")
    return Path(os.environ["QTRTRACE_SAMPLES"]) / name


def imported(folder: Path, *arguments: object) -> Path:
    trace = folder / "imported.qtr"
    output_of(REPLAY, "import", *arguments, "-o", trace, "--force")
    return trace


def rows(command: str, trace: Path, *options: object) -> list[dict]:
    return json.loads(output_of(REPLAY, command, trace, *options, "--format", "json"))


def column(table: list[dict], name: str) -> list:
    return [row[name] for row in table]


def written(folder: Path, content: str | bytes, name: str = "input") -> Path:
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def refusal(folder: Path, *arguments: object) -> str:
    """The message of an import that must fail and leave nothing behind."""
    before = set(folder.iterdir())
    done = run(REPLAY, "import", *arguments, "-o", folder / "refused.qtr")
    assert done.returncode in (1, 2), done.stderr
    assert set(folder.iterdir()) == before
    return done.stderr


@functools.cache
def version_of(jdk: Path) -> int:
    return int(re.search(r'version "(?:1\.)?(\d+)', run(jdk / "bin/java", "-version").stderr)[1])


def messages_of(trace: Path) -> bytes:
    """Everything in a trace, decompressed."""
    content, offset, frames = trace.read_bytes(), 16, b""
    while offset + 24 < len(content):
        size = int.from_bytes(content[offset + 16 : offset + 20], "little")
        frames += content[offset + 24 : offset + 24 + size]
        offset += 24 + size
    return subprocess.run(["zstd", "-d"], input=frames, capture_output=True, check=True).stdout
