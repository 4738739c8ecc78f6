#include "replay/export/hprof_classes.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "replay/query/name_parts.h"

namespace qtrtrace {
namespace {

// As with compressed references, which are the default below 32 GiB of heap.
constexpr uint32_t kHeaderBytes = 12;
constexpr uint32_t kFieldBytes = 4;
constexpr uint32_t kMaxFillerInts = 1 << 14;
constexpr uint32_t kObjectClass = 0;

}  // namespace

HprofClasses::HprofClasses(const HeapGraph& graph, const HeapNames& names)
    : by_type_(names.definitions().types.size(), kNoIndex), is_class_(graph.objects.size()) {
  const std::vector<Type>& types = names.definitions().types;
  std::vector<uint32_t> used_types;
  std::vector<uint32_t> class_object_of_type(types.size(), kNoIndex);
  std::vector<bool> used(types.size());
  for (uint32_t node = 0; node < graph.objects.size(); ++node) {
    if (const std::string_view name = names.ClassOf(node); !name.empty()) {
      class_objects_.emplace(name, node);
    }
    const uint32_t type = graph.objects[node].type;
    if (used[type]) continue;
    used[type] = true;
    used_types.push_back(type);
    const auto edges = graph.Referents(node);
    if (!edges.empty() && edges.back().slot == HeapGraph::kClassSlot) {
      class_object_of_type[type] = edges.back().target;
    }
  }

  Add({.name = "java.lang.Object"}, 0);
  // Superclasses go first, so that one with instances of its own gets its true size.
  std::ranges::stable_sort(used_types, {}, [&](uint32_t type) {
    return std::pair(types[type].fields.size(), types[type].base_size);
  });
  for (const uint32_t type : used_types) {
    by_type_[type] = AddType(types[type], class_object_of_type[type]);
  }

  // Only a class can show slots beyond those of its type.
  for (uint32_t node = 0; node < graph.objects.size(); ++node) {
    const Type& type = names.TypeOf(node);
    if (is_class_[node] || type.kind != TypeKind::kInstance) continue;
    const auto is_added = [&](const HeapGraph::Edge& edge) {
      return edge.slot >= type.fields.size() && edge.slot != HeapGraph::kClassSlot;
    };
    const std::string name(names.ClassOf(node));
    if (name.empty() && std::ranges::none_of(graph.Referents(node), is_added)) continue;
    Add({.name = name.empty() ? absl::StrCat("<class ", graph.objects[node].id, ">") : name,
         .super = kObjectClass,
         .class_object = node},
        0);
  }

  // Readers refuse a dump without these.
  for (const char* name :
       {"java.lang.Class", "java.lang.ClassLoader", "java.lang.ref.FinalReference",
        "java.lang.ref.PhantomReference", "java.lang.ref.SoftReference",
        "java.lang.ref.WeakReference", "boolean[]", "byte[]", "char[]", "short[]", "int[]",
        "long[]", "float[]", "double[]"}) {
    Named(name);
  }
}

uint32_t HprofClasses::Named(const std::string& name) {
  const auto found = by_name_.find(name);
  return found != by_name_.end() ? found->second : Add({.name = name, .super = kObjectClass}, 0);
}

uint32_t HprofClasses::AddType(const Type& type, uint32_t class_object) {
  if (type.name == classes_[kObjectClass].name && type.fields.empty()) return kObjectClass;
  HprofClass current = {.super = kObjectClass};
  for (uint32_t slot = 0; slot <= type.fields.size(); ++slot) {
    const bool is_end = slot == type.fields.size();
    const auto [declarer, field] = SplitAtLastDot(is_end ? std::string_view() : type.fields[slot]);
    const std::string name = declarer.empty() ? type.name : std::string(declarer);
    if (!current.reference_fields.empty() && name != current.name) {
      current = {.super = Add(std::move(current), 0), .first_slot = slot};
    }
    current.name = name;
    if (!is_end) current.reference_fields.emplace_back(field);
  }
  current.class_object = class_object;
  return Add(std::move(current), type.kind == TypeKind::kInstance ? type.base_size : 0);
}

uint32_t HprofClasses::Add(HprofClass added, uint32_t instance_size) {
  if (const auto named = class_objects_.find(added.name);
      added.class_object == kNoIndex && named != class_objects_.end()) {
    added.class_object = named->second;
  }
  const auto [entry, is_new] = by_shape_.try_emplace(
      {added.name, added.class_object, added.super, added.reference_fields.size()},
      classes_.size());
  if (!is_new) return entry->second;

  if (added.class_object != kNoIndex && is_class_[added.class_object])
    added.class_object = kNoIndex;
  if (added.class_object != kNoIndex) is_class_[added.class_object] = true;
  added.heap_bytes = (added.super == kNoIndex ? kHeaderBytes : classes_[added.super].heap_bytes) +
                     kFieldBytes * added.reference_fields.size();
  // The last four bytes may be padding, which a subclass could use. Readers round up again.
  if (instance_size > added.heap_bytes + kFieldBytes) {
    added.filler_ints =
        std::min((instance_size - added.heap_bytes - 1) / kFieldBytes, kMaxFillerInts);
    added.heap_bytes += kFieldBytes * added.filler_ints;
  }
  added.instance_size = instance_size != 0 ? (instance_size + 7) / 8 * 8 : added.heap_bytes;
  by_name_.emplace(added.name, classes_.size());
  classes_.push_back(std::move(added));
  return entry->second;
}

}  // namespace qtrtrace
