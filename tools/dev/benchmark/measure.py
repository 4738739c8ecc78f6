"""Runs one process and measures it."""

import os
import statistics
import subprocess
import tempfile
import threading
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Cost:
    wall_seconds: float
    cpu_seconds: float  # User and system, of the process and its children.
    peak_bytes: float  # Resident, of the largest of them.


@dataclass(frozen=True)
class Run:
    cost: Cost
    status: int
    stdout: str
    stderr: str

    def failure(self) -> str:
        """What went wrong, or nothing."""
        last_line = self.stderr.strip().rpartition("\n")[2]
        return f"exit status {self.status}: {last_line}" if self.status else ""


def measure(command: Sequence[str], cwd: Path, timeout: float, *, keep_output: bool = True) -> Run:
    with (
        tempfile.TemporaryFile("w+", errors="replace") as stdout,
        tempfile.TemporaryFile("w+", errors="replace") as stderr,
    ):
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            cwd=cwd,
            stdin=subprocess.DEVNULL,
            stdout=stdout if keep_output else subprocess.DEVNULL,
            stderr=stderr,
        )
        watchdog = threading.Timer(timeout, process.kill)
        watchdog.start()
        try:
            _, status, usage = os.wait4(process.pid, 0)
            wall = time.perf_counter() - start
            process.returncode = os.waitstatus_to_exitcode(status)
        finally:
            watchdog.cancel()
            process.kill()
        stdout.seek(0)
        stderr.seek(0)
        cost = Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
        errors = f"timed out after {timeout:g} s" if wall >= timeout else stderr.read()
        return Run(cost, process.returncode, stdout.read(), errors)


def median_cost(costs: Sequence[Cost]) -> Cost:
    return Cost(
        statistics.median(cost.wall_seconds for cost in costs),
        statistics.median(cost.cpu_seconds for cost in costs),
        statistics.median(cost.peak_bytes for cost in costs),
    )
