"""Runs a paused JVM in the background, and tells it what to do."""

import contextlib
import subprocess
import time
from pathlib import Path

from project import BIN, run

PROGRAMS = Path(__file__).parent / "programs"


def tell(pid, *words, **options):
    return run(BIN / "qtr-record", "--pid", pid, *words, **options)


def told(pid, *words):
    """The trace that the request was about."""
    done = tell(pid, *words)
    assert (done.returncode, done.stderr) == (0, "")
    return Path(done.stdout.strip())


@contextlib.contextmanager
def launched(trace, *command, options=("--paused",)):
    """Gives the process of qtr-record once its JVM listens, or has ended."""
    words = [BIN / "qtr-record", "-o", trace, *options, "--", *command]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(list(map(str, words)), text=True, **pipes) as process:
        try:
            while process.poll() is None and "no JVM" in tell(process.pid, "mark", "probe").stderr:
                time.sleep(0.02)
            yield process
        except BaseException:
            process.terminate()
            raise


def finish(process):
    """Its standard output and error, after a run without failure."""
    stdout, stderr = process.communicate(timeout=600)
    assert process.returncode == 0, stdout + stderr
    return stdout, stderr
