"""How tables look in a terminal and in a notebook. Text from a trace is always escaped."""

import html
import inspect
from collections.abc import Iterable, Sequence

import pyarrow as pa

from . import _native

_SHOWN_ROWS = 10


def caller_level() -> int:
    """The `stacklevel` that makes the caller's warning point outside this package."""
    level, frame = 0, inspect.currentframe()
    while frame is not None and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    return level


def unit_of(field: pa.Field) -> _native.Unit:
    return _native.Unit.__members__[(field.metadata or {}).get(b"unit", b"none").decode()]


def spell(field: pa.Field, value: float | str | None) -> str:
    return _native.format_cell(value, unit_of(field))


def html_table(rows: Iterable[Sequence[str]], header: Sequence[str] = ()) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        return f"<tr>{''.join(f'<{tag}>{html.escape(cell)}</{tag}>' for cell in cells)}</tr>"

    head = f"<thead>{line('th', header)}</thead>" if header else ""
    body = "".join(line("td", row) for row in rows)
    # The classes keep MathJax from reading the dollar signs of nested classes as formulas.
    return f'<table class="tex2jax_ignore mathjax_ignore">{head}<tbody>{body}</tbody></table>'


class Preview:
    """The first rows of a table, spelled as `qtr-replay` spells them."""

    def __init__(self, table: pa.Table, is_whole: bool) -> None:
        shown = table.slice(0, _SHOWN_ROWS).to_pylist()
        rows = [[spell(field, row[field.name]) for field in table.schema] for row in shown]
        self._header: Sequence[str] = table.column_names
        self._rows: Sequence[Sequence[str]] = rows
        self._footer = f"{'' if is_whole else 'at least '}{len(table):,} rows"
        if rows and b"single_row" in (table.schema.metadata or {}):
            self._rows = list(zip(self._header, rows[0], strict=True))
            self._header, self._footer = (), ""

    def as_text(self) -> str:
        lines = [self._header, *self._rows] if self._header else self._rows
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        text = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([*text, self._footer]).rstrip()

    def as_html(self) -> str:
        return html_table(self._rows, self._header) + (self._footer and f"<p>{self._footer}</p>")
