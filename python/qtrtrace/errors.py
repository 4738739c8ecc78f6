"""The package's own exceptions. Wrong arguments and file errors raise Python's usual ones."""

import os


class Error(Exception):
    """A question that this trace cannot answer, such as one that needs more detail."""


class DamagedTraceError(Error):
    """A file is not a trace, is of a newer version, or is damaged."""


class NotFoundError(FileNotFoundError, LookupError):
    """A file does not exist, or a trace has no such object."""


class RecordingError(Error):
    """The command ran, but recording it failed."""


class TraceWarning(UserWarning):
    """Something that qualifies a result, such as that the trace was cut short."""


_BY_STATUS: dict[str, type[Exception]] = {
    "ALREADY_EXISTS": FileExistsError,
    "DATA_LOSS": DamagedTraceError,
    "INVALID_ARGUMENT": ValueError,
    "NOT_FOUND": NotFoundError,
    "OUT_OF_RANGE": ValueError,
    "PERMISSION_DENIED": PermissionError,
    "RESOURCE_EXHAUSTED": OSError,
    "UNIMPLEMENTED": DamagedTraceError,
}


def from_status(code: str, message: bytes) -> Exception:
    """The exception for an error of the C++ library."""
    return _BY_STATUS.get(code, Error)(os.fsdecode(message))
