"""Making traces of your own."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from . import _native
from ._support.aliases import StrPath


class Writer:
    """Writes a trace one definition and one event at a time.

    An object lives until the last event that names it, or for as long as a live object or a root
    holds it. Leaving the `with` block finishes the trace; after an exception it reads as cut short.

    >>> with Writer("toy.qtr") as writer:
    ...     site = writer.define_site(writer.define_type("Node", 16, fields=["Node.next"]))
    ...     head, tail = writer.new(site), writer.new(site)
    ...     writer.store(head, 0, tail)
    ...     writer.release(head)
    """

    def __init__(
        self,
        path: StrPath,
        *,
        force: bool = False,
        detail: Literal["lifetimes", "calls", "uses"] = "lifetimes",
        program: str = "",
        chunk_events: int = 2**19,
    ) -> None:
        self._open: _native.Builder | None = _native.Builder(
            Path(path), force, detail, program, chunk_events
        )
        self._last_object = 0
        self._defined = {"type": 0, "method": 0, "site": 0, "thread": 0}

    @property
    def _builder(self) -> _native.Builder:
        if self._open is None:
            raise ValueError("the writer is closed")
        return self._open

    def _count(self, kind: str, index: int) -> int:
        self._defined[kind] = index + 1
        return index

    def _require(self, kind: str, index: int | None) -> None:
        if index is not None and not 0 <= index < self._defined[kind]:
            raise ValueError(f"{kind} {index} is not defined; use what define_{kind} returned")

    @property
    def position(self) -> int:
        """The position that the next event will have."""
        return self._builder.position

    def define_type(
        self, name: str, size: int, *, fields: Sequence[str] = (), weak_slot: int | None = None
    ) -> int:
        """A class. `fields` names its reference slots, as "declaring.Class.field"."""
        return self._count(
            "type", self._builder.define_type(name, size, 0, False, list(fields), weak_slot)
        )

    def define_array_type(
        self, name: str, element_size: int, *, references: bool, header_size: int = 16
    ) -> int:
        """An array type, whose elements are references or primitives."""
        if element_size < 1:
            raise ValueError("element_size must be at least 1")
        return self._count(
            "type", self._builder.define_type(name, header_size, element_size, references, [], None)
        )

    def define_method(
        self, class_name: str, name: str, descriptor: str = "()V", source_file: str = ""
    ) -> int:
        """A method, for sites and for call events."""
        return self._count(
            "method", self._builder.define_method(class_name, name, descriptor, source_file)
        )

    def define_site(self, type: int, method: int | None = None, line: int = 0) -> int:
        """A place that allocates one type."""
        self._require("type", type)
        self._require("method", method)
        return self._count("site", self._builder.define_site(type, method, line))

    def define_thread(self, name: str) -> int:
        """A thread. If there is none, events belong to one named "main"."""
        return self._count("thread", self._builder.define_thread(name))

    def set_thread(self, thread: int) -> None:
        """Later events belong to this thread."""
        self._require("thread", thread)
        self._builder.set_thread(thread)

    def set_time(self, nanoseconds: int) -> None:
        """The wall clock before the next event, since the start of the run."""
        self._builder.set_time(nanoseconds)

    def add(
        self, kind: str, operand: int = 0, objects: Sequence[int] = (), numbers: Sequence[int] = ()
    ) -> None:
        """Any of `EVENT_KINDS`. The methods below are short for the common ones."""
        if kind in _native.operand_definitions:
            self._require(_native.operand_definitions[kind], operand)
        self._builder.add(kind, operand, objects, numbers)

    def new(self, site: int, length: int | None = None) -> int:
        """A birth, of an array if there is a length. Returns the object's id, counting from 1."""
        born = self._last_object + 1
        if length is None:
            self.add("birth", site, [born])
        else:
            self.add("sized_birth", site, [born], [length])
        self._last_object = born
        return born

    def store(self, holder: int, slot: int, value: int | None) -> None:
        """Writes a reference field."""
        self.add("field_store", slot, [holder, value or 0])

    def store_element(self, array: int, index: int, value: int | None) -> None:
        """Writes an element of a reference array."""
        self.add("element_store", 0, [array, value or 0], [index])

    def release(self, object: int) -> None:
        """A frame stops holding the object, which was therefore alive until now."""
        self.add("release", 0, [object])

    def root(self, object: int) -> None:
        """Keeps the object alive until `unroot`."""
        self.add("root", _native.vm_root, [object])

    def unroot(self, object: int) -> None:
        """Undoes one `root`."""
        self.add("unroot", _native.vm_root, [object])

    def flush(self) -> None:
        """Hands everything so far to the operating system, where readers can see it."""
        self._builder.flush()

    def close(self) -> None:
        """Marks the trace as complete."""
        builder, self._open = self._open, None
        if builder is not None:
            builder.finish()

    def __enter__(self) -> "Writer":
        return self

    def __exit__(self, kind: type[BaseException] | None, *_rest: object) -> None:
        if kind is None:
            self.close()
        self._open = None
