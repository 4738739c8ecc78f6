#include "replay/analysis/common/grouping.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "replay/query/name_parts.h"
#include "replay/table/columns.h"

namespace qtrtrace {

Grouping::Grouping(const CommandContext& context, std::string_view by, bool merges_lines)
    : definitions_(context.definitions()),
      by_line_(by == "line"),
      splits_(by == "site" && !merges_lines && definitions_.run->has_stacks) {
  if (by == "site") {
    columns_ = {"line", "site", "type"};
  } else if (by != "all") {
    columns_.emplace_back(by);
  }
  if (by == "site" || by_line_) lines_ = &context.lines();
  if (by_line_) {
    groups_.resize(lines_->size());
    for (uint32_t line = 0; line < size(); ++line) groups_[line].line.Add(line);
    if (!lines_->knows_callers()) {
      context.sink.Note("This trace has no stacks, so `line` is the site.");
    }
    return;
  }

  absl::flat_hash_map<std::pair<uint32_t, std::string>, uint32_t> numbers;
  for (uint32_t site = 0; site < definitions_.sites.size(); ++site) {
    const std::string& type = definitions_.types[definitions_.sites[site].type].name;
    std::pair key(by == "site" ? lines_->OfSite(site) : 0, by == "all"       ? ""
                                                           : by == "package" ? PackageOf(type)
                                                                             : type);
    const auto [entry, is_new] = numbers.try_emplace(std::move(key), numbers.size());
    if (is_new && !splits_) groups_.push_back({site});
    of_site_.push_back(entry->second);
  }
}

TableSchema Grouping::Schema(std::vector<Column> others) const {
  TableSchema schema;
  for (const std::string& column : columns_) schema.columns.push_back(Vital(NameColumn(column)));
  for (Column& column : others) schema.columns.push_back(std::move(column));
  return schema;
}

void Grouping::AddNames(uint32_t group, TableBuilder& table) const {
  if (group != kNoIndex) return AddNames(group, groups_[group].line, table);
  for (size_t column = 0; column < columns_.size(); ++column) table.Add("(other)");
}

void Grouping::AddNames(uint32_t group, SharedLine line, TableBuilder& table) const {
  const uint32_t site = groups_[group].site;
  for (const std::string& column : columns_) {
    if (column == "line") {
      line.get() == kNoIndex ? table.Add(std::nullopt) : table.Add(lines_->Name(line.get()));
    } else if (column == "site") {
      table.Add(lines_->Name(lines_->OfSite(site)));
    } else {
      const std::string& type = definitions_.types[definitions_.sites[site].type].name;
      column == "type" ? table.Add(type) : table.Add(PackageOf(type));
    }
  }
}

}  // namespace qtrtrace
