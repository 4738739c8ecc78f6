"""The checkout, its build, and what must be installed around it."""

import os
import platform
import shutil
import subprocess
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
RECORD = str(BUILD / "bin/qtr-record")
REPLAY = str(BUILD / "bin/qtr-replay")
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "qtrtrace"
PROFILER_VERSION = "4.1"


class BenchError(Exception):
    """Something that the user must put right."""


def output_of(*command: str | Path, cwd: Path | None = None) -> str:
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    if done.returncode:
        raise BenchError(f"{Path(command[0]).name} failed:\n{done.stdout}{done.stderr}".strip())
    return done.stdout


def set_up(function: str, *arguments: str | Path) -> None:
    """Calls a function of tools/dev/setup.sh."""
    script = 'set -euo pipefail; source "$0"; "$@"'
    command = ("bash", "-c", script, ROOT / "tools/dev/setup.sh", function, *arguments)
    if subprocess.run(command).returncode:
        raise BenchError(f"set-up failed in {function}")


def maven_jar(group: str, name: str, version: str) -> Path:
    library = CACHE / f"{name}-{version}.jar"
    if not library.is_file():
        set_up("need_maven")
        set_up("say", f"Fetching {library.name} from Maven Central into {CACHE}")
        CACHE.mkdir(parents=True, exist_ok=True)
        options = [f"-Dartifact={group}:{name}:{version}", f"-DoutputDirectory={CACHE}"]
        output_of("mvn", "dependency:copy", *options, "--batch-mode", "--quiet", cwd=CACHE)
    return library


def async_profiler(folder: Path) -> str:
    """Puts its native agent into the folder."""
    with zipfile.ZipFile(maven_jar("tools.profiler", "async-profiler", PROFILER_VERSION)) as jar:
        machine = "x64" if platform.machine() == "x86_64" else "arm64"
        return jar.extract(f"linux-{machine}/libasyncProfiler.so", folder)


def find_java(jdk: str | None) -> Path:
    """The launcher of a JDK given by its home or by the version that tools/check installed."""
    if jdk is None:
        return Path(shutil.which("java") or "java").resolve()
    homes = [Path(jdk), CACHE / f"jdk{jdk}"]
    if jdk.isdigit():
        homes += Path("/usr/lib/jvm").glob(f"java-{jdk}-openjdk-*")
    for home in homes:
        if (home / "bin/java").is_file():
            return (home / "bin/java").resolve()
    raise BenchError(f"no JDK {jdk}; give a JDK's home, or run tools/check to install 8 to 25")


def compile_java(name: str, classes: Path, *options: str | Path) -> None:
    """Compiles a class of java/ so that every JDK can run it."""
    source = Path(__file__).with_name("java") / f"{name}.java"
    output_of("javac", "-source", "8", "-target", "8", *options, "-d", classes, source)
