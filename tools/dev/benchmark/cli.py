"""The command line of tools/bench."""

import argparse
import dataclasses
import itertools
import json
import os
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from .comparison import Plan, Result, compare
from .contenders import PAUSED, UNTRACED, Contender, allocation_instrumenter, further_agent
from .environment import ROOT, BenchError, find_java, set_up
from .imports import compare_imports
from .late_start import print_start_pauses
from .programs import Program, Setting, dacapo_programs, hello_world, suite_programs
from .questions import Question, print_questions, time_questions
from .stacks import print_stack_costs
from .summary import print_comparison, print_start_up

DESCRIPTION = """\
Measures what recording and replay cost. Each round runs a program untraced and under every agent,
and ratios are taken within a round. Repeat --size, --threads or --jdk for every combination.
Traces go to TMPDIR and are deleted."""

EXAMPLES = """\
examples:
  tools/bench
  tools/bench xalan sunflow --threads 1 --threads 64 --jdk 25 --detail lifetimes
  tools/bench --suite tests/programs --verify
  tools/bench --agent 'jfr=-XX:StartFlightRecording=filename=run.jfr -Xlog:jfr+startup=off'
  tools/bench --analyses lusearch --detail uses
  tools/bench --dacapo dacapo-23.11-chopin.jar avrora pmd"""

START_UP_REPEATS = 9  # Hello World is short and noisy.


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="tools/bench",
        description=DESCRIPTION,
        epilog=EXAMPLES,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help="default: the whole suite")
    source = parser.add_mutually_exclusive_group().add_argument
    source("--suite", type=Path, default=ROOT / "tests/workloads", metavar="DIR", help="workloads")
    source("--dacapo", type=Path, metavar="JAR", help="run DaCapo, with its validation on")
    add("--size", action="append", choices=["small", "default", "large"])
    add("--threads", action="append", type=positive, metavar="N", help="where a workload has any")
    add("--jdk", action="append", help="a version from 8 to 25, or a home; default: java on PATH")
    add(
        "--detail",
        action="append",
        choices=["lifetimes", "calls", "uses"],
        help="default: lifetimes and calls",
    )
    add(
        "--agent",
        action="append",
        type=further_agent,
        default=[],
        metavar="NAME=OPTIONS",
        help="also run with these JVM options",
    )
    add(
        "--analyses",
        action="store_true",
        help="instead, time each subcommand and Python call; by default on small and default-size"
        " traces of the first workload",
    )
    add("--stacks", action="store_true", help="also record without stacks, and show what they add")
    add("--paused", action="store_true", help="also run with a paused agent, and time its start")
    add("--imports", action="store_true", help="instead, time the importers against their peers")
    add("--only", action="append", default=[], metavar="NAME", help="with --analyses: this one")
    add("--repeats", type=positive, default=3, metavar="N", help="rounds; default: 3")
    add("--timeout", type=positive, default=1800, metavar="SECONDS", help="for one process")
    add("--verify", action="store_true", help="also verify every trace")
    add("--no-peer", action="store_true", help="leave out Google's allocation-instrumenter")
    add("--no-replay", action="store_true", help="only record")
    add("--no-hello", action="store_true", help="leave out Hello World")
    add("--no-set-up", action="store_true", help="install and build nothing first")
    add("--json", type=argparse.FileType("x"), metavar="FILE", help="also save every measurement")
    return parser.parse_intermixed_args()


def save(
    arguments: argparse.Namespace, setting: object, results: Sequence[Result | Question]
) -> None:
    """Writes a line of JSON for each result, at once, since a whole run is long."""
    for result in results if arguments.json else []:
        row = {"setting": str(setting), **dataclasses.asdict(result)}
        print(json.dumps(row), file=arguments.json, flush=True)


def chosen_programs(
    arguments: argparse.Namespace, default_sizes: Sequence[str]
) -> Iterator[tuple[Setting, list[Program]]]:
    list_programs = dacapo_programs if arguments.dacapo else suite_programs
    source = (arguments.dacapo or arguments.suite).resolve()
    for choice in itertools.product(
        chosen_javas(arguments), arguments.size or default_sizes, arguments.threads or [None]
    ):
        setting = Setting(*choice)
        yield setting, list(list_programs(source, arguments.workloads, setting))


def chosen_javas(arguments: argparse.Namespace) -> list[Path]:
    return [find_java(jdk) for jdk in arguments.jdk or [None]]


def chosen_recorders(arguments: argparse.Namespace) -> list[Contender]:
    return [Contender(level, level) for level in arguments.detail or ["lifetimes", "calls"]]


def compare_agents(arguments: argparse.Namespace, scratch: Path) -> bool:
    """Returns whether every run of the untraced JVM and of qtr-record worked."""
    recorders = chosen_recorders(arguments)
    bare = [each.without_stacks() for each in recorders if arguments.stacks]
    ours = [UNTRACED, *recorders, *bare, *([PAUSED] if arguments.paused else [])]
    peers = [] if arguments.no_peer else [allocation_instrumenter(scratch)]
    plan = Plan(
        contenders=[*ours, *peers, *arguments.agent],
        repeats=arguments.repeats,
        timeout=arguments.timeout,
        replay=not arguments.no_replay,
        verify=arguments.verify,
        sites=arguments.stacks,
    )
    everything = []
    for setting, programs in chosen_programs(arguments, ["default"]):
        results = [result for program in programs for result in compare(program, plan, scratch)]
        print_comparison(setting, results)
        print_stack_costs(results)
        save(arguments, setting, results)
        everything += results
    for java in [] if arguments.no_hello else chosen_javas(arguments):
        short_plan = dataclasses.replace(plan, repeats=START_UP_REPEATS, replay=False, verify=False)
        results = compare(hello_world(java, scratch), short_plan, scratch)
        print_start_up(java, results)
        save(arguments, java, results)
        everything += results
    for java in chosen_javas(arguments) if arguments.paused else []:
        print_start_pauses(java, arguments.repeats, scratch)
    return not any(result.failure for result in everything if result.contender in ours)


def time_analyses(arguments: argparse.Namespace, scratch: Path) -> bool:
    """Returns whether every question was answered that the trace has the detail for."""
    everything = []
    for setting, programs in chosen_programs(arguments, ["small", "default"]):
        chosen = programs if arguments.workloads else programs[:1]
        for program, recorder in itertools.product(chosen, chosen_recorders(arguments)):
            questions = time_questions(
                program, recorder, arguments.only, arguments.repeats, arguments.timeout, scratch
            )
            title = f"{program.name}, {recorder.name}, {setting}"
            print_questions(title, questions)
            save(arguments, title, questions)
            everything += questions
    return all(not question.failure or "--detail" in question.failure for question in everything)


def main() -> int:
    arguments = parse_arguments()
    try:
        if not arguments.no_set_up:
            set_up("need_programs")
            if arguments.analyses:
                set_up("need_python_package")
            if not arguments.dacapo and not arguments.imports:
                set_up("need_suite", arguments.suite)
        print(f"{len(os.sched_getaffinity(0))} cores, load average {os.getloadavg()[0]:.1f}")
        with tempfile.TemporaryDirectory(prefix="qtr-bench-") as scratch:
            if arguments.imports:
                compare_imports(Path(scratch), arguments.repeats)
                return 0
            mode = time_analyses if arguments.analyses else compare_agents
            return 0 if mode(arguments, Path(scratch)) else 1
    except BenchError as error:
        print(f"bench: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
