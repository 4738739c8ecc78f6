"""An open trace."""

import functools
from pathlib import Path
from typing import Literal, TypeVar

from . import _display
from ._commands import Commands
from ._source import Source
from ._support.aliases import Globs, Moment, StrPath, as_list
from .events import Events, Selection
from .plots import Plots
from .table import Table

_Self = TypeVar("_Self", bound="Trace")


class Trace(Commands):
    """A trace file as it was when opened. Each subcommand of `qtr-replay` is a method.

    It is safe to share between threads, and pickles as its path.
    """

    def __init__(self, path: StrPath, *, progress: bool | None = None) -> None:
        self._source = Source(Path(path), progress)

    @property
    def path(self) -> Path:
        """Where the file is."""
        return self._source.path

    @property
    def detail(self) -> str:
        """What it was recorded with: "lifetimes", "calls" or "uses"."""
        return self._source.reader.detail

    @property
    def has_stacks(self) -> bool:
        """Whether each object has its allocation stack."""
        return self._source.reader.has_stacks

    @property
    def event_count(self) -> int:
        """The number of intact events."""
        return self._source.reader.event_count

    @property
    def complete(self) -> bool:
        """False if the file was cut short or is damaged."""
        return not self._source.reader.loss

    @property
    def plot(self) -> Plots:
        """Charts drawn with matplotlib, such as `trace.plot.live_heap()`."""
        return Plots(self)

    def locate(self, moment: Moment) -> int:
        """The event position of a moment such as "peak", "50%", "1.5s", "gc:3" or "mark:warm"."""
        return self._source.locate(moment)

    def events(
        self,
        kind: Globs | None = None,
        *,
        thread: Globs | None = None,
        since: Moment = "start",
        until: Moment = "end",
        span: str | None = None,
    ) -> Events:
        """The raw events.

        Args:
            kind: One or more of `EVENT_KINDS`.
            thread: Globs for the names of threads.
            since: The first moment to include.
            until: The first moment to leave out.
            span: Only within the spans of this name; "NAME:N" is the Nth, from 1.
        """
        kinds, threads = as_list(kind), as_list(thread)
        return Events(
            Selection(self._source, kinds, threads, self.locate(since), self.locate(until), span)
        )

    def definitions(
        self, kind: Literal["types", "methods", "sites", "call_sites", "threads"]
    ) -> Table:
        """What raw events and allocation stacks refer to, by the column `index`."""
        return Table(functools.partial(self._source.definitions, kind)).begin()

    def close(self) -> None:
        """Lets go of the file. A later question opens it again."""
        self._source.close()

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __fspath__(self) -> str:
        return str(self.path)

    def __repr__(self) -> str:
        return f"<Trace {str(self.path)!r}: {self.event_count:,} events, {self.detail}>"

    def _repr_html_(self) -> str:
        reader = self._source.reader
        facts = {
            "trace": str(self.path),
            "program": reader.program,
            "JVM": reader.jvm,
            "detail": self.detail,
            "events": f"{self.event_count:,}",
            "incomplete": reader.loss,
        }
        return _display.html_table(fact for fact in facts.items() if fact[1])


def open(path: StrPath, *, progress: bool | None = None) -> Trace:
    """Opens a trace. Long work shows a progress bar in a terminal or notebook, or as told."""
    return Trace(path, progress=progress)
