"""Other projects' readers open the exports and agree on the counts."""

import re
import shutil
from collections import Counter
from pathlib import Path

import pytest
from project import BIN, DEFAULT_JDK, ask, output_of, run

VISUALVM_HEAP = "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar"


def export(trace, to, output, *options):
    output_of(BIN / "qtr-replay", "export", trace, "--to", to, "-o", output, *options)
    return output


def test_visualvm_reads_the_hprof(lives, tmp_path):
    dump = export(lives, "hprof", tmp_path / "peak.hprof")
    reader = Path(__file__).parent / "programs/HprofCounts.java"
    *lines, owner = output_of(
        DEFAULT_JDK / "bin/java", "-cp", VISUALVM_HEAP, reader, dump
    ).splitlines()
    objects, sizes = Counter(), Counter()
    for line in lines:
        name, count, size = line.split("\t")
        name = re.sub(r"[/.+]0x", "/0x", name)  # A hidden class.
        objects[name] += int(count)
        sizes[name] += int(size)

    # A dump has class objects as classes.
    expected = [
        row for row in ask("heap", lives, "--by", "type") if row["type"] != "java.lang.Class"
    ]
    del objects["java.lang.Class"], sizes["java.lang.Class"]
    assert objects == {row["type"]: row["objects"] for row in expected}
    assert sizes.total() == pytest.approx(sum(row["bytes"] for row in expected), rel=0.001)
    retained = ask("heap", lives, "--type", "Lives$Owner")[0]["retained_bytes"]
    assert owner == f"owner\t50\t{retained}"


@pytest.mark.skipif(not shutil.which("go"), reason="pprof comes with Go")
def test_pprof_reads_the_profile(lives_in_detail, tmp_path):
    profile = export(lives_in_detail, "pprof", tmp_path / "heap.pb.gz", "--at", "peak")

    def total(sample, *options):
        options = [f"-sample_index={sample}", "-unit=B", "-nodefraction=0", *options]
        text = output_of("go", "tool", "pprof", "-top", "-symbolize=none", *options, profile)
        return int(re.search(r"Showing nodes accounting for (\d+)", text)[1])

    types = ask("types", lives_in_detail)
    assert total("alloc_objects") == sum(row["objects"] for row in types)
    assert total("alloc_space") == sum(row["bytes"] for row in types)
    assert total("inuse_space") == ask("summary", lives_in_detail)["peak_live_bytes"]
    assert total("alloc_objects", "-focus=Lives.copyTwice", "-tagfocus=object=short") == 2000


def test_collapsed_stacks_have_every_byte(lives, lives_in_detail, tmp_path):
    for trace in (lives, lives_in_detail):
        stacks = Counter()
        for line in export(trace, "collapsed", tmp_path / "stacks", "--force").open():
            stack, size = line.rsplit(" ", 1)
            stacks[stack] += int(size)
        assert stacks.total() == sum(row["bytes"] for row in ask("types", trace))
        assert stacks["Lives.main;Lives.useReturned;Lives.makeReturned;Lives$Returned"] == 16_000


@pytest.mark.parametrize("command", [["report"], ["export", "--to", "hprof"]])
def test_outputs_are_not_overwritten_or_left_half_written(lives, tmp_path, command):
    def write(output, *options):
        return run(BIN / "qtr-replay", command[0], lives, *command[1:], "-o", output, *options)

    precious = tmp_path / "precious"
    precious.write_text("keep")
    assert "--force" in write(precious).stderr
    assert write(precious, "--force", "--at", "nonsense").returncode == 2
    assert write(lives, "--force").returncode == 2
    assert write(tmp_path / "missing/output").returncode == 1
    assert list(tmp_path.iterdir()) == [precious]
    assert precious.read_text() == "keep"
