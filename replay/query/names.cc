#include "qtrtrace/names.h"

#include <algorithm>
#include <array>

#include "absl/strings/str_cat.h"
#include "qtrtrace/heap_graph.h"

namespace qtrtrace {
namespace {

Handle ClassObjectOf(const Statics* statics) { return statics->class_object; }

// Of the classes that have had the object's handle, the latest comes first.
std::span<const Statics* const> StaticsOf(const std::vector<const Statics*>& all, ObjectId object) {
  return std::ranges::equal_range(all, static_cast<Handle>(object), {}, ClassObjectOf);
}

}  // namespace

Names::Names(const Definitions& definitions) : definitions_(definitions) {
  for (const Statics& statics : definitions.statics) statics_.push_back(&statics);
  std::ranges::reverse(statics_);
  std::ranges::stable_sort(statics_, {}, ClassObjectOf);
}

std::string Names::Method(uint32_t method) const {
  if (method == kNoIndex) return "(unknown)";
  const qtrtrace::Method& defined = definitions_.methods[method];
  return absl::StrCat(defined.class_name, defined.class_name.empty() ? "" : ".", defined.name);
}

std::string Names::Site(uint32_t site) const {
  if (site == kNoIndex) return "(unknown)";
  const qtrtrace::Site& defined = definitions_.sites[site];
  if (defined.method != kNoIndex) {
    return defined.line != 0 ? absl::StrCat(Method(defined.method), ":", defined.line)
                             : absl::StrCat(Method(defined.method), "@", defined.bytecode_index);
  }
  if (defined.origin == Origin::kInitial) return "(initial heap)";
  return defined.origin == Origin::kDiscovered ? "(made by the VM)" : "(unknown)";
}

std::string Names::Frame(const CallSite& frame) const {
  return frame.line != 0 ? absl::StrCat(Method(frame.method), ":", frame.line)
                         : Method(frame.method);
}

std::string Names::Slot(uint32_t holder_type, ObjectId holder, uint32_t slot) const {
  if (slot == HeapGraph::kClassSlot) return "(class)";
  if (holder_type == kNoIndex) return absl::StrCat("(slot ", slot, ")");
  const Type& type = definitions_.types[holder_type];
  if (type.kind != TypeKind::kInstance) return absl::StrCat("[", slot, "]");
  if (slot < type.fields.size()) return type.fields[slot];
  for (const Statics* statics : StaticsOf(statics_, holder)) {
    if (slot >= statics->first_slot && slot - statics->first_slot < statics->fields.size()) {
      return statics->fields[slot - statics->first_slot];
    }
  }
  return type.name == "java.lang.Class" ? "(constant)" : absl::StrCat("(slot ", slot, ")");
}

std::string_view Names::ClassOf(ObjectId class_object) const {
  const auto statics = StaticsOf(statics_, class_object);
  return statics.empty() ? std::string_view() : statics.front()->class_name;
}

std::string_view Names::ClassOf(uint32_t type, ObjectId object) const {
  return definitions_.types[type].name == "java.lang.Class" ? ClassOf(object) : std::string_view();
}

std::string_view NameOf(Cause cause) {
  static constexpr std::array<std::string_view, 7> kNames = {"frame", "field",  "element", "static",
                                                             "root",  "stated", "none"};
  return kNames.at(static_cast<size_t>(cause));
}

std::string_view NameOf(Fate fate) {
  if (fate == Fate::kDied) return "died";
  return fate == Fate::kOutlived ? "outlived" : "unknown";
}

std::string_view NameOf(Detail detail) {
  if (detail == Detail::kLifetimes) return "lifetimes";
  return detail == Detail::kCalls ? "calls" : "uses";
}

}  // namespace qtrtrace
