"""The result of every question."""

import itertools
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from . import _display
from ._stream import Stream
from ._support import parquet
from ._support.aliases import StrPath
from ._support.frames import to_frame
from .errors import TraceWarning

if TYPE_CHECKING:
    import numpy.typing
    import pandas

# A result of fewer batches than this is kept in memory.
_HEAD_BATCHES = 4


@dataclass
class _Head:
    """As much of a table as is in memory."""

    schema: pa.Schema
    batches: list[pa.RecordBatch]
    is_whole: bool
    notes: list[str] = field(default_factory=list)
    passed: bool = True


class Table:
    """Typed columns that pandas, Polars, DuckDB and pyarrow read through Arrow, without a copy.

    A small result is in memory. A long one is computed as it is read, so `batches`, `to_parquet`,
    iteration and Arrow consumers handle results larger than memory; each such pass computes it
    again. `to_arrow`, `to_pandas`, `len` and indexing load all of it and keep it.
    """

    def __init__(self, start: Callable[[], Stream]) -> None:
        self._start = start
        self._known: _Head | None = None
        # The pass that gave the head, for the first reader to carry on.
        self._paused: list[Stream] = []

    def _head(self) -> _Head:
        if self._known is None:
            stream = self._start()
            batches = list(itertools.islice(stream, _HEAD_BATCHES))
            self._known = _Head(stream.schema, batches, is_whole=len(batches) < _HEAD_BATCHES)
            if not self._known.is_whole:
                self._paused.append(stream)
            self._take_notes(stream)
        return self._known

    def _take_notes(self, stream: Stream) -> None:
        head = self._head()
        head.passed = stream.passed
        for note in stream.notes:
            if note not in head.notes:
                head.notes.append(note)
                # Nearly every result has a guess of the user's code, which weakens nothing.
                if not note.startswith("Guessed that your own code is "):
                    warnings.warn(note, TraceWarning, stacklevel=_display.caller_level())

    def begin(self) -> "Table":
        """Computes the first rows now, so that errors are raised here. Returns the table."""
        self._head()
        return self

    @property
    def schema(self) -> pa.Schema:
        """The Arrow schema. Each field's metadata may name its unit."""
        return self._head().schema

    @property
    def columns(self) -> list[str]:
        """The names of the columns."""
        return list(self.schema.names)

    @property
    def notes(self) -> list[str]:
        """What qualifies the rows read so far. All but a guess were also a `TraceWarning`."""
        return list(self._head().notes)

    @property
    def passed(self) -> bool:
        """False where `qtr-replay` gives a table and exit status 1, as for a failed `verify`."""
        self._load()
        return self._head().passed

    def batches(self) -> Iterator[pa.RecordBatch]:
        """The rows, a batch of columns at a time."""
        head = self._head()
        if head.is_whole:
            yield from head.batches
            return
        try:
            stream = self._paused.pop()
        except IndexError:
            stream = self._start()
        else:
            yield from head.batches
        yield from stream
        self._take_notes(stream)

    def _load(self) -> list[pa.RecordBatch]:
        head = self._head()
        if not head.is_whole:
            head.batches, head.is_whole = list(self.batches()), True
        return head.batches

    def to_arrow(self) -> pa.Table:
        """All the rows as a `pyarrow.Table`."""
        return pa.Table.from_batches(self._load(), self.schema)

    def to_pandas(self) -> "pandas.DataFrame":
        """All the rows as a DataFrame: names as categories, and the rest in Arrow's own memory."""
        return to_frame(self.to_arrow())

    def to_dict(self) -> dict[str, Any]:
        """The only row of a table such as `summary`."""
        if len(self) != 1:
            raise ValueError(f"to_dict needs one row, not {len(self)}; iterate over the table")
        return next(iter(self))

    def to_parquet(
        self, path: StrPath, *, rows_per_file: int = 2**24, force: bool = False
    ) -> list[Path]:
        """Streams the rows into a folder of Parquet files, or into one if `path` ends in .parquet.

        Returns the files. `force` replaces an earlier result, once the new one is whole.
        """
        return parquet.write(self.schema, self.batches(), Path(path), rows_per_file, force)

    def __getitem__(self, column: str) -> "numpy.typing.NDArray[Any]":
        """A column as a NumPy array. Integers become floats if there are nulls, which are NaN."""
        if column not in self.columns:
            raise KeyError(f"no column {column!r}; there are: {', '.join(self.columns)}")
        values: numpy.typing.NDArray[Any] = self.to_arrow()[column].to_numpy()
        return values

    def __len__(self) -> int:
        return sum(map(len, self._load()))

    def __iter__(self) -> Iterator[dict[str, Any]]:
        """The rows, as dictionaries."""
        for batch in self.batches():
            yield from batch.to_pylist()

    def __arrow_c_schema__(self) -> object:
        return self.schema.__arrow_c_schema__()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        reader = pa.RecordBatchReader.from_batches(self.schema, self.batches())
        return reader.__arrow_c_stream__(requested_schema)

    def __getstate__(self) -> dict[str, object]:
        """A table in memory travels with its rows; any other as the question that gives them."""
        whole = self._known is not None and self._known.is_whole
        return self.__dict__ | {"_known": self._known if whole else None, "_paused": []}

    def _preview(self) -> _display.Preview:
        head = self._head()
        return _display.Preview(pa.Table.from_batches(head.batches, head.schema), head.is_whole)

    def __repr__(self) -> str:
        return self._preview().as_text()

    def _repr_html_(self) -> str:
        return self._preview().as_html()
