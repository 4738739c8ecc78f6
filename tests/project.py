"""Where the tests find the project, its build and the JDKs."""

import json
import os
import shutil
import subprocess
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = ROOT / "build"
BIN = BUILD / "bin"

DEFAULT_JDK = Path(shutil.which("javac")).resolve().parents[1]
JDKS = [Path(home) for home in os.environ.get("QTRTRACE_JDKS", str(DEFAULT_JDK)).split(":")]


def run(*command, **options):
    """Runs a command to its end and returns it with its output as text."""
    options.setdefault("timeout", 600)
    return subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)


def output_of(*command, **options):
    """The stdout of a command that must succeed."""
    done = run(*command, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def ask(subcommand, trace, *options):
    """What qtr-replay answers, as JSON."""
    command = [BIN / "qtr-replay", subcommand, trace, *options, "--format", "json"]
    return json.loads(output_of(*command))
