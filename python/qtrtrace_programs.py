"""The wheel's console scripts. They stand outside the package to start without importing it."""

import os
import signal
import sys
from typing import NoReturn


def _become(program: str) -> NoReturn:
    # Python ignores these, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    path = os.path.join(os.path.dirname(__file__), "qtrtrace", "bin", program)
    os.execv(path, [program, *sys.argv[1:]])


def record() -> NoReturn:
    _become("qtr-record")


def replay() -> NoReturn:
    _become("qtr-replay")
