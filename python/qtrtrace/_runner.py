"""What the generated methods of _commands.py call."""

import functools
from collections.abc import Iterator

from . import _native
from ._source import Source
from ._stream import JobStream
from .table import Table


def _repeatable(arguments: dict[str, object]) -> dict[str, object]:
    """A long table may run its command twice, which would find an iterator empty."""
    return {
        name: list(value) if isinstance(value, Iterator) else value
        for name, value in arguments.items()
    }


def _start_without_trace(command: str, arguments: dict[str, object]) -> JobStream:
    return JobStream(_native.start(command, None, arguments), progress=None)


def run(source: Source | None, command: str, arguments: dict[str, object]) -> Table:
    start = _start_without_trace if source is None else source.run
    return Table(functools.partial(start, command, _repeatable(arguments))).begin()
