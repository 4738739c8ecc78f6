"""Times every subcommand and every Python call on a trace."""

import statistics
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .contenders import TRACE, Contender
from .environment import BUILD, CACHE, REPLAY, BenchError, output_of
from .measure import Cost, Run, measure, median_cost
from .programs import Program
from .tables import MIB, Row, cost_cells, print_table

PYTHON = ["env", f"PYTHONPATH={BUILD}/python", str(CACHE / "venv/bin/python"), "-c"]

LIST_COMMANDS = """
from qtrtrace import _native
for command in _native.commands():
    formats = [name for option in command.options if option.name == "to" for name in option.choices]
    print(command.name, *formats)
"""

# Imports are left out of the time. Opening the trace is not, since qtr-replay does that too.
TIME_CALL = """
import sys, time, pandas, pyarrow.parquet, qtrtrace
def drain(table):
    for batch in table.batches():
        pass
start = time.perf_counter()
path = sys.argv[1]
trace = qtrtrace.open(path) if "trace." in sys.argv[2].replace("qtrtrace.", "") else None
result = eval(sys.argv[2])
print(time.perf_counter() - start)
"""

# Dumping a whole trace measures only the text's length.
DUMPED_EVENTS = 1_000_000


@dataclass
class Question:
    name: str
    words: list[str]  # For qtr-replay; none if only Python asks it.
    expression: str
    native: list[Cost] = field(default_factory=list)
    python: list[Cost] = field(default_factory=list)
    failure: str = ""


def subcommand(name: str, trace: str, *operands: str | int, **options: str | int) -> Question:
    words = [name, trace, *map(str, operands), "--format", "csv"]
    words += [f"--{option}={value}" for option, value in options.items()]
    call = f"drain(trace.{name}(*{operands!r}, **{options!r}))"
    if name == "import":
        call = f"qtrtrace.import_([path], **{options!r})"
    return Question(f"{name} {options.get('to', '')}".strip(), words, call)


def list_questions(trace: str) -> Iterator[Question]:
    for name, *formats in map(str.split, output_of(*PYTHON, LIST_COMMANDS).splitlines()):
        if formats:
            yield from (subcommand(name, trace, to=to, output="out") for to in formats)
        elif name in ("report", "import"):
            yield subcommand(name, trace, output="out")
        elif name == "why":
            largest = output_of(REPLAY, "heap", trace, "--at=end", "--top=1", "--format=csv")
            yield subcommand(name, trace, int(largest.splitlines()[1].partition(",")[0]))
        elif name == "check":
            yield subcommand(name, trace, baseline="out", update=True)
        elif name == "diff":
            yield subcommand(name, trace, trace)
        elif name == "dump":
            yield subcommand(name, trace, limit=DUMPED_EVENTS)
        else:
            yield subcommand(name, trace)
    for call in ("objects().to_pandas()", "objects().to_parquet('out')", "heap().roots()"):
        yield Question(call, [], f"trace.{call}")
    yield Question("events()", [], "drain(trace.events())")


def ask(question: Question, trace: str, scratch: Path, timeout: float) -> str:
    """Adds a round to `question`. Returns what went wrong, or nothing."""

    def run(command: Sequence[str], *, keep_output: bool) -> Run:
        with tempfile.TemporaryDirectory(dir=scratch) as folder:
            return measure(command, Path(folder), timeout, keep_output=keep_output)

    if question.words:
        if (native := run([REPLAY, *question.words], keep_output=False)).status:
            return native.failure()
        question.native.append(native.cost)
    if (python := run([*PYTHON, TIME_CALL, trace, question.expression], keep_output=True)).status:
        return python.failure()
    question.python.append(
        Cost(float(python.stdout), python.cost.cpu_seconds, python.cost.peak_bytes)
    )
    return ""


def median_wall(costs: Sequence[Cost]) -> float:
    return statistics.median(cost.wall_seconds for cost in costs)


def question_row(question: Question, replay_seconds: float) -> Row:
    row = {"question": question.name}
    if question.native:
        row |= cost_cells(median_cost(question.native))
        row["/ summary"] = f"{median_wall(question.native) / replay_seconds:.2f}"
    row["Python s"] = f"{median_wall(question.python):.2f}"
    row["Python peak MiB"] = f"{median_cost(question.python).peak_bytes / MIB:.0f}"
    if question.native:
        row["Python / C++"] = f"{median_wall(question.python) / median_wall(question.native):.2f}"
    else:
        row["s beyond summary"] = f"{median_wall(question.python) - replay_seconds:.2f}"
    return row


def time_questions(
    program: Program,
    recorder: Contender,
    names: Sequence[str],
    repeats: int,
    timeout: float,
    scratch: Path,
) -> list[Question]:
    """Records the program and asks the named questions, or all, and always `summary`."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        if (recording := measure(recorder.command(program), Path(folder), timeout)).status:
            raise BenchError(f"recording {program.name} failed: {recording.failure()}")
        trace = str(Path(folder, TRACE))
        questions = [
            question
            for question in list_questions(trace)
            if not names or question.name.startswith((*names, "summary"))
        ]
        for number in range(repeats):
            print(f"{program.name}: round {number + 1} of {repeats}", file=sys.stderr)
            for question in questions:
                question.failure = question.failure or ask(question, trace, scratch, timeout)
    return questions


def print_questions(title: str, questions: Sequence[Question]) -> None:
    summary = next(question for question in questions if question.name == "summary")
    if summary.failure:
        raise BenchError(f"summary failed: {summary.failure}")
    rows = [question_row(q, median_wall(summary.native)) for q in questions if not q.failure]
    print_table(f"Questions, medians: {title}", rows, text_columns=1)
    unanswered = [{"question": q.name, "reason": q.failure} for q in questions if q.failure]
    print_table("Not answered", unanswered)
