"""An open trace file, in a form that can travel to another process."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path

from . import _native
from ._stream import JobStream
from ._support.aliases import Moment
from .errors import Error
from .table import Table


@functools.lru_cache(maxsize=4)
def _shared_reader(path: Path, _size: int, _modified: int) -> _native.Reader:
    """A worker gets the same trace with each task, and opening one checks all its chunks."""
    return _native.Reader(path)


class Source:
    def __init__(self, path: Path, progress: bool | None) -> None:
        self.path = path.absolute()
        self.progress = progress
        self.reader = _native.Reader(path)
        self._identity = (self.reader.start_unix_nanos, self.reader.file_size)

    @functools.cached_property
    def reader(self) -> _native.Reader:
        """Opens the file again, after `close` or in another process."""
        file = self.path.stat()
        reader = _shared_reader(self.path, file.st_size, file.st_mtime_ns)
        if (reader.start_unix_nanos, reader.file_size) != self._identity:
            raise Error(f"{self.path} has changed since it was opened; open it again")
        return reader

    def close(self) -> None:
        self.__dict__.pop("reader", None)

    def __getstate__(self) -> dict[str, object]:
        return {"path": self.path, "progress": False, "_identity": self._identity}

    def stream(self, job: Callable[[_native.Reader], _native.Job]) -> JobStream:
        return JobStream(job(self.reader), self.progress)

    def run(self, command: str, arguments: dict[str, object]) -> JobStream:
        return self.stream(lambda reader: _native.start(command, reader, arguments))

    def definitions(self, kind: str) -> JobStream:
        return self.stream(lambda reader: reader.definitions(kind))

    def position(self, job: Callable[[_native.Reader], _native.Job]) -> int:
        return int(Table(lambda: self.stream(job)).to_dict()["position"])

    def locate(self, moment: Moment) -> int:
        return self.position(lambda reader: reader.locate(str(moment)))


def _repeatable(arguments: dict[str, object]) -> dict[str, object]:
    """A long table may run its command twice, which would find an iterator empty."""
    return {
        name: list(value) if isinstance(value, Iterator) else value
        for name, value in arguments.items()
    }


def _start_without_trace(command: str, arguments: dict[str, object]) -> JobStream:
    return JobStream(_native.start(command, None, arguments), progress=None)


def run(source: Source | None, command: str, arguments: dict[str, object]) -> Table:
    """What the generated methods of _commands.py call."""
    start = _start_without_trace if source is None else source.run
    return Table(functools.partial(start, command, _repeatable(arguments))).begin()
