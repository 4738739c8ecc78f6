#include "replay/analysis/common/grouping.h"

#include <utility>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/names.h"
#include "replay/query/name_parts.h"
#include "replay/table/columns.h"

namespace qtrtrace {

Grouping::Grouping(const Definitions& definitions, std::string_view by) {
  if (by != "all") columns_.emplace_back(by);
  if (by == "site") columns_.emplace_back("type");

  const Names names(definitions);
  absl::flat_hash_map<std::vector<std::string>, uint32_t> numbers;
  for (uint32_t site = 0; site < definitions.sites.size(); ++site) {
    const std::string& type = definitions.types[definitions.sites[site].type].name;
    std::vector<std::string> key;
    for (const std::string& column : columns_) {
      key.push_back(column == "site"   ? names.Site(site)
                    : column == "type" ? type
                                       : PackageOf(type));
    }
    const auto [entry, is_new] = numbers.try_emplace(key, size());
    if (is_new) names_.push_back(std::move(key));
    groups_.push_back(entry->second);
  }
}

TableSchema Grouping::Schema(std::vector<Column> others) const {
  TableSchema schema;
  for (const std::string& column : columns_) schema.columns.push_back(NameColumn(column));
  for (Column& column : others) schema.columns.push_back(std::move(column));
  return schema;
}

void Grouping::AddNames(uint32_t group, TableBuilder& table) const {
  for (size_t column = 0; column < columns_.size(); ++column) {
    table.Add(group == kNoIndex ? "(other)" : std::string_view(names_[group][column]));
  }
}

}  // namespace qtrtrace
