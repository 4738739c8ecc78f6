"""Analyses over many traces, on Dask."""

import functools
import os
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

from ._support.aliases import StrPath
from .table import Table
from .trace import Trace

if TYPE_CHECKING:
    import dask.dataframe
    import pandas

    Analysis = Callable[[Trace], Table | pandas.DataFrame]


def _analyse(analysis: "Analysis", path: str) -> "pandas.DataFrame":
    result = analysis(Trace(path, progress=False))
    frame = result.to_pandas() if isinstance(result, Table) else result
    # Each trace has its own names, and Dask would take the first one's for all.
    frame = frame.astype(dict.fromkeys(frame.select_dtypes("category").columns, "string[pyarrow]"))
    frame.insert(0, "trace", path)
    return frame


def map_traces(analysis: "Analysis", traces: Iterable[StrPath]) -> "dask.dataframe.DataFrame":
    """The results of `analysis` as a Dask DataFrame, with a partition for each trace.

    `analysis` takes a `Trace` and returns a `Table` or a pandas DataFrame, always with the same
    columns. It runs on the first trace at once, to learn them. The added column `trace` holds the
    path, which must be the same for the workers.

    >>> map_traces(Trace.summary, Path("runs").glob("*.qtr")).compute()
    """
    import dask.dataframe

    paths = list(map(os.path.abspath, traces))
    if not paths:
        raise ValueError("map_traces needs at least one trace")
    analyse = functools.partial(_analyse, analysis)
    frame: dask.dataframe.DataFrame = dask.dataframe.from_map(
        analyse, paths, meta=analyse(paths[0]).iloc[:0]
    )
    return frame
