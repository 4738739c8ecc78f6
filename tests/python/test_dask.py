import os

import pandas as pd
import pytest
import qtrtrace
from dask.distributed import Client, LocalCluster
from toy_traces import write_churn


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(
            n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


def test_cluster_equals_one_process(client, churn, tmp_path):
    assert len({os.getpid(), *client.run(os.getpid).values()}) == 3

    events = churn.events(["birth", "release"], thread="odd", since=60_000)
    frame = events.to_dask()
    assert frame.npartitions == 11
    pd.testing.assert_frame_equal(frame.compute().reset_index(drop=True), events.to_pandas())
    assert len(churn.events(since="end").to_dask()) == 0

    paths = [write_churn(tmp_path / f"{size}.qtr", size) for size in (3, 200, 4000)]
    mapped = qtrtrace.map_traces(qtrtrace.Trace.types, paths).compute()
    alone = [
        [str(path), row["type"], row["objects"]]
        for path in paths
        for row in qtrtrace.open(path).types()
    ]
    assert mapped[["trace", "type", "objects"]].to_numpy().tolist() == alone
    assert client.submit(lambda trace: trace.summary(), churn).result()["objects"] == [300_000]
