import inspect
import pickle
import re
import signal
import threading
import time

import pytest
import qtrtrace
from project import BIN, ask, output_of
from qtrtrace import _native, _stream
from toy_traces import CHURN_OBJECTS, write_churn, write_tree


def test_every_subcommand_is_a_documented_method():
    listed = output_of(BIN / "qtr-replay", "--help").lower().partition("subcommands:")[2]
    names = re.findall(r"^  (\w+)  ", listed, re.MULTILINE)
    assert "sites" in names
    for name in names:
        method = qtrtrace.import_ if name == "import" else getattr(qtrtrace.Trace, name)
        for parameter in inspect.signature(method).parameters.keys() - {"self"}:
            assert f"{parameter}: " in method.__doc__


@pytest.mark.parametrize(
    ("name", "words", "arguments"),
    [
        ("objects", ["--type", "Node", "--type", "int[]"], {"type": iter(["Node", "int[]"])}),
        ("sites", ["--top", "2"], {"top": 2}),
        ("types", ["--since", "3"], {"since": 3}),
        ("heap", ["--at", "8", "--by", "type"], {"at": 8, "by": "type"}),
        ("why", ["3"], {"id": 3}),
        ("dump", [], {}),
    ],
)
def test_methods_agree_with_the_command_line(tree, name, words, arguments):
    rows = list(getattr(tree, name)(**arguments))
    assert rows
    assert rows == ask(name, tree.path, *words)


def test_commands_take_paths_and_traces(tree, churn, tmp_path):
    assert "T0" in tree.diff(churn, by="type")["type"]
    tree.report(tmp_path / "page.html")
    assert "<html" in (tmp_path / "page.html").read_text()
    with pytest.raises(FileExistsError):
        tree.report(tmp_path / "page.html")


def test_errors_have_fitting_types(tree, churn, tmp_path):
    with pytest.raises(FileNotFoundError, match="missing"):
        qtrtrace.open(tmp_path / "missing.qtr")
    with pytest.raises(qtrtrace.DamagedTraceError):
        qtrtrace.open(__file__)
    with pytest.raises(ValueError, match="soon"):
        tree.heap(at="soon")
    with pytest.raises(ValueError, match="top"):
        tree.sites(top=-1)
    with pytest.raises(TypeError, match="top"):
        tree.sites(top="many")
    with pytest.raises(LookupError, match="99"):
        tree.why(99)
    with pytest.raises(qtrtrace.Error, match="--detail uses"):
        churn.drag()


