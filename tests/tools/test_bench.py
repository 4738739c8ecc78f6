"""tools/bench gives the right figures from its measurements. Nothing here judges a time."""

import json
from pathlib import Path

import pytest
from benchmark.comparison import Result
from benchmark.contenders import Contender
from benchmark.measure import Cost
from benchmark.stacks import print_stack_costs
from benchmark.summary import mean_rows
from project import DEFAULT_JDK, ROOT, output_of, run

BENCH = [ROOT / "tools/bench", "--no-set-up", "--repeats", 1]
LIFETIMES = Contender("lifetimes", "lifetimes")


def result(program, untraced, recorded, **rest):
    untraced, recorded = ([Cost(wall, 0, 0) for wall in walls] for walls in (untraced, recorded))
    return Result(program, LIFETIMES, untraced, recorded, **rest)


def test_slowdown_is_the_median_of_each_rounds_ratio():
    assert result("a", [1, 10, 2], [2, 20, 18]).slowdown() == 2


@pytest.mark.parametrize(
    ("slowdowns", "mean", "verdict"),
    [((1, 4), "2.00", "met"), ((1, 4.41), "2.10", "MISSED"), ((2.25, 4), "3.00", "MISSED")],
)
def test_target_holds_for_the_mean_and_the_worst(slowdowns, mean, verdict):
    [row] = mean_rows([result(str(ratio), [1], [ratio]) for ratio in slowdowns])
    assert (row["geometric mean"], row["verdict"]) == (mean, verdict)


def test_a_failed_program_misses_the_target():
    [row] = mean_rows([result("a", [1], [1]), result("b", [], [], failure="crashed")])
    assert (row["programs"], row["verdict"]) == ("1 of 2", "MISSED")


def test_what_stacks_add(capsys):
    def measured(contender, seconds, file_bytes):
        costs = [Cost(seconds, 0, 0)]
        return Result("a", contender, [], costs, costs, costs, file_bytes, objects=10)

    print_stack_costs([measured(LIFETIMES, 3, 45), measured(LIFETIMES.without_stacks(), 2, 40)])
    [mean] = [line for line in capsys.readouterr().out.splitlines() if "mean" in line]
    assert mean.replace("|", " ").split() == ["mean", "1.50", "0.50", "1.50", "1.50"]


def test_dacapo_is_judged_by_its_own_validation(tmp_path):
    jar, saved = tmp_path / "dacapo.jar", tmp_path / "results.json"
    source = Path(__file__).with_name("MockDacapo.java")
    output_of(DEFAULT_JDK / "bin/javac", "-d", tmp_path, source)
    output_of(DEFAULT_JDK / "bin/jar", "cfe", jar, "MockDacapo", "MockDacapo.class", cwd=tmp_path)
    options = ["--no-peer", "--no-hello", "--detail", "lifetimes", "--agent", "slow=-Xint"]
    done = run(*BENCH, "--dacapo", jar, *options, "--json", saved)
    assert done.returncode == 1
    assert "DaCapo invalid FAILED" in done.stdout
    rows = [json.loads(line) for line in saved.read_text().splitlines()]
    assert [(row["program"], row["contender"]["name"], row["objects"] > 0) for row in rows] == [
        ("valid", "untraced", False),
        ("valid", "lifetimes", True),
        ("valid", "slow", False),
        ("invalid", "untraced", False),
    ]


@pytest.mark.long
@pytest.mark.parametrize(
    ("options", "expected"),
    [(["--verify"], "| allocation-instrumenter | slowdown"), (["--analyses"], "| export pprof")],
)
def test_whole_run_on_a_small_workload(options, expected):
    small = ["luindex", "--size", "small", "--detail", "lifetimes", "--no-hello"]
    assert expected in output_of(*BENCH, *small, *options)
