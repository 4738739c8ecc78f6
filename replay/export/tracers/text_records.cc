#include "replay/export/tracers/text_records.h"

#include <algorithm>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"

namespace qtrtrace {

std::string AsToken(std::string name) {
  std::ranges::replace_if(
      name, [](char c) { return c == ' ' || c == ',' || c == '#' || absl::ascii_iscntrl(c); }, '_');
  return name.empty() ? "_" : name;
}

uint32_t NameNumbering::Number(const std::string& name) {
  const auto [entry, is_new] = numbers_.try_emplace(name, names_.size() + 1);
  if (is_new) names_.push_back(name);
  return entry->second;
}

RecordObserver::RecordObserver(const Definitions& definitions)
    : definitions_(definitions), names_(definitions) {
  for (size_t thread = 0; thread < definitions.threads.size(); ++thread) {
    thread_ids_.push_back((uint64_t{1} << 31) + thread);
  }
  for (const Type& type : definitions.types) {
    std::vector<uint32_t>& numbers = fields_of_type_.emplace_back();
    for (const std::string& field : type.fields) numbers.push_back(fields_.Number(field));
  }
}

uint32_t RecordObserver::FieldOf(const Object& holder, uint32_t slot) {
  const std::vector<uint32_t>& declared = fields_of_type_[holder.type];
  if (slot < declared.size()) return declared[slot];
  const auto [entry, is_new] = added_fields_.try_emplace({holder.id, slot});
  if (!is_new) return entry->second;
  std::string name = names_.Slot(holder.type, holder.id, slot);
  const bool is_static = !name.starts_with('(');
  if (!is_static) {
    name = absl::StrCat(definitions_.types[holder.type].name, ".slot$", slot);
  } else if (IsStaticField(fields_.Number(name))) {
    absl::StrAppend(&name, "$", holder.id);  // Another loader's class of the same name.
  }
  entry->second = fields_.Number(name);
  is_static_.resize(fields_.names().size() + 1);
  is_static_[entry->second] = is_static;
  return entry->second;
}

}  // namespace qtrtrace
