"""Identity hashes pass for random, and no two objects share one."""

import itertools
import math
from collections import Counter
from pathlib import Path

import pytest
from recording import compiled, java, jdks, record, replay, verified

HASHES = Path(__file__).parent / "programs/Hashes"
COUNT = 100_000


def hashes_of(tmp_path, jdk, how):
    trace = tmp_path / "t.qtr"
    done = record(trace, java(jdk), *compiled(tmp_path, HASHES, jdk=jdk), "Hashes", how)
    assert (done.returncode, done.stderr) == (0, "")
    hashes = list(map(int, done.stdout.split()))
    assert len(set(hashes)) == COUNT
    verified(trace)
    assert sum(row["survivors"] for row in replay("types", trace, "--type=Hashes$Marker*")) == COUNT
    return hashes


def deviation(values, buckets=256):
    """Chi-squared against equal buckets, in standard deviations. Too even is as odd as uneven."""
    counts = Counter(value % buckets for value in values)
    mean = counts.total() / buckets
    chi_squared = sum((counts[bucket] - mean) ** 2 / mean for bucket in range(buckets))
    return abs(chi_squared - (buckets - 1)) / math.sqrt(2 * (buckets - 1))


def probes_an_insertion(hashes):
    """In a table with linear probing that ends up half full, where random keys take 1.5."""
    table, probes = [False] * (2 * len(hashes)), 0
    for value in hashes:
        while table[value % len(table)]:
            value, probes = value + 1, probes + 1
        table[value % len(table)] = True
    return 1 + probes / len(hashes)


@pytest.mark.parametrize("jdk", jdks(quick=[17]))
@pytest.mark.parametrize("how", ["new", "strided", "unseen"])
def test_hashes_pass_for_random(tmp_path, jdk, how):
    hashes = hashes_of(tmp_path, jdk, how)
    series = [
        hashes,
        [a ^ b for a, b in itertools.pairwise(hashes)],
        [(a - b) % 2**31 for a, b in itertools.pairwise(hashes)],
    ]
    # The top byte is left out, as one in 256 of the hashes, the lowest, is kept for the VM.
    for values, shift in itertools.product(series, [0, 5, 10, 15]):
        assert deviation([value >> shift for value in values]) < 6
    assert deviation([value ^ value >> 16 for value in hashes]) < 6
    assert all(0.48 < sum(value >> bit & 1 for value in hashes) / COUNT < 0.52 for bit in range(31))
    assert 1.4 < probes_an_insertion(hashes) < 1.6


@pytest.mark.parametrize("jdk", jdks(quick=[17, 25]))
def test_objects_first_hashed_under_their_lock_stay_apart(tmp_path, jdk):
    hashes_of(tmp_path, jdk, "locked")
