// A heap graph, with the structures derived from it, to walk node by node.

#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "python/native/bindings.h"
#include "python/native/job.h"
#include "qtrtrace/dominators.h"
#include "qtrtrace/filter.h"
#include "qtrtrace/heap_names.h"
#include "qtrtrace/lines.h"
#include "qtrtrace/referrers.h"
#include "qtrtrace/replay.h"
#include "qtrtrace/root_paths.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "qtrtrace/window.h"

namespace qtrtrace::python {
namespace {

// A named reference and the node at its other end.
using Link = std::pair<std::string, uint32_t>;

struct WalkableHeap {
  WalkableHeap(SharedReader source, Lines own_lines, HeapGraph heap)
      : reader(std::move(source)),
        lines(std::move(own_lines)),
        graph(std::move(heap)),
        names(graph, reader->definitions()),
        referrers(graph),
        dominators(graph),
        paths(graph) {
    nodes.reserve(graph.objects.size());
    for (uint32_t node = 0; node < graph.objects.size(); ++node) {
      nodes[graph.objects[node].id] = node;
    }
  }

  std::optional<uint32_t> NodeOf(ObjectId id) const {
    const auto found = nodes.find(id);
    return found == nodes.end() ? std::nullopt : std::optional(found->second);
  }

  std::vector<uint32_t> Find(std::vector<std::string> types, std::vector<std::string> sites) const {
    const Filter filter(reader->definitions(),
                        {.types = std::move(types), .sites = std::move(sites)});
    std::vector<uint32_t> found;
    for (uint32_t node = 0; node < graph.objects.size(); ++node) {
      if (filter.Has(graph.objects[node])) found.push_back(node);
    }
    return found;
  }

  std::vector<Link> Roots() const {
    std::vector<Link> links;
    for (const HeapGraph::Root& root : graph.roots) links.push_back(RootLink(root));
    return links;
  }

  std::vector<Link> ReferentsOf(uint32_t node) const {
    std::vector<Link> links;
    for (const HeapGraph::Edge& edge : graph.Referents(node)) {
      links.emplace_back(names.Slot(node, edge.slot), edge.target);
    }
    return links;
  }

  std::vector<Link> ReferrersOf(uint32_t node) const {
    std::vector<Link> links;
    for (const Referrer& edge : referrers.Of(node)) {
      links.emplace_back(names.Slot(edge.holder, edge.slot), edge.holder);
    }
    return links;
  }

  std::vector<Link> PathTo(uint32_t node) const {
    const RootPath path = paths.To(node);
    std::vector<Link> links = {RootLink(path.root)};
    for (const HeapGraph::Edge& edge : path.edges) {
      const uint32_t holder = links.back().second;
      links.emplace_back(names.Slot(holder, edge.slot), edge.target);
    }
    return links;
  }

  std::optional<uint32_t> DominatorOf(uint32_t node) const {
    const uint32_t dominator = dominators.dominator(node);
    return dominator == kNoIndex ? std::nullopt : std::optional(dominator);
  }

  Link RootLink(HeapGraph::Root root) const {
    return {names.Reference({.slot = static_cast<uint32_t>(root.kind)}), root.node};
  }

  absl::Status WriteNodes(TableSink& sink) const {
    constexpr ColumnType kInteger = ColumnType::kInteger;
    TableBuilder table({{{"id"},
                         {"type", ColumnType::kName},
                         {"site", ColumnType::kName},
                         {"size", kInteger, Unit::kBytes},
                         {"birth"},
                         {"dominator"},
                         {"retained_bytes", kInteger, Unit::kBytes},
                         {"retained_objects", kInteger, Unit::kCount},
                         {"line", ColumnType::kName}}},
                       sink);
    std::vector<std::optional<std::pair<NameCode, NameCode>>> codes(
        reader->definitions().sites.size());
    for (uint32_t node = 0; node < graph.objects.size() && table.status().ok(); ++node) {
      const Object& object = graph.objects[node];
      auto& code = codes[object.site];
      if (!code)
        code = {table.Intern(1, names.TypeOf(node).name), table.Intern(2, names.Site(node))};
      const std::optional<uint32_t> dominator = DominatorOf(node);
      table.AddRow(object.id, code->first, code->second, object.size, object.birth.event,
                   dominator ? std::optional(graph.objects[*dominator].id) : std::nullopt,
                   dominators.retained_bytes(node), dominators.retained_objects(node),
                   lines.Name(lines.Of(object)));
    }
    return table.Finish();
  }

  absl::Status WriteEdges(TableSink& sink) const {
    TableBuilder table({{{"holder"}, {"slot"}, {"target"}}}, sink);
    for (uint32_t node = 0; node < graph.objects.size() && table.status().ok(); ++node) {
      for (const HeapGraph::Edge& edge : graph.Referents(node)) {
        table.AddRow(graph.objects[node].id,
                     edge.slot == HeapGraph::kClassSlot ? std::nullopt : std::optional(edge.slot),
                     graph.objects[edge.target].id);
      }
    }
    return table.Finish();
  }

