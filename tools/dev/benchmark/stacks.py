"""What allocation stacks add, from recordings with and without them."""

from collections.abc import Sequence
from statistics import fmean, geometric_mean, median

from .comparison import Result, wall_ratios
from .tables import Row, print_table

BYTES = "added bytes an object"
TARGETS = {"recording": 1.2, BYTES: 2, "summary": 1.3, "sites": 1.3}


def added_by_stacks(full: Result, bare: Result) -> dict[str, float]:
    return {
        "recording": median(wall_ratios(full.runs, bare.runs)),
        BYTES: full.file_bytes / full.objects - bare.file_bytes / bare.objects,
        "summary": median(wall_ratios(full.replays, bare.replays)),
        "sites": median(wall_ratios(full.sites, bare.sites)),
    }


def row_of(name: str, figures: dict[str, float]) -> Row:
    return {"program": name} | {key: f"{value:.2f}" for key, value in figures.items()}


def print_stack_costs(results: Sequence[Result]) -> None:
    measured = {(r.program, r.contender.name): r for r in results if r.sites and not r.failure}
    for level in dict.fromkeys(name for _, name in measured):
        figures = {
            program: added_by_stacks(full, bare)
            for (program, name), full in measured.items()
            if name == level
            and (bare := measured.get((program, full.contender.without_stacks().name)))
        }
        if not figures:
            continue
        # A difference in size can be below zero, so it gets the plain mean.
        means = {
            key: (fmean if key == BYTES else geometric_mean)(each[key] for each in figures.values())
            for key in TARGETS
        }
        rows = figures | {"mean": means, "target": TARGETS}
        title = f"With stacks against without, {level}"
        print_table(title, [row_of(*row) for row in rows.items()], text_columns=1)
