"""The live heap at one moment, as a graph to walk."""

import functools
from collections.abc import Iterable
from typing import NamedTuple, cast

from . import _native
from ._source import Source
from ._stream import JobStream
from ._support.aliases import Globs, as_list
from .table import Table


class Reference(NamedTuple):
    """A field, array index or kind of root, and the object at the other end."""

    name: str
    object: "HeapObject"


class HeapObject:
    """An object in a `Heap`. `birth` is an event position, and `length` is 0 unless an array's."""

    def __init__(self, graph: _native.Graph, node: int) -> None:
        self._graph = graph
        self._node = node
        (
            self.id,
            self.type,
            self.site,
            self.size,
            self.length,
            self.birth,
            self.retained_bytes,
            self.retained_objects,
            self.line,
        ) = graph.describe(node)

    def referents(self) -> list[Reference]:
        """What this object points at strongly."""
        return _references(self._graph, self._graph.referents(self._node))

    def referrers(self) -> list[Reference]:
        """What points at this object strongly, oldest first."""
        return _references(self._graph, self._graph.referrers(self._node))

    def path(self) -> list[Reference]:
        """A shortest path to this object. Its first step is a root."""
        return _references(self._graph, self._graph.path(self._node))

    def dominator(self) -> "HeapObject | None":
        """The nearest object that every path from a root to this one passes through."""
        node = self._graph.dominator(self._node)
        return None if node is None else HeapObject(self._graph, node)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HeapObject) and (other._graph, other.id) == (self._graph, self.id)

    def __hash__(self) -> int:
        return hash(self.id)

    def __repr__(self) -> str:
        return f"HeapObject(id={self.id}, type={self.type!r}, retained_bytes={self.retained_bytes})"


def _references(graph: _native.Graph, links: Iterable[tuple[str, int]]) -> list[Reference]:
    return [Reference(name, HeapObject(graph, node)) for name, node in links]


class Heap(Table):
    """The table of `qtr-replay heap`, and the graph behind it. Each is computed on first use.

    Filters and the window apply to the table. The graph always has every live object.
    """

    def __init__(self, source: Source, arguments: dict[str, object]) -> None:
        self._source = source
        scope = (arguments[name] for name in ("since", "until", "span"))
        self._window = [None if value is None else str(value) for value in scope]
        self._at = str(arguments["at"])
        # The peak takes a replay to find, which is cheaper as a part of the question itself.
        if self._at != "peak":
            self._at = str(self.position)
        super().__init__(functools.partial(source.run, "heap", arguments | {"at": self._at}))
        self._app = as_list(cast("Globs | None", arguments["app"]))

    @functools.cached_property
    def position(self) -> int:
        """The event after which this is the heap."""
        return self._source.position(
            lambda reader: _native.locate_heap(reader, self._at, self._window)
        )

    @functools.cached_property
    def _graph(self) -> _native.Graph:
        slot = _native.GraphSlot()
        load = functools.partial(slot.load, moment=self._at, window=self._window, app=self._app)
        Table(lambda: self._source.stream(load)).begin()
        return slot.graph

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in super().__getstate__().items() if name != "_graph"}

    def _stream_nodes(self) -> JobStream:
        return JobStream(self._graph.nodes(), progress=False)

    def _stream_edges(self) -> JobStream:
        return JobStream(self._graph.edges(), progress=False)

    def nodes(self) -> Table:
        """Every live object, with its dominator and what it retains."""
        return Table(self._stream_nodes).begin()

    def edges(self) -> Table:
        """Every strong reference, by object id. The slot is null for an object's class."""
        return Table(self._stream_edges).begin()

    def roots(self) -> list[Reference]:
        """The objects that a root holds directly, each with its kind of root."""
        return _references(self._graph, self._graph.roots())

    def find(self, type: Globs | None = None, site: Globs | None = None) -> list[HeapObject]:
        """The live objects whose type and site match the globs, oldest first."""
        nodes = self._graph.find(as_list(type), as_list(site))
        return [HeapObject(self._graph, node) for node in nodes]

    def object(self, id: int) -> HeapObject:
        """The object with this id. Raises KeyError if it is not alive at this moment."""
        if (node := self._graph.node_of(id)) is None:
            raise KeyError(f"object {id} is not alive at {self._at}")
        return HeapObject(self._graph, node)
