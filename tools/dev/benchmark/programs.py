"""The programs to measure: a workload suite, DaCapo, or Hello World."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .environment import ROOT, BenchError, compile_java, output_of

RUNNER = ROOT / "tests/workloads/run"
JDK_TOO_OLD = 3  # The runner's exit status.


@dataclass(frozen=True)
class Setting:
    java: Path
    size: str
    threads: int | None

    def __str__(self) -> str:
        threads = f", {self.threads} threads" if self.threads else ""
        return f"{self.java}, {self.size} size{threads}"


@dataclass(frozen=True)
class Program:
    name: str
    command: list[str]  # The launcher first, so that JVM options can follow it.
    repeats_its_output: bool = True


def choose(wanted: Sequence[str], known: Sequence[str]) -> Sequence[str]:
    if unknown := [name for name in wanted if name not in known]:
        raise BenchError(f"no workload {unknown[0]}; choose from: {' '.join(known)}")
    return wanted or known


def suite_programs(suite: Path, names: Sequence[str], setting: Setting) -> Iterator[Program]:
    options = ["--suite", str(suite), "--size", setting.size, "--java", str(setting.java)]
    options += ["--threads", str(setting.threads)] if setting.threads else []
    for name in choose(names, output_of(RUNNER, "--suite", suite, "list").split()):
        done = subprocess.run([RUNNER, "command", name, *options], capture_output=True, text=True)
        if done.returncode == JDK_TOO_OLD:
            print(f"skipping: {done.stderr.strip()}", file=sys.stderr)
        elif done.returncode:
            raise BenchError(done.stderr.strip())
        else:
            yield Program(name, done.stdout.splitlines())


def dacapo_programs(jar: Path, names: Sequence[str], setting: Setting) -> Iterator[Program]:
    """DaCapo validates its own output, and fails by its exit status."""
    launcher = [str(setting.java), "-jar", str(jar)]
    options = ["-s", setting.size] + (["-t", str(setting.threads)] if setting.threads else [])
    for name in choose(names, output_of(*launcher, "-l").split()):
        yield Program(name, [*launcher, *options, name], repeats_its_output=False)


def hello_world(java: Path, scratch: Path) -> Program:
    compile_java("Hello", scratch)
    return Program("hello", [str(java), "-cp", str(scratch), "Hello"])
