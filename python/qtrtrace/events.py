"""A trace's raw events."""

import functools
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

import pyarrow as pa

from . import _native
from ._source import Source
from ._support.frames import to_frame
from .table import Table

if TYPE_CHECKING:
    import dask.dataframe
    import pandas

EVENT_KINDS: tuple[str, ...] = tuple(_native.event_kinds)

_CHUNKS_AHEAD = 2
_KIND_NAMES = pa.array(EVENT_KINDS, pa.string())
_SCHEMA = pa.schema(
    [
        ("position", pa.int64()),
        ("kind", pa.dictionary(pa.int8(), pa.string())),
        *((name, pa.int32()) for name in ("thread", "operand")),
        *((name, pa.int64()) for name in ("object", "other")),
        *((name, pa.uint32()) for name in ("number", "target_slot", "count")),
    ]
)


@dataclass(frozen=True)
class Selection:
    """Which events to read."""

    source: Source
    kinds: list[str]
    threads: list[str]
    since: int
    until: int
    span: str | None

    def open(self) -> _native.EventSelection:
        return _native.EventSelection(
            self.source.reader, self.kinds, self.threads, self.since, self.until, self.span
        )

    def frame(self, chunk: int) -> "pandas.DataFrame":
        return to_frame(pa.Table.from_batches([_read(self.open(), chunk)]))


def _read(selection: _native.EventSelection, chunk: int) -> pa.RecordBatch:
    rows, buffers = selection.read(chunk)
    arrays = [
        pa.DictionaryArray.from_buffers(kind, rows, [None, data], _KIND_NAMES)
        if pa.types.is_dictionary(kind)
        else pa.Array.from_buffers(kind, rows, [None, data])
        for kind, data in zip(_SCHEMA.types, map(pa.py_buffer, buffers), strict=True)
    ]
    return pa.RecordBatch.from_arrays(arrays, schema=_SCHEMA)


def _read_ahead(selection: _native.EventSelection) -> Iterator[pa.RecordBatch]:
    """Every chunk, decoded on other threads."""
    with ThreadPoolExecutor(_CHUNKS_AHEAD) as pool:
        pending: deque[Future[pa.RecordBatch]] = deque()
        for chunk in selection.chunks():
            pending.append(pool.submit(_read, selection, chunk))
            if len(pending) > _CHUNKS_AHEAD:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()


class _EventStream:
    def __init__(self, selection: Selection) -> None:
        self.schema = _SCHEMA
        self.notes = list(filter(None, [selection.source.reader.loss]))
        self.passed = True
        self._batches = filter(len, _read_ahead(selection.open()))

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return self

    def __next__(self) -> pa.RecordBatch:
        return next(self._batches)


class Events(Table):
    """A table with a row for each event, in a batch for each chunk of the file.

    The columns are `position`, `kind`, `thread`, `operand`, `object`, `other`, `number`,
    `target_slot` and `count`. Those that a kind does not use are 0.
    """

    def __init__(self, selection: Selection) -> None:
        super().__init__(functools.partial(_EventStream, selection))
        self._selection = selection
        self._chunks = selection.open().chunks()

    @property
    def schema(self) -> pa.Schema:
        return _SCHEMA

    def to_dask(self) -> "dask.dataframe.DataFrame":
        """A Dask DataFrame with a partition for each chunk. Workers must see the same path."""
        import dask.dataframe

        # The categories must be known for an empty table too.
        empty = to_frame(_SCHEMA.empty_table())
        empty["kind"] = empty["kind"].cat.set_categories(list(EVENT_KINDS))
        frame: dask.dataframe.DataFrame
        if self._chunks:
            frame = dask.dataframe.from_map(self._selection.frame, self._chunks, meta=empty)
        else:
            frame = dask.dataframe.from_pandas(empty)
        return frame
