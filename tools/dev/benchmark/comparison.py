"""Runs one program under every contender, in interleaved rounds."""

import json
import statistics
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .contenders import PEER_LOG, PEER_RECORD_BYTES, TRACE, UNTRACED, Contender
from .environment import REPLAY
from .measure import Cost, measure
from .programs import Program


@dataclass(frozen=True)
class Plan:
    contenders: Sequence[Contender]  # UNTRACED first.
    repeats: int
    timeout: float
    replay: bool
    verify: bool
    sites: bool  # Also time the replay that needs every object's line.


@dataclass
class Result:
    """One program under one contender. The lists have an entry for each round."""

    program: str
    contender: Contender
    untraced: list[Cost] = field(default_factory=list)
    runs: list[Cost] = field(default_factory=list)
    replays: list[Cost] = field(default_factory=list)
    sites: list[Cost] = field(default_factory=list)
    # Of the last round.
    file_bytes: int = 0
    objects: int = 0
    events: int = 0
    peak_live_bytes: int = 0
    failure: str = ""

    def slowdowns(self) -> list[float]:
        return wall_ratios(self.runs, self.untraced)

    def slowdown(self) -> float:
        return statistics.median(self.slowdowns())

    def replay_ratio(self) -> float:
        return statistics.median(wall_ratios(self.replays, self.runs))

    def added_seconds(self) -> float:
        pairs = zip(self.runs, self.untraced, strict=True)
        return statistics.median(run.wall_seconds - base.wall_seconds for run, base in pairs)


def wall_ratios(costs: Sequence[Cost], bases: Sequence[Cost]) -> list[float]:
    """Each round against itself, so that a slow spell of the machine cancels out."""
    return [cost.wall_seconds / base.wall_seconds for cost, base in zip(costs, bases, strict=True)]


def examine_trace(result: Result, folder: Path, plan: Plan) -> str:
    """Replays the trace in `folder`. Returns what went wrong, or nothing."""
    result.file_bytes = (folder / TRACE).stat().st_size
    if plan.replay:
        replay = measure([REPLAY, "summary", TRACE, "--format", "json"], folder, plan.timeout)
        if replay.status:
            return f"replay: {replay.failure()}"
        summary = json.loads(replay.stdout)
        if not summary["complete"]:
            return "the trace is incomplete"
        result.replays.append(replay.cost)
        result.objects, result.events = summary["objects"], summary["events"]
        result.peak_live_bytes = summary["peak_live_bytes"]
    if plan.replay and plan.sites:
        sites = measure([REPLAY, "sites", TRACE], folder, plan.timeout)
        if sites.status:
            return f"sites: {sites.failure()}"
        result.sites.append(sites.cost)
    if plan.verify and (verify := measure([REPLAY, "verify", TRACE], folder, plan.timeout)).status:
        return f"verify: {verify.failure()}"
    return ""


def run_once(program: Program, result: Result, expected: str, folder: Path, plan: Plan) -> str:
    """Adds a round to `result`. Returns what went wrong, or nothing."""
    run = measure(result.contender.command(program), folder, plan.timeout)
    if run.status:
        return run.failure()
    if program.repeats_its_output and run.stdout != expected:
        return "its output differs from the untraced run's"
    result.runs.append(run.cost)
    if (folder / PEER_LOG).exists():
        result.file_bytes = (folder / PEER_LOG).stat().st_size
        result.objects = result.file_bytes // PEER_RECORD_BYTES
    return examine_trace(result, folder, plan) if result.contender.detail else ""


def compare(program: Program, plan: Plan, scratch: Path) -> list[Result]:
    # This first run also brings the program's files into the page cache.
    reference = measure(program.command, scratch, plan.timeout)
    if reference.status:
        return [Result(program.name, UNTRACED, failure=reference.failure())]

    results = [Result(program.name, contender) for contender in plan.contenders]
    for number in range(plan.repeats):
        print(f"{program.name}: round {number + 1} of {plan.repeats}", file=sys.stderr)
        # Each round starts with another contender, so that none always follows the same one.
        first = number % len(results)
        for result in results[first:] + results[:first]:
            if not result.failure:
                with tempfile.TemporaryDirectory(dir=scratch) as folder:
                    result.failure = run_once(program, result, reference.stdout, Path(folder), plan)
    if results[0].failure:
        return results[:1]
    for result in results:
        result.untraced = results[0].runs
    return results
