import gc
import os
import pickle
import time

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from toy_traces import CHURN_OBJECTS

COUNTS = {f"T{i}": CHURN_OBJECTS // 10 for i in range(10)}


def test_pandas_has_categories_and_exact_integers_with_nulls(tree):
    frame = tree.objects().to_pandas().set_index("id")
    assert isinstance(frame["type"].dtype, pd.CategoricalDtype)
    assert pd.api.types.is_integer_dtype(frame["death"])
    assert frame["death"].dropna().to_dict() == {3: 9, 5: 11}


@pytest.mark.parametrize(
    "count",
    [
        lambda table: table.to_pandas()["type"].value_counts().to_dict(),
        lambda table: dict(pl.DataFrame(table).group_by("type").len().iter_rows()),
        lambda table: dict(duckdb.from_arrow(table).aggregate("type, count(*)").fetchall()),
        lambda table: pa.table(table).to_pandas()["type"].value_counts().to_dict(),
        lambda table: dict(zip(*np.unique(table["type"], return_counts=True), strict=True)),
    ],
    ids=["pandas", "polars", "duckdb", "pyarrow", "numpy"],
)
def test_a_long_table_can_be_read_again_and_again(churn, count):
    table = churn.objects()
    assert count(table) == COUNTS
    assert count(table) == COUNTS


def test_consumers_share_the_librarys_memory(tree):
    table = tree.objects()
    address = table["size"].ctypes.data
    assert pa.table(table)["size"].chunk(0).buffers()[1].address == address
    assert pa.array(table.to_pandas()["size"]).buffers()[1].address == address
    assert pl.DataFrame(table)["size"].to_numpy().ctypes.data == address


def test_columns_outlive_their_table(churn):
    sizes = next(churn.objects().batches())["size"].to_numpy()
    gc.collect()
    churn.objects().to_arrow()
    assert set(sizes) == {16}


def test_streaming_keeps_no_rows(churn):
    table = churn.objects()
    assert sum(map(len, table.batches())) == CHURN_OBJECTS
    assert "at least" in repr(table)
    assert len(table) == CHURN_OBJECTS
    assert repr(table).endswith("\n300,000 rows")


def test_dropping_a_half_read_table_ends_its_thread(churn):
    def threads():
        return set(os.listdir("/proc/self/task"))

    churn.events().to_arrow()  # pyarrow starts its own threads once.
    before = threads()
    table = churn.dump()
    assert threads() - before
    del table
    deadline = time.monotonic() + 10
    while threads() - before and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not threads() - before


def test_rows_and_columns(tree):
    assert tree.summary().to_dict()["objects"] == 5
    assert [row["id"] for row in tree.objects(type="int[]")] == [4]
    assert len(tree.objects(type="Missing").to_pandas()) == 0
    with pytest.raises(KeyError, match="there are: id"):
        tree.objects()["nothing"]
    with pytest.raises(ValueError, match="not 5"):
        tree.objects().to_dict()


def test_names_from_a_trace_stay_text(tree):
    page = tree.objects()._repr_html_()
    assert "&lt;script&gt;" in page
    assert "<script>" not in page
    assert "\x1b" not in repr(tree.objects())
    assert "<td>program</td><td>Tree</td>" in tree._repr_html_()


def test_tables_pickle(tree, churn):
    for table in (tree.objects(), churn.objects(), churn.events("birth"), tree.heap(at=8)):
        assert pickle.loads(pickle.dumps(table)).to_arrow().equals(table.to_arrow())


def test_parquet_folder_is_read_as_it_is(churn, tmp_path):
    files = churn.objects().to_parquet(tmp_path / "objects", rows_per_file=100_000)
    assert [file.name for file in files] == [f"part-0000{i}.parquet" for i in range(3)]
    read = duckdb.read_parquet(str(tmp_path / "objects/*.parquet"))
    assert dict(read.aggregate("type, count(*)").fetchall()) == COUNTS


@pytest.mark.parametrize("name", ["folder", "file.parquet"])
def test_parquet_replaces_only_with_force(tree, tmp_path, name):
    tree.objects().to_parquet(tmp_path / name)
    with pytest.raises(FileExistsError, match="force=True"):
        tree.objects(type="Missing").to_parquet(tmp_path / name)
    assert len(pd.read_parquet(tmp_path / name)) == 5
    tree.objects(type="Missing").to_parquet(tmp_path / name, force=True)
    assert pd.read_parquet(tmp_path / name)["id"].tolist() == []
    assert os.listdir(tmp_path) == [name]


def test_parquet_is_written_through_a_symbolic_link(tree, tmp_path):
    link = tmp_path / "link.parquet"
    link.symlink_to("target.parquet")
    (tmp_path / "target.parquet").write_text("old")
    tree.objects().to_parquet(link, force=True)
    assert link.is_symlink()
    assert len(pd.read_parquet(tmp_path / "target.parquet")) == 5


def test_parquet_never_replaces_a_folder_of_other_files(tree, tmp_path):
    (tmp_path / "thesis.tex").touch()
    with pytest.raises(FileExistsError, match="more than an earlier result"):
        tree.objects().to_parquet(tmp_path, force=True)
    assert os.listdir(tmp_path) == ["thesis.tex"]
