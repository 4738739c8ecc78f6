"""Writes a stream of batches as Parquet, all or nothing."""

import itertools
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

import pyarrow as pa

_PARTS = "part-*.parquet"


def _check_replaceable(path: Path, force: bool) -> None:
    if not os.path.lexists(path):
        return
    if not force:
        raise FileExistsError(f"{path} exists; choose another name or pass force=True")
    if path.is_dir() and not all(file.match(_PARTS) and file.is_file() for file in path.iterdir()):
        raise FileExistsError(f"{path} holds more than an earlier result; choose another name")


def _take_rows(batches: Iterator[pa.RecordBatch], rows: float) -> Iterator[pa.RecordBatch]:
    """Whole batches, until there are `rows` rows."""
    for batch in batches:
        yield batch
        if (rows := rows - len(batch)) <= 0:
            return


def _write_file(schema: pa.Schema, batches: Iterator[pa.RecordBatch], file: Path) -> None:
    import pyarrow.parquet

    with pyarrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_batch(batch)


def _write_folder(
    schema: pa.Schema, batches: Iterator[pa.RecordBatch], folder: Path, rows_per_file: int
) -> None:
    folder.mkdir()
    # A table without rows still has a file, to carry its columns.
    firsts = itertools.chain([next(batches, pa.RecordBatch.from_pylist([], schema))], batches)
    for number, first in enumerate(firsts):
        part = _take_rows(itertools.chain([first], batches), rows_per_file)
        _write_file(schema, part, folder / _PARTS.replace("*", f"{number:05}"))


def write(
    schema: pa.Schema,
    batches: Iterator[pa.RecordBatch],
    path: Path,
    rows_per_file: int,
    force: bool,
) -> list[Path]:
    _check_replaceable(path, force)
    target = Path(os.path.realpath(path))  # A symbolic link stays.
    with tempfile.TemporaryDirectory(dir=target.parent, prefix=".qtr-parquet-") as scratch:
        new = Path(scratch, "new")
        if path.suffix == ".parquet":
            _write_file(schema, batches, new)
        else:
            _write_folder(schema, batches, new, rows_per_file)
        _check_replaceable(path, force)
        if os.path.lexists(target):
            target.rename(Path(scratch, "old"))
        new.rename(target)
    return sorted(path.iterdir()) if path.is_dir() else [path]