  SharedReader reader;
  Lines lines;
  HeapGraph graph;
  HeapNames names;
  Referrers referrers;
  DominatorTree dominators;
  RootPaths paths;
  absl::flat_hash_map<ObjectId, uint32_t> nodes;
};

using SharedHeap = std::shared_ptr<WalkableHeap>;

// Where a job leaves the heap. Read it once the job has given its result.
struct HeapSlot {
  SharedHeap heap;
};

// The arguments since, until and span.
using WindowArguments = std::array<std::optional<std::string>, 3>;

absl::StatusOr<uint64_t> LocateHeap(const TraceReader& reader, const std::string& moment,
                                    const WindowArguments& scope, const Progress& progress,
                                    ReplayCache& cache) {
  QTR_ASSIGN_OR_RETURN(const Window window,
                       Window::Find(reader, {scope[0], scope[1], scope[2]}, progress, &cache));
  return window.Locate(reader, moment, progress, &cache);
}

std::unique_ptr<Job> StartLocatingHeap(SharedReader reader, std::string moment,
                                       WindowArguments scope) {
  return std::make_unique<Job>(
      [reader = std::move(reader), moment = std::move(moment), scope = std::move(scope)](
          TableSink& sink, const Progress& progress) -> absl::StatusOr<bool> {
        ReplayCache cache;
        QTR_ASSIGN_OR_RETURN(const uint64_t position,
                             LocateHeap(*reader, moment, scope, progress, cache));
        TableBuilder table({{{"position"}}}, sink);
        table.AddRow(position);
        QTR_RETURN_IF_ERROR(table.Finish());
        return true;
      });
}

std::unique_ptr<Job> StartLoading(std::shared_ptr<HeapSlot> slot, SharedReader reader,
                                  std::string moment, WindowArguments scope,
                                  std::vector<std::string> app) {
  return std::make_unique<Job>(
      [slot = std::move(slot), reader = std::move(reader), moment = std::move(moment),
       scope = std::move(scope), app = std::move(app)](
          TableSink& /*sink*/, const Progress& progress) -> absl::StatusOr<bool> {
        ReplayCache cache;
        QTR_ASSIGN_OR_RETURN(const uint64_t position,
                             LocateHeap(*reader, moment, scope, progress, cache));
        Lines lines(reader->definitions(), {.app = app});
        QTR_ASSIGN_OR_RETURN(HeapGraph graph,
                             HeapAt(*reader, position, progress, &cache, &lines.marks()));
        QTR_ASSIGN_OR_RETURN(graph.roots, LikeliestRoots(*reader, graph));
        slot->heap = std::make_shared<WalkableHeap>(reader, std::move(lines), std::move(graph));
        return true;
      });
}

template <auto kWrite>
std::unique_ptr<Job> StartHeapTable(SharedHeap heap) {
  return std::make_unique<Job>(
      [heap = std::move(heap)](TableSink& sink,
                               const Progress& /*unused*/) -> absl::StatusOr<bool> {
        QTR_RETURN_IF_ERROR(((*heap).*kWrite)(sink));
        return true;
      });
}

auto Describe(const WalkableHeap& heap, uint32_t node) {
  const Object& object = heap.graph.objects.at(node);
  return std::tuple(object.id, heap.names.TypeOf(node).name, heap.names.Site(node), object.size,
                    object.length, object.birth.event, heap.dominators.retained_bytes(node),
                    heap.dominators.retained_objects(node), heap.lines.Name(heap.lines.Of(object)));
}

}  // namespace

void BindHeap(py::module_& module) {
  module.def("locate_heap", StartLocatingHeap);
  py::class_<WalkableHeap, SharedHeap>(module, "Graph")
      .def("node_of", &WalkableHeap::NodeOf)
      .def("find", &WalkableHeap::Find)
      .def("roots", &WalkableHeap::Roots)
      .def("describe", Describe)
      .def("referents", &WalkableHeap::ReferentsOf)
      .def("referrers", &WalkableHeap::ReferrersOf)
      .def("path", &WalkableHeap::PathTo)
      .def("dominator", &WalkableHeap::DominatorOf)
      .def("nodes", StartHeapTable<&WalkableHeap::WriteNodes>)
      .def("edges", StartHeapTable<&WalkableHeap::WriteEdges>);
  py::class_<HeapSlot, std::shared_ptr<HeapSlot>>(module, "GraphSlot")
      .def(py::init())
      .def("load", StartLoading, py::arg("reader"), py::arg("moment"), py::arg("window"),
           py::arg("app"))
      .def_readonly("graph", &HeapSlot::heap);
}

}  // namespace qtrtrace::python
