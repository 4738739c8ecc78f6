"""What the package's functions accept."""

import os
from collections.abc import Iterable

StrPath = str | os.PathLike[str]
Paths = StrPath | Iterable[StrPath]
Texts = str | int | Iterable[str | int]
Globs = str | Iterable[str]
# An event position, or text such as "end", "peak", "50%", "1.5s", "64MiB", "tick:9" or "gc:3".
Moment = str | int


def as_list(globs: Globs | None) -> list[str]:
    return [globs] if isinstance(globs, str) else list(globs or ())
