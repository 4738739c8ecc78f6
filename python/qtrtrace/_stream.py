"""Pulls a native job's table as Arrow batches."""

import sys
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, NoReturn, Protocol

import pyarrow as pa

from . import _native

if TYPE_CHECKING:
    from tqdm import tqdm

# Python handles Ctrl-C between two polls.
_POLL_MILLISECONDS = 50
_SECONDS_WITHOUT_BAR = 1.0

_ARROW_TYPES = {
    _native.ColumnType.integer: pa.int64(),
    _native.ColumnType.real: pa.float64(),
    _native.ColumnType.bool: pa.bool_(),
    _native.ColumnType.dictionary: pa.dictionary(pa.int32(), pa.large_string()),
    _native.ColumnType.text: pa.large_string(),
}


class Stream(Protocol):
    """One pass over a table. The attributes are final once it is exhausted."""

    schema: pa.Schema
    notes: list[str]
    passed: bool

    def __next__(self) -> pa.RecordBatch: ...
    def __iter__(self) -> Iterator[pa.RecordBatch]: ...


def _to_schema(schema: _native.Schema) -> pa.Schema:
    fields = [
        pa.field(column.name, _ARROW_TYPES[column.type], metadata={"unit": column.unit.name})
        for column in schema.columns
    ]
    return pa.schema(fields, metadata={"single_row": "true"} if schema.single_row else None)


def _to_array(parts: _native.ArrayParts, kind: pa.DataType) -> pa.Array:
    """Wraps the library's buffers without copying them."""
    buffers = [None if buffer is None else pa.py_buffer(buffer) for buffer in parts.buffers]
    if parts.dictionary is None:
        return pa.Array.from_buffers(kind, parts.length, buffers, parts.null_count)
    names = _to_array(parts.dictionary, kind.value_type)
    return pa.DictionaryArray.from_buffers(kind, parts.length, buffers, names, parts.null_count)


class JobStream:
    """The table of a running job. Dropping it stops the job."""

    def __init__(self, job: _native.Job, progress: bool | None) -> None:
        self.schema = pa.schema([])
        self.notes: list[str] = []
        self.passed = True
        self._job = job
        self._layout: _native.Schema | None = None
        self._bar: tqdm[NoReturn] | None = None
        if progress is None:
            progress = "ipykernel" in sys.modules or bool(sys.stderr and sys.stderr.isatty())
        self._bar_due = time.monotonic() + _SECONDS_WITHOUT_BAR if progress else float("inf")

    def __iter__(self) -> Iterator[pa.RecordBatch]:
        return self

    def __next__(self) -> pa.RecordBatch:
        try:
            while (batch := self._poll()) is None:
                pass
        except BaseException:
            self._job.cancel()
            if self._bar is not None:
                self._bar.close()
            raise
        return batch

    def _poll(self) -> pa.RecordBatch | None:
        update = self._job.poll(_POLL_MILLISECONDS)
        self.notes += update.notes
        if (layout := update.schema) is not None:
            self._layout, self.schema = layout, _to_schema(layout)
        if (passed := update.result()) is not None:
            self.passed = passed
            raise StopIteration
        if time.monotonic() >= self._bar_due:
            self._show(update.stage, update.fraction)
        if self._layout is None or (columns := update.take_batch(self._layout)) is None:
            return None
        arrays = list(map(_to_array, columns, self.schema.types))
        return pa.RecordBatch.from_arrays(arrays, schema=self.schema)

    def _show(self, stage: str, fraction: float) -> None:
        if self._bar is None:
            from tqdm import tqdm

            layout = "{l_bar}{bar}| {elapsed}"
            self._bar = tqdm(total=1, leave=False, bar_format=layout, miniters=0)
        self._bar.set_description(stage, refresh=False)
        self._bar.update(fraction - self._bar.n)
