"""Turns the results of a comparison into tables."""

from collections.abc import Callable, Iterator, Sequence
from statistics import geometric_mean

from .comparison import Result
from .contenders import UNTRACED
from .measure import median_cost
from .tables import MIB, Row, cost_cells, print_table

FIGURES: dict[str, Callable[[Result], float | None]] = {
    "slowdown": Result.slowdown,
    "bytes an object": lambda r: r.file_bytes / r.objects if r.objects else None,
    "bytes an event": lambda r: r.file_bytes / r.events if r.events else None,
    "replay / recording": lambda r: r.replay_ratio() if r.replays else None,
}

# What the project holds itself to: limits on the geometric mean and on the worst program.
TARGETS: dict[tuple[str, str], tuple[float, float | None]] = {
    ("lifetimes", "slowdown"): (2.5, 4),
    ("lifetimes", "bytes an object"): (12, None),
    ("lifetimes", "replay / recording"): (1, None),
    ("calls", "slowdown"): (4.5, 8),
    ("calls", "bytes an event"): (0.5, None),
    ("calls", "replay / recording"): (1, None),
}
START_UP_TARGET_SECONDS = 0.4


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def recording_row(result: Result) -> Row:
    row = {"program": result.program, "agent": result.contender.name}
    row |= cost_cells(median_cost(result.runs))
    if result.contender != UNTRACED:
        ratios = result.slowdowns()
        row["slowdown"] = f"{result.slowdown():.2f}x"
        row["range"] = f"{min(ratios):.2f}-{max(ratios):.2f}"
    if result.file_bytes:
        row["file MiB"] = f"{result.file_bytes / MIB:.1f}"
    if result.objects:
        row["M objects"] = f"{result.objects / 1e6:.2f}"
    return row


def replay_row(result: Result) -> Row:
    cost = median_cost(result.replays)
    row = {"program": result.program, "detail": result.contender.name, **cost_cells(cost)}
    row["bound MiB"] = f"{100 + 3 * result.peak_live_bytes / MIB:.0f}"
    row["M events"] = f"{result.events / 1e6:.1f}"
    for name in ("replay / recording", "bytes an object", "bytes an event"):
        row[name] = f"{FIGURES[name](result):.2f}"
    return row


def mean_rows(results: Sequence[Result]) -> Iterator[Row]:
    programs = len({result.program for result in results})
    for agent in dict.fromkeys(r.contender.name for r in results if r.contender != UNTRACED):
        passed = [r for r in results if r.contender.name == agent and not r.failure]
        for name, figure in FIGURES.items():
            values = {r.program: value for r in passed if (value := figure(r))}
            if not values:
                continue
            mean, worst = geometric_mean(values.values()), max(values, key=values.__getitem__)
            row = {"agent": agent, "figure": name, "programs": f"{len(values)} of {programs}"}
            row |= {"geometric mean": f"{mean:.2f}", "worst": f"{values[worst]:.2f} ({worst})"}
            if (agent, name) in TARGETS:
                limit, cap = TARGETS[agent, name]
                met = len(values) == programs and mean <= limit
                row["target"] = f"{limit:g}" + (f", none above {cap:g}" if cap else "")
                row["verdict"] = verdict(met and (cap is None or values[worst] <= cap))
            yield row


def start_up_row(result: Result) -> Row:
    row = {"agent": result.contender.name, **cost_cells(median_cost(result.runs))}
    if result.contender != UNTRACED:
        row["added s"] = f"{result.added_seconds():.2f}"
    if result.contender.detail:
        row["target"] = f"{START_UP_TARGET_SECONDS:g}"
        row["verdict"] = verdict(result.added_seconds() <= START_UP_TARGET_SECONDS)
    return row


def print_failures(results: Sequence[Result]) -> None:
    rows = [
        {"program": r.program, "agent": r.contender.name, "failure": r.failure}
        for r in results
        if r.failure
    ]
    print_table("Failed", rows, text_columns=3)


def print_comparison(setting: object, results: Sequence[Result]) -> None:
    passed = [result for result in results if not result.failure]
    print_table(f"Recording, medians: {setting}", [recording_row(result) for result in passed])
    print_table(
        "Replay, medians. The bound is 100 MiB plus three times the peak live heap",
        [replay_row(result) for result in passed if result.replays],
    )
    print_table("Over all programs", list(mean_rows(results)))
    print_failures(results)


def print_start_up(setting: object, results: Sequence[Result]) -> None:
    rows = [start_up_row(result) for result in results if not result.failure]
    print_table(f"Hello World, medians: {setting}", rows, text_columns=1)
    print_failures(results)
