"""Recording a command, as `qtr-record` does."""

import contextlib
import os
import subprocess
import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Literal

from . import _native
from ._support.aliases import StrPath
from .errors import RecordingError
from .trace import Trace


class RecordedTrace(Trace):
    """The trace of a command's first JVM. `process` has the exit status and captured output."""

    def __init__(self, paths: Sequence[Path], process: subprocess.CompletedProcess[str]) -> None:
        super().__init__(paths[0])
        self.process = process
        self._paths = paths

    @property
    def traces(self) -> list[Trace]:
        """The traces of all the command's JVMs, in the order in which they started."""
        return list(map(Trace, self._paths))


def _run(
    recording: _native.Recording, cwd: StrPath | None, input: str | None, capture_output: bool
) -> tuple[int, str, str]:
    output = subprocess.PIPE if capture_output else None
    with subprocess.Popen(
        recording.command,
        env=recording.environment,
        cwd=cwd,
        stdin=None if input is None else subprocess.PIPE,
        stdout=output,
        stderr=output,
        errors="replace",
    ) as process:
        try:
            stdout, stderr = process.communicate(input)
        except BaseException:
            process.terminate()  # The JVM then completes its trace.
            process.communicate()
            raise
    return process.returncode, stdout, stderr


def record(
    command: Sequence[StrPath],
    output: StrPath = "run.qtr",
    *,
    force: bool = False,
    detail: Literal["lifetimes", "calls", "uses"] = "lifetimes",
    stacks: Literal["full", "none"] = "full",
    spans: Sequence[str] = (),
    start_at: str | float | None = None,
    duration: str | float | None = None,
    paused: bool = False,
    snapshot_every: float | None = None,
    max_size: int | None = None,
    buffer_budget: int | None = None,
    logs: Sequence[Literal["jfr", "jit"]] = (),
    reach: Literal["launched", "direct", "embedded"] = "launched",
    cwd: StrPath | None = None,
    env: Mapping[str, str] | None = None,
    input: str | None = None,
    capture_output: bool = False,
    check: bool = True,
) -> RecordedTrace:
    """Runs a command to its end, records its JVMs, and opens the first one's trace.

    Args:
        command: Such as `["java", "-jar", "app.jar"]` or `["mvn", "test"]`.
        output: The trace. `%p` is the JVM's process id; without it, further JVMs write
            NAME.PID.qtr.
        force: Replace the trace if it exists.
        detail: "calls" adds method entries and exits, and "uses" every read and write.
        stacks: "none" leaves out the allocation stacks.
        spans: Globs of methods, such as "com.acme.App.quote". Each call is a span.
        start_at: Start at the first call of this method, or after this time.
        duration: Stop after this time. A time is in seconds, or text such as "200ms".
        paused: Record nothing until the program calls `Qtr.start()`.
        snapshot_every: Also save the JVM's own heap every so many seconds, for `verify`.
        max_size: Stop recording at this many bytes.
        buffer_budget: Bytes of memory for the recorder's buffers.
        logs: The JVM's own logs to turn on and fold into the trace, as `--with` does.
        reach: "direct" and "embedded" are `qtr-record`'s --no-forks and --embedded.
        cwd, env, input, capture_output: As for `subprocess.run`, with text.
        check: Raise `subprocess.CalledProcessError` if the command fails. The trace is kept.

    Raises:
        RecordingError: The command started no JVM, or recording failed.
    """
    if isinstance(command, str):
        raise TypeError("give the command as a list of words, such as ['java', '-jar', 'app.jar']")
    if reach not in _native.Reach.__members__:
        raise ValueError(f"{reach!r} is not one of: {', '.join(_native.Reach.__members__)}")
    options = _native.RecordOptions()
    options.command = list(map(os.fsencode, command))
    variables = os.environ if env is None else env
    options.environment = {os.fsencode(name): os.fsencode(variables[name]) for name in variables}
    options.library_dir = Path(__file__).absolute().with_name("lib")
    options.output = Path(output)
    options.force = force
    options.reach = _native.Reach.__members__[reach]
    options.detail = detail
    options.stacks = stacks
    options.spans = [spans] if isinstance(spans, str) else list(spans)
    options.start_at = None if start_at is None else str(start_at)
    options.duration = None if duration is None else str(duration)
    options.paused = paused
    options.snapshot_every = snapshot_every
    options.max_size = max_size
    options.buffer_budget = buffer_budget
    options.logs = list(logs)

    with contextlib.closing(_native.Recording(options)) as recording:
        process = subprocess.CompletedProcess(command, *_run(recording, cwd, input, capture_output))
        paths, failure, notes = recording.outcome()
    if check:
        process.check_returncode()
    if failure or not paths:
        raise RecordingError(os.fsdecode(failure) or notes[-1])
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return RecordedTrace(paths, process)
