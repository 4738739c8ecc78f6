#include "replay/analysis/heap/steps.h"

#include <algorithm>
#include <array>
#include <string_view>

#include "replay/query/name_parts.h"

namespace qtrtrace {
namespace {

// Also the classes nested in one.
bool IsJdkCollection(std::string_view name) {
  static constexpr std::array<std::string_view, 9> kEndings = {
      "Map", "Set", "List", "Queue", "Deque", "Vector", "Hashtable", "Collections", "Arrays"};
  if (name.starts_with("java.lang.ThreadLocal$ThreadLocalMap")) return true;
  const std::string_view outer = name.substr(0, name.find('$'));
  return name.starts_with("java.util.") && std::ranges::any_of(kEndings, [&](auto ending) {
           return outer.ends_with(ending) || name.ends_with(ending);
         });
}

bool IsJdkWrapper(std::string_view name) {
  return name == "java.lang.String" || name == "java.lang.AbstractStringBuilder" ||
         name == "java.io.ByteArrayOutputStream" ||
         (name.starts_with("java.nio.") && name.ends_with("Buffer"));
}

Step::Kind KindOfField(std::string_view field, std::string_view type) {
  if (field == "java.lang.ThreadLocal$ThreadLocalMap$Entry.value") return Step::kThreadLocal;
  const auto [declaring, name] = SplitAtLastDot(field);
  if (IsJdkWrapper(declaring)) return Step::kInside;
  // Libraries derive the nodes of their lists from AtomicReference.
  if (declaring.starts_with("java.util.concurrent.atomic.") && declaring == type)
    return Step::kInside;
  if (!IsJdkCollection(declaring)) return Step::kField;
  if (name == "key" || name == "k0") return Step::kKey;
  if (name == "value" || name == "val" || name == "v0") return Step::kValue;
  const bool is_element = name == "item" || name == "element" || name == "e0" || name == "e1";
  return is_element ? Step::kElement : Step::kInside;
}

}  // namespace

Steps::Steps(const HeapGraph& heap, const HeapNames& names, const RootPaths& paths)
    : heap_(heap), names_(names), paths_(paths), by_type_(names.definitions().types.size()) {}

uint32_t Steps::Intern(const std::string& field) {
  const auto [entry, is_new] = field_numbers_.try_emplace(field, fields_.size());
  if (is_new) fields_.push_back(field);
  return entry->second;
}

std::vector<Step> Steps::StepsOf(const Type& type) {
  if (type.kind != TypeKind::kInstance) {
    const bool is_table = type.name.find('$') != std::string::npos && IsJdkCollection(type.name);
    return {{is_table ? Step::kInside : Step::kElement}};
  }
  std::vector<Step> steps;
  for (const std::string& field : type.fields) {
    const Step::Kind kind = KindOfField(field, type.name);
    steps.push_back({kind, kind == Step::kField ? Intern(field) : 0});
  }
  return steps;
}

std::string Steps::ThreadLocalOf(uint32_t entry) const {
  const auto key =
      std::ranges::equal_range(heap_.weak_edges, entry, {}, &HeapGraph::WeakEdge::holder);
  if (key.empty()) return "(a dead ThreadLocal)";
  const Referrer edge = paths_.last_edge(key.front().edge.target);
  if (edge.holder == kNoIndex || names_.TypeOf(edge.holder).kind != TypeKind::kInstance) {
    return "(a ThreadLocal in no field)";
  }
  return names_.Slot(edge.holder, edge.slot);
}

Step Steps::Of(uint32_t holder, const HeapGraph::Edge& edge) {
  if (edge.slot == HeapGraph::kClassSlot) return {Step::kClass};
  const uint32_t type = heap_.objects[holder].type;
  const Type& defined = names_.TypeOf(holder);
  std::vector<Step>& steps = by_type_[type];
  if (steps.empty()) steps = StepsOf(defined);
  if (defined.kind != TypeKind::kInstance) return steps.front();
  if (edge.slot >= steps.size()) {
    const std::string slot = names_.Slot(holder, edge.slot);
    if (names_.IsStatic(holder, edge.slot)) return {Step::kStatic, Intern(slot)};
    return heap_.objects[edge.target].type == type ? Step{Step::kLink}
                                                   : Step{Step::kField, Intern(slot)};
  }
  Step step = steps[edge.slot];
  if (step.kind == Step::kThreadLocal) step.name = Intern(ThreadLocalOf(holder));
  if (step.kind == Step::kField && heap_.objects[edge.target].type == type) step.kind = Step::kLink;
  return step;
}

std::string Steps::Start(Step step) const {
  if (step.name == 0) return Suffix(step);
  return WithoutPackage(Field(step)) + (step.kind == Step::kThreadLocal ? ".get()" : "");
}

std::string Steps::Suffix(Step step) const {
  switch (step.kind) {
    case Step::kInside:
    case Step::kLink:
      return "";
    case Step::kElement:
      return "[]";
    case Step::kKey:
      return "{key}";
    case Step::kValue:
      return "{value}";
    case Step::kClass:
      return ".getClass()";
    case Step::kThreadLocal:
      return "{" + Start(step) + "}";
    default:
      return "." + std::string(SplitAtLastDot(Field(step)).second);
  }
}

}  // namespace qtrtrace
