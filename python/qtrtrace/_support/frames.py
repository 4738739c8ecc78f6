"""Tables as pandas DataFrames."""

from typing import TYPE_CHECKING

import numpy
import pyarrow as pa

if TYPE_CHECKING:
    import pandas


def _to_categorical(column: pa.ChunkedArray) -> "pandas.Categorical":
    """Each batch's names begin with the earlier ones. Arrow would merge them, and copy twice."""
    import pandas

    names = column.chunks[-1].dictionary.to_pylist() if column.num_chunks else []
    codes = numpy.empty(len(column), numpy.min_scalar_type(-2 - len(names)))
    start = 0
    for chunk in column.chunks:
        indices = chunk.indices.fill_null(-1) if chunk.null_count else chunk.indices
        codes[start : start + len(chunk)] = indices.to_numpy()
        start += len(chunk)
    return pandas.Categorical.from_codes(codes, pandas.Index(names, dtype=str))


def to_frame(table: pa.Table) -> "pandas.DataFrame":
    import pandas

    columns = {
        name: _to_categorical(column)
        if pa.types.is_dictionary(column.type)
        else pandas.arrays.ArrowExtensionArray(column)
        for name, column in zip(table.column_names, table.columns, strict=True)
    }
    return pandas.DataFrame(columns, copy=False)
