"""Charts of the `timeline` and `survival` tables."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from . import _display
from ._commands import Commands
from .table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

_CLOCKS = {"bytes": "bytes allocated", "nanoseconds": "wall time"}
_MOST_TICKS = 8


def _groups(table: Table, first_figure: str) -> Iterator[tuple[str, dict[str, list[Any]]]]:
    """The table's columns for each group, which the columns before `first_figure` name."""
    keys = table.columns[: table.columns.index(first_figure)]
    groups: dict[str, list[dict[str, Any]]] = {}
    for row in table:
        # A line may be the site, or unknown, and the rest is "(other)" in each of them.
        names = dict.fromkeys(row[key] for key in keys if row[key] is not None)
        groups.setdefault(" ".join(names) or "all", []).append(row)
    for name, rows in groups.items():
        # Between dollar signs, matplotlib would read a nested class as a formula.
        yield name.replace("$", r"\$"), {key: [row[key] for row in rows] for key in table.columns}


def _total(series: Iterable[list[Any]]) -> list[float]:
    return [sum(value or 0 for value in values) for values in zip(*series, strict=True)]


def _axes_or_new(axes: "Axes | None") -> "Axes":
    import matplotlib.pyplot

    return axes or matplotlib.pyplot.subplots(figsize=(8, 4), layout="constrained")[1]


def _label_axis(axis: "Axis", table: Table, column: str, text: str) -> None:
    from matplotlib.ticker import MultipleLocator

    field = table.schema.field(column)
    if _display.unit_of(field).name == "bytes" and axis.get_scale() == "linear":
        # A power of two apart, so that they are round in KiB and MiB.
        span = int(max(0, min(axis.get_data_interval()[1], axis.get_view_interval()[1])))
        axis.set_major_locator(MultipleLocator(2 ** (span // _MOST_TICKS).bit_length()))
    axis.set_major_formatter(lambda value, _position: _display.spell(field, round(value)))
    axis.set_label_text(text)


def _label(axes: "Axes", table: Table, x: tuple[str, str], y: tuple[str, str]) -> "Axes":
    """`x` and `y` are each a column and its title."""
    clock = _CLOCKS.get(_display.unit_of(table.schema.field(x[0])).name, "events or ticks")
    _label_axis(axes.xaxis, table, x[0], f"{x[1]} ({clock})")
    _label_axis(axes.yaxis, table, *y)
    if axes.get_legend_handles_labels()[1] not in ([], ["all"]):
        axes.legend(fontsize="small")
    return axes


class Plots:
    """Each method returns matplotlib's axes, and passes its options on to the command it draws.

    What a cut trace leaves unknown is a pale band above what it shows to be alive.
    """

    def __init__(self, trace: Commands) -> None:
        self._trace = trace

    def live_heap(self, *, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Live bytes over time, stacked. The options are `timeline`'s, such as `by="type"`."""
        table = self._trace.timeline(**{"points": 201, **options})
        axes = _axes_or_new(ax)
        time = (
            ("offset", "time in the window") if "offset" in table.columns else ("position", "time")
        )
        if groups := dict(_groups(table, "position")):
            positions = next(iter(groups.values()))[time[0]]
            layers = [columns["live_bytes"] for columns in groups.values()]
            axes.stackplot(positions, *layers, labels=list(groups))
            if "unknown_bytes" in table.columns:
                live = _total(layers)
                unknown = _total(columns["unknown_bytes"] for columns in groups.values())
                # It can be all that was allocated, and must not flatten the rest.
                axes.set_ylim(0, 1.2 * max(*live, 1))
                axes.fill_between(
                    positions, live, _total([live, unknown]), color="0.85", label="fate unknown"
                )
        return _label(axes, table, time, ("live_bytes", "live heap"))

    def lifetimes(self, *, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """A histogram of the lifetimes of the objects that died. The options are `survival`'s."""
        table = self._trace.survival(**options)
        axes = _axes_or_new(ax)
        for name, columns in _groups(table, "age"):
            edges = [columns["age"][0] / 2, *columns["age"]]
            axes.stairs(columns["objects"], edges, label=name, fill=True, alpha=0.6)
        axes.set_xscale("log", base=2)
        return _label(axes, table, ("age", "lifetime"), ("objects", "objects"))

    def survival(self, *, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """The share of allocated bytes that reaches each age. The options are `survival`'s."""
        table = self._trace.survival(**options)
        axes = _axes_or_new(ax)
        for name, columns in _groups(table, "age"):
            surviving = columns["surviving_bytes"]
            (line,) = axes.plot(columns["age"], surviving, label=name)
            if "unknown_bytes" in columns:
                most = _total([surviving, columns["unknown_bytes"]])
                axes.fill_between(
                    columns["age"], surviving, most, color=line.get_color(), alpha=0.2
                )
        axes.set_xscale("log", base=2)
        axes.set_ylim(0, 102)
        return _label(axes, table, ("age", "age"), ("surviving_bytes", "bytes surviving"))
