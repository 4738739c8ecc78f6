"""Charts of the `timeline` and `survival` tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from . import _display
from ._commands import Commands
from .table import Table

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

_CLOCKS = {"bytes": "bytes allocated", "nanoseconds": "wall time"}


def _groups(table: Table, first_figure: str) -> Iterator[tuple[str, dict[str, list[Any]]]]:
    """The table's columns for each group, which the columns before `first_figure` name."""
    keys = table.columns[: table.columns.index(first_figure)]
    groups: dict[str, list[dict[str, Any]]] = {}
    for row in table:
        groups.setdefault(" ".join(row[key] for key in keys) or "all", []).append(row)
    for name, rows in groups.items():
        # Between dollar signs, matplotlib would read a nested class as a formula.
        yield name.replace("$", r"\$"), {key: [row[key] for row in rows] for key in table.columns}


def _label(axis: "Axis", table: Table, column: str, text: str) -> None:
    field = table.schema.field(column)
    axis.set_major_formatter(lambda value, _position: _display.spell(field, round(value)))
    axis.set_label_text(text)


def _axes_for(axes: "Axes | None", table: Table, x: str, y: str, titles: tuple[str, str]) -> "Axes":
    """Makes the axes, or takes the caller's, and labels them for two columns of the table."""
    if axes is None:
        import matplotlib.pyplot

        axes = matplotlib.pyplot.subplots(figsize=(8, 4), layout="constrained")[1]
    if x == "age":
        axes.set_xscale("log", base=2)
    clock = _CLOCKS.get(_display.unit_of(table.schema.field(x)).name, "events or ticks")
    _label(axes.xaxis, table, x, f"{titles[0]} ({clock})")
    _label(axes.yaxis, table, y, titles[1])
    return axes


class Plots:
    """Each method returns matplotlib's axes, and passes its options on to the command it draws."""

    def __init__(self, trace: Commands) -> None:
        self._trace = trace

    def live_heap(self, *, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """Live bytes over time, stacked. The options are `timeline`'s, such as `by="type"`."""
        table = self._trace.timeline(**{"points": 201, **options})
        axes = _axes_for(ax, table, "position", "live_bytes", ("time", "live heap"))
        if groups := dict(_groups(table, "position")):
            positions = next(iter(groups.values()))["position"]
            layers = [columns["live_bytes"] for columns in groups.values()]
            axes.stackplot(positions, *layers, labels=list(groups))
        return _with_legend(axes)

    def lifetimes(self, *, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """A histogram of the lifetimes of the objects that died. The options are `survival`'s."""
        table = self._trace.survival(**options)
        axes = _axes_for(ax, table, "age", "objects", ("lifetime", "objects"))
        for name, columns in _groups(table, "age"):
            edges = [columns["age"][0] / 2, *columns["age"]]
            axes.stairs(columns["objects"], edges, label=name, fill=True, alpha=0.6)
        return _with_legend(axes)

    def survival(self, *, ax: "Axes | None" = None, **options: Any) -> "Axes":
        """The share of allocated bytes that reaches each age. The options are `survival`'s."""
        table = self._trace.survival(**options)
        axes = _axes_for(ax, table, "age", "surviving_bytes", ("age", "bytes surviving"))
        for name, columns in _groups(table, "age"):
            axes.plot(columns["age"], columns["surviving_bytes"], label=name)
        axes.set_ylim(0, 102)
        return _with_legend(axes)


def _with_legend(axes: "Axes") -> "Axes":
    if axes.get_legend_handles_labels()[1] not in ([], ["all"]):
        axes.legend(fontsize="small")
    return axes
