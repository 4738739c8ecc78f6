"""Record what a Java program does to its heap, and ask when each object died.

>>> trace = qtrtrace.record(["java", "-jar", "app.jar"], "run.qtr")
>>> trace.sites().to_pandas()
"""

from pathlib import Path

from . import _native
from ._commands import import_
from .corpus import map_traces
from .errors import DamagedTraceError, Error, NotFoundError, RecordingError, TraceWarning
from .events import EVENT_KINDS, Events
from .heap import Heap, HeapObject, Reference
from .recording import RecordedTrace, record
from .table import Table
from .trace import Trace, open
from .writer import Writer

__version__: str = _native.version

JAR = Path(__file__).parent / "lib/qtrtrace.jar"
"""The Java library. The agent, `libqtr_agent.so`, is in the same folder."""

__all__ = [
    "EVENT_KINDS",
    "JAR",
    "DamagedTraceError",
    "Error",
    "Events",
    "Heap",
    "HeapObject",
    "NotFoundError",
    "RecordedTrace",
    "RecordingError",
    "Reference",
    "Table",
    "Trace",
    "TraceWarning",
    "Writer",
    "import_",
    "map_traces",
    "open",
    "record",
]
