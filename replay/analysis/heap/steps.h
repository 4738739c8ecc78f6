// References as a programmer thinks of them, with the insides of collections folded away.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/heap_names.h"
#include "qtrtrace/root_paths.h"

namespace qtrtrace {

struct Step {
  enum Kind : uint8_t {
    kInside,  // Stays within a collection, a string or a class: `HashMap.table`.
    kLink,    // To another object of the same type, as along a list of the program's own.
    kElement,
    kKey,
    kValue,
    kField,
    kStatic,
    kThreadLocal,
    kClass,  // From an instance to its class.
  };

  bool leaves_collection() const { return kind == kElement || kind == kKey || kind == kValue; }
  uint64_t key() const { return uint64_t{name} << 8 | kind; }

  Kind kind = kInside;
  uint32_t name = 0;  // For Steps::Field.
};

// The arguments must outlive it.
class Steps {
 public:
  Steps(const HeapGraph& heap, const HeapNames& names, const RootPaths& paths);

  Step Of(uint32_t holder, const HeapGraph::Edge& edge);
  // The last step of the node's path, which must not be a root.
  Step Into(uint32_t node) {
    const Referrer edge = paths_.last_edge(node);
    return Of(edge.holder, {node, edge.slot});
  }

  // `demo.Cache.entries`. For a thread-local, the field that holds its ThreadLocal.
  const std::string& Field(Step step) const { return fields_[step.name]; }
  // As the start of an expression: `Cache.entries`, `Cache.BUFFER.get()`.
  std::string Start(Step step) const;
  // As its continuation: `.entries`, `[]`, `{key}`, `{value}`, or nothing.
  std::string Suffix(Step step) const;

 private:
  uint32_t Intern(const std::string& field);
  std::vector<Step> StepsOf(const Type& type);
  std::string ThreadLocalOf(uint32_t entry) const;

  const HeapGraph& heap_;
  const HeapNames& names_;
  const RootPaths& paths_;
  std::vector<std::vector<Step>> by_type_;  // By slot, or one for an array. Filled on first use.
  std::vector<std::string> fields_ = {""};
  absl::flat_hash_map<std::string, uint32_t> field_numbers_;
};

}  // namespace qtrtrace
