import os
import shutil
import subprocess

import nbformat
import pytest
import qtrtrace
from jupyter_client import AsyncKernelManager
from nbclient import NotebookClient
from project import BUILD, ROOT


def test_record_and_query(shop_command, tmp_path):
    trace = qtrtrace.record([*shop_command, "500"], tmp_path / "run.qtr", capture_output=True)
    assert trace.process.stdout.startswith("500 requests")
    assert trace.process.stderr == ""
    assert trace.types(type="Shop$Request")["objects"].tolist() == [500]
    assert trace.verify().passed


@pytest.mark.filterwarnings("error")
def test_lines_and_stacks(shop_command, tmp_path):
    trace = qtrtrace.record([*shop_command, "50"], tmp_path / "run.qtr", capture_output=True)
    assert trace.has_stacks
    objects = trace.objects(site="java.*", under="Shop.*", with_="stack")
    assert objects.notes == ["Guessed that your own code is Shop; --app corrects that."]
    assert len(objects) > 50
    call_sites = set(trace.definitions("call_sites")["call_site"])
    for row in objects:
        callers = row["stack"].split(";")[1:]
        assert row["line"] == callers[0]
        assert call_sites.issuperset(callers)
    heap = trace.heap(at="end")
    kept = [row for row in objects if row["fate"] == "outlived"]
    assert {heap.object(row["id"]).line for row in kept} == {row["line"] for row in kept} != set()


def test_each_jvm_of_a_script_has_its_trace(shop_command, tmp_path):
    script = ["sh", "-c", '"$@" 1; "$@" 2', "sh", *shop_command]
    traces = qtrtrace.record(script, tmp_path / "run.qtr", capture_output=True).traces
    assert [len(trace.objects(type="Shop$Request")) for trace in traces] == [1, 2]


def test_failures(shop_command, tmp_path):
    output = tmp_path / "run.qtr"
    with pytest.raises(qtrtrace.RecordingError, match="no JVM"):
        qtrtrace.record(["true"], output)
    with pytest.raises(subprocess.CalledProcessError):
        qtrtrace.record([*shop_command, "no number"], output, capture_output=True)
    with pytest.raises(FileExistsError):
        qtrtrace.record(shop_command, output)
    with pytest.raises(FileNotFoundError):
        qtrtrace.record(["no-such-command"], output, force=True)
    assert qtrtrace.open(output).complete
    assert os.listdir(tmp_path) == ["run.qtr"]


def test_example_notebook_runs_and_plots(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples/shop", tmp_path, dirs_exist_ok=True)
    monkeypatch.setenv("PYTHONPATH", str(BUILD / "python"))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    notebook = nbformat.read(tmp_path / "lifetimes.ipynb", as_version=4)
    kernel = AsyncKernelManager(transport="ipc", ip=str(tmp_path / "kernel"))
    NotebookClient(notebook, km=kernel, timeout=300).execute(cwd=tmp_path, cleanup_kc=True)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    assert sum("image/png" in output.get("data", {}) for output in outputs) == 3
    assert "Shop.subscribers" in str(outputs[-1])
