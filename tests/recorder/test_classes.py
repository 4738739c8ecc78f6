"""The class-file layer and the rewriter, on every class of the JDKs and the workloads."""

import subprocess

import pytest
from project import BIN, DEFAULT_JDK, output_of
from recording import WORKLOADS, compiled, java, jdks, link_all


def workload_jars():
    jars = set()
    for name in output_of(WORKLOADS, "list").split():
        words = output_of(WORKLOADS, "command", name).splitlines()
        jars.update(words[words.index("-cp") + 1].split(":")[1:])
    return sorted(jars)


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
def test_round_trip(tmp_path, jdk):
    dump = [java(jdk), *compiled(tmp_path, "Classes", jdk=jdk), "Classes", "dump"]
    with subprocess.Popen(dump, stdout=subprocess.PIPE) as classes:
        *differing, total = output_of(BIN / "class_round_trip", stdin=classes.stdout).splitlines()
    assert differing == []
    assert int(total.split()[0]) > 15_000


@pytest.mark.parametrize("detail", [pytest.param("lifetimes", marks=pytest.mark.long), "uses"])
@pytest.mark.parametrize("jdk", jdks(quick=[17]))
def test_rewritten_jdk_verifies(tmp_path, jdk, detail):
    assert link_all(tmp_path, jdk, detail) > 10_000


@pytest.mark.long
@pytest.mark.parametrize("detail", ["lifetimes", "uses"])
def test_rewritten_workloads_verify(tmp_path, detail):
    assert link_all(tmp_path, DEFAULT_JDK, detail, *workload_jars()) > 10_000
