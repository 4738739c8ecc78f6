// Rebuilds, from a heap graph's flat types, the classes that a heap dump needs.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "qtrtrace/heap_graph.h"
#include "qtrtrace/heap_names.h"

namespace qtrtrace {

struct HprofClass {
  std::string name;  // As in Java.
  uint32_t super = kNoIndex;
  uint32_t class_object = kNoIndex;
  uint32_t first_slot = 0;                    // Of its own reference fields.
  std::vector<std::string> reference_fields;  // Its own.
  uint32_t filler_ints = 0;                   // Stand in for its primitive fields.
  uint32_t heap_bytes = 0;                    // An instance's header and fields, inherited too.
  uint32_t instance_size = 0;                 // With padding, if it has instances.
};

class HprofClasses {
 public:
  HprofClasses(const HeapGraph& graph, const HeapNames& names);

  // Each comes after its superclass.
  const std::vector<HprofClass>& all() const { return classes_; }
  // Adds one if the heap has none of that name.
  uint32_t Named(const std::string& name);
  uint32_t OfType(uint32_t type) const { return by_type_[type]; }
  // A dump shows a class object as a class, not as an instance.
  bool IsClass(uint32_t node) const { return is_class_[node]; }

 private:
  uint32_t AddType(const Type& type, uint32_t class_object);
  uint32_t Add(HprofClass added, uint32_t instance_size);

  std::vector<HprofClass> classes_;
  std::vector<uint32_t> by_type_;
  std::vector<bool> is_class_;
  std::map<std::string, uint32_t> class_objects_;  // The first of each name.
  std::map<std::string, uint32_t> by_name_;        // Likewise.
  std::map<std::tuple<std::string, uint32_t, uint32_t, size_t>, uint32_t> by_shape_;
};

}  // namespace qtrtrace
