#include "qtrtrace/heap_names.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/strings/str_join.h"
#include "qtrtrace/event_batch.h"
#include "replay/query/name_parts.h"

namespace qtrtrace {

std::string HeapNames::Describe(uint32_t node) const {
  const std::string_view represented = ClassOf(node);
  return represented.empty() ? TypeOf(node).name : "class " + std::string(represented);
}

std::string HeapNames::Slot(uint32_t holder, uint32_t slot) const {
  const Object& object = graph_.objects[holder];
  return names_.Slot(object.type, object.id, slot);
}

bool HeapNames::IsStatic(uint32_t holder, uint32_t slot) const {
  return slot >= TypeOf(holder).fields.size() && !ClassOf(holder).empty() &&
         !Slot(holder, slot).starts_with('(');
}

std::string HeapNames::Reference(Referrer edge) const {
  if (edge.holder == kNoIndex) {
    return std::string(NameOf(static_cast<RootKind>(edge.slot))) + " root";
  }
  return (IsStatic(edge.holder, edge.slot) ? "static " : "") + Slot(edge.holder, edge.slot);
}

std::string HeapNames::Summarize(const RootPath& path, size_t lead) const {
  std::vector<std::string> steps = {Reference({kNoIndex, static_cast<uint32_t>(path.root.kind)}) +
                                    " " + Describe(path.root.node)};
  uint32_t holder = path.root.node;
  for (size_t i = 0; i < path.edges.size(); ++i) {
    const HeapGraph::Edge& edge = path.edges[i];
    if (i < lead && IsStatic(holder, edge.slot)) {
      steps = {Reference({holder, edge.slot})};
    } else if (TypeOf(holder).kind == TypeKind::kReferenceArray &&
               edge.slot != HeapGraph::kClassSlot) {
      if (!steps.back().ends_with("[]")) steps.back() += "[]";
    } else {
      std::string step = WithoutPackage(Slot(holder, edge.slot));
      const auto is_same = [&](const std::string& earlier) {
        return earlier == step || earlier == step + "[]";
      };
      if (std::ranges::none_of(steps, is_same)) steps.push_back(std::move(step));
    }
    holder = edge.target;
  }
  return absl::StrJoin(steps, " > ");
}

}  // namespace qtrtrace
