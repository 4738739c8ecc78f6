"""A trace that is killed at any moment opens, and says nothing that is not so."""

import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from project import BIN, JDKS, run
from recording import AGENT, DETAILS, compiled, java, objects, release, replay

RING_SIZE = 50


def kill_and_check(seed, arguments, folder):
    """Returns how many deaths were checked, and how many seconds the trace lacks."""
    choices = random.Random(seed)
    trace = folder / f"{seed}.qtr"
    options = f"file={trace},detail={choices.choice(DETAILS)}"
    options += choices.choice(["", ",snapshot-every=0.2"])
    agent = f"-agentpath:{AGENT}={options}"
    command = [java(choices.choice(JDKS)), agent, "-XX:-UsePerfData", *map(str, arguments), "Ring"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as program:
        # One kill in five comes during start-up.
        reports = [program.stdout.readline()] if seed % 5 else []
        time.sleep(choices.uniform(0, 2 if reports else 0.5))
        program.kill()
        reports += program.stdout.readlines()
    if not reports and not (trace.exists() and trace.stat().st_size):
        return 0, 0

    assert not replay("summary", trace)["complete"]
    verified = run(BIN / "qtr-replay", "verify", trace)
    assert verified.returncode == 0 or "no heap snapshot" in verified.stderr, verified.stderr
    assert [row["fate"] for row in objects(trace, "--type=Ring$Kept")] in ([], ["unknown"])
    items = objects(trace, "--type=Ring$Item")
    died = [number for number, item in enumerate(items) if item["fate"] == "died"]
    assert died == list(range(len(died)))
    assert all(item["fate"] == "unknown" for item in items[len(died) :])
    for number in died:
        births = [int(item["birth"]) for item in items[number + RING_SIZE :][:2]]
        assert births[0] < int(items[number]["death"]) < [*births, 2**63][1]
    trace.unlink()

    counts = [list(map(int, line.split())) for line in reports if line.endswith("\n")]
    lost = [millis for count, millis in counts if count > len(items)]
    return len(died), (lost[-1] - lost[0]) / 1000 if lost else 0


@pytest.mark.parametrize("kills", [10, pytest.param(200, marks=pytest.mark.long)])
def test_kills_at_random_moments(kills, tmp_path):
    arguments = compiled(tmp_path, "Ring", jdk=min(JDKS, key=release))
    with ThreadPoolExecutor(2) as pool:
        results = list(
            pool.map(lambda seed: kill_and_check(seed, arguments, tmp_path), range(kills))
        )
    deaths, seconds = zip(*results, strict=True)
    print(f"{sum(deaths)} deaths checked; a trace lacked at most {max(seconds)} s")
    assert sum(deaths) > 0
