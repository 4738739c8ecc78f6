"""async-profiler's allocation samples of an untraced run have the stacks that a recording has."""

from collections import Counter

import pytest
import qtrtrace
from benchmark.environment import async_profiler
from project import BIN, DEFAULT_JDK, output_of
from recording import record, replay, workload

JDK = ("java.", "javax.", "jdk.", "sun.", "com.sun.")
# The rest are the VM's own tables and locks, and what depends on when a weak cache is cleared.
LEAST_FOUND = 0.99


def own_frames(stack):
    return tuple(
        frame for frame in stack.split(";") if not frame.startswith(JDK) and "$$Lambda" not in frame
    )


def shares_by_line(weights):
    shares, total = Counter(), weights.total()
    for (_, frames), weight in weights.items():
        shares[frames[0]] += weight / total
    return shares


@pytest.mark.parametrize("name", ["luindex", pytest.param("h2", marks=pytest.mark.long)])
def test_sampled_stacks_are_among_the_recorded_ones(tmp_path, name):
    launcher, *arguments = workload(name, DEFAULT_JDK, "--size=small")
    flight, sampled_trace, trace = tmp_path / "p.jfr", tmp_path / "p.qtr", tmp_path / "t.qtr"
    profiler = f"-agentpath:{async_profiler(tmp_path)}=start,alloc=4k,cstack=no,jfr,file={flight}"
    # The interpreter allocates all that the code says, and knows each frame's line.
    output_of(launcher, "-Xint", "-Xshare:off", profiler, *arguments)
    output_of(BIN / "qtr-replay", "import", flight, "-o", sampled_trace)
    sampled, sampled_bytes = Counter(), Counter()
    for row in replay("samples", sampled_trace):
        # The VM makes class objects, which have no stack, and names lambdas by their addresses.
        is_comparable = row["type"] != "java.lang.Class" and "$$Lambda" not in row["type"]
        if is_comparable and (frames := own_frames(row["stack"])):
            sampled[row["type"], frames] += 1
            sampled_bytes[row["type"], frames] += row["weight"]

    assert record(trace, launcher, *arguments).returncode == 0
    objects = qtrtrace.open(trace).objects(with_="stack").to_pandas()
    recorded = Counter()
    for (kind, stack), size in (
        objects.groupby(["type", "stack"], observed=True)["size"].sum().items()
    ):
        if frames := own_frames(stack):
            recorded[kind, frames] += size

    found = sum(count for key, count in sampled.items() if key in recorded)
    assert sampled.total() > 2000
    assert found >= LEAST_FOUND * sampled.total(), [key for key in sampled if key not in recorded][
        :5
    ]
    ours, theirs = shares_by_line(recorded), shares_by_line(sampled_bytes)
    for line, share in theirs.most_common(5):
        assert ours[line] == pytest.approx(share, abs=0.05), line