def test_cut_trace_warns_at_the_callers_line(churn, tmp_path):
    whole = churn.path.read_bytes()
    (tmp_path / "cut.qtr").write_bytes(whole[: len(whole) // 2])
    cut = qtrtrace.open(tmp_path / "cut.qtr")
    assert not cut.complete
    with pytest.warns(qtrtrace.TraceWarning) as caught:
        summary = cut.summary()
    assert caught[0].filename == __file__
    assert summary.notes == [str(warning.message) for warning in caught]
    with pytest.warns(qtrtrace.TraceWarning):
        assert 0 < len(cut.events()) < 2 * CHURN_OBJECTS


def test_pickled_trace_notices_a_replaced_file(tmp_path):
    with qtrtrace.open(write_tree(tmp_path / "a.qtr")) as trace:
        saved = pickle.dumps(trace)
    assert pickle.loads(saved).event_count == 12
    write_churn(tmp_path / "b.qtr", 10).replace(tmp_path / "a.qtr")
    with pytest.raises(qtrtrace.Error, match="has changed"):
        pickle.loads(saved).summary()


def test_events_by_kind_thread_and_range(tree, churn):
    assert len(churn.events()) == churn.event_count == 2 * CHURN_OBJECTS
    chosen = churn.events("birth", thread="o*", since=101_000, until=103_000)
    assert chosen["position"].tolist() == list(range(102_000, 103_000, 2))
    assert (chosen["object"] == chosen["position"] // 2 + 1).all()
    stores = [(e["object"], e["operand"], e["other"]) for e in tree.events("field_store")]
    assert stores == [(1, 0, 2), (1, 1, 3), (2, 0, 4), (3, 0, 4), (1, 1, 0)]
    with pytest.raises(ValueError, match="field_store"):
        tree.events("store")


def test_events_join_their_objects_although_handles_are_reused(tmp_path):
    with qtrtrace.Writer(tmp_path / "t.qtr", chunk_events=4) as writer:
        site = writer.define_site(writer.define_type("Node", 16, fields=["Node.next"]))
        head = writer.new(site)
        for _ in range(3):
            writer.add("birth", site, [2])
            writer.store(head, 0, 2)
            writer.store(head, 0, None)
            writer.add("recycle")
    trace = qtrtrace.open(tmp_path / "t.qtr")
    reused = [2, 2 + 2**32, 2 + 2**33]
    births = {row["birth"]: row["id"] for row in trace.objects()}
    assert sorted(births.values()) == [head, *reused]
    assert {event["position"]: event["object"] for event in trace.events("birth")} == births
    assert {row["position"]: row["object"] for row in trace.dump(kind="birth")} == births
    stores = [(e["object"], e["other"]) for e in trace.events("field_store", since=5) if e["other"]]
    assert stores == [(head, value) for value in reused[1:]]


def test_plots_of_a_cut_trace_show_the_unknown_part_apart(churn, tmp_path):
    import matplotlib

    matplotlib.use("Agg")
    whole = churn.path.read_bytes()
    (tmp_path / "cut.qtr").write_bytes(whole[: len(whole) // 2])
    cut = qtrtrace.open(tmp_path / "cut.qtr")
    with pytest.warns(qtrtrace.TraceWarning):
        live, survival = cut.plot.live_heap(), cut.plot.survival()
    assert [layer.get_label() for layer in live.collections] == ["all", "fate unknown"]
    assert live.get_ylim()[1] <= 1.2 * churn.summary().to_dict()["peak_live_bytes"]
    assert len(survival.collections) == 1


def test_definitions_explain_raw_events(tree, churn):
    birth = tree.events("sized_birth").to_dict()
    site = list(tree.definitions("sites"))[birth["operand"]]
    assert (site["site"], site["type"], birth["number"]) == ("Tree.grow:20", "int[]", 100)
    assert tree.definitions("methods")["method"].tolist() == ["Tree.grow"]
    assert tree.definitions("types")["element_size"].tolist() == [0, 4, 0]
    assert churn.definitions("threads")["thread"].tolist() == ["even", "odd"]


def test_walking_the_heap(tree):
    heap = tree.heap(at=8)
    root, left, right = heap.find("Node")
    shared = heap.object(4)
    assert (shared.type, shared.size, shared.length, shared.birth) == ("int[]", 416, 100, 4)
    assert [holder for _, holder in heap.roots()] == [root]
    assert root.referents() == [("Node.left", left), ("Node.right", right)]
    assert shared.referrers() == [("Node.left", left), ("Node.left", right)]
    assert [step.object for step in shared.path()] == [root, left, shared]
    assert (shared.dominator(), root.dominator()) == (root, None)
    assert (root.retained_bytes, left.retained_bytes) == (3 * 24 + 416, 24)
    assert [row["dominator"] for row in heap.nodes()] == [None, 1, 1, 1]
    assert len(heap.edges()) == 4

    later = tree.heap(at="end")
    assert later.object(4).dominator().id == left.id
    with pytest.raises(KeyError, match="not alive"):
        later.object(right.id)


def test_writer_refuses_what_could_not_be_read(tmp_path):
    with qtrtrace.Writer(tmp_path / "a.qtr") as writer:
        with pytest.raises(ValueError, match="site 0 is not defined"):
            writer.new(0)
        with pytest.raises(ValueError, match="takes 2 objects"):
            writer.add("field_store", 0, [1])
        with pytest.raises(FileExistsError):
            qtrtrace.Writer(tmp_path / "a.qtr")
    with pytest.raises(ValueError, match="closed"):
        writer.release(1)
    assert qtrtrace.open(tmp_path / "a.qtr").complete


def test_writer_left_by_an_exception_gives_a_cut_trace(tmp_path):
    with pytest.raises(KeyError), qtrtrace.Writer(tmp_path / "a.qtr") as writer:
        writer.flush()
        raise KeyError
    assert not qtrtrace.open(tmp_path / "a.qtr").complete


def test_other_threads_run_and_ctrl_c_stops_a_replay(churn, monkeypatch):
    jobs = []

    def start(*arguments, start=_native.start):
        jobs.append(start(*arguments))
        return jobs[-1]

    def interrupt():
        while not jobs:
            time.sleep(0.001)
        signal.raise_signal(signal.SIGINT)

    monkeypatch.setattr(_native, "start", start)
    threading.Thread(target=interrupt, daemon=True).start()
    with pytest.raises(KeyboardInterrupt):
        churn.dump().to_arrow()
    with pytest.raises(qtrtrace.Error, match="cancelled"):
        while jobs[0].poll(100).result() is None:
            pass


@pytest.mark.parametrize("progress", [True, False])
def test_progress_bar(churn, monkeypatch, capsys, progress):
    monkeypatch.setattr(_stream, "_SECONDS_WITHOUT_BAR", 0)
    qtrtrace.open(churn.path, progress=progress).objects().to_arrow()
    assert ("%|" in capsys.readouterr().err) == progress


def test_plots_draw_the_commands_figures(tree):
    import matplotlib

    matplotlib.use("Agg")
    survival = tree.plot.survival()
    assert list(survival.lines[0].get_ydata()) == tree.survival()["surviving_bytes"].tolist()
    histogram = tree.plot.lifetimes()
    assert histogram.patches[0].get_data().values.sum() == 2
    live = tree.plot.live_heap(by="type", clock="events")
    assert live.dataLim.ymax == tree.summary().to_dict()["peak_live_bytes"]
    assert "int[]" in [text.get_text() for text in live.get_legend().get_texts()]
