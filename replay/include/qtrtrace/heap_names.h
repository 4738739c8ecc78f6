#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "qtrtrace/api.h"
#include "qtrtrace/heap_graph.h"
#include "qtrtrace/names.h"
#include "qtrtrace/root_paths.h"

namespace qtrtrace {

// Spells the nodes, edges and paths of a heap graph. Both arguments must outlive it.
class QTR_API HeapNames {
 public:
  HeapNames(const HeapGraph& graph, const Definitions& definitions)
      : graph_(graph), definitions_(definitions), names_(definitions) {}

  const Definitions& definitions() const { return definitions_; }
  const Names& names() const { return names_; }
  const Type& TypeOf(uint32_t node) const { return definitions_.types[graph_.objects[node].type]; }
  std::string Site(uint32_t node) const { return names_.Site(graph_.objects[node].site); }

  // The class that a class object stands for; empty for other objects.
  std::string_view ClassOf(uint32_t node) const {
    return names_.ClassOf(graph_.objects[node].type, graph_.objects[node].id);
  }
  // The type's name, or `class demo.Cache` for a class object.
  std::string Describe(uint32_t node) const;

  std::string Slot(uint32_t holder, uint32_t slot) const;
  bool IsStatic(uint32_t holder, uint32_t slot) const;
  // As Slot, with `static ` before a static field; `thread root` and the like for a root.
  std::string Reference(Referrer edge) const;

  // A path in one short line: `static demo.Cache.entries > HashMap.table[] > HashMap$Node.value`.
  // It starts at the last static field, and names a field once however often the path takes it.
  // Only a static field among the first `lead` edges can be the start.
  std::string Summarize(const RootPath& path, size_t lead = SIZE_MAX) const;

 private:
  const HeapGraph& graph_;
  const Definitions& definitions_;
  Names names_;
};

}  // namespace qtrtrace
