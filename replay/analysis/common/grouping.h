#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "qtrtrace/definitions.h"
#include "qtrtrace/table_builder.h"

namespace qtrtrace {

// Sorts allocation sites into groups by name, so that what reads the same is one row.
class Grouping {
 public:
  // `by` is `site` (a place and a type), `type`, `package` (of the type) or `all`.
  Grouping(const Definitions& definitions, std::string_view by);

  uint32_t size() const { return static_cast<uint32_t>(names_.size()); }
  uint32_t Of(uint32_t site) const { return groups_[site]; }

  // The columns that name a group, followed by `others`.
  TableSchema Schema(std::vector<Column> others) const;
  // Fills those columns. kNoIndex stands for all groups that are not shown.
  void AddNames(uint32_t group, TableBuilder& table) const;

 private:
  std::vector<std::string> columns_;
  std::vector<uint32_t> groups_;
  std::vector<std::vector<std::string>> names_;
};

}  // namespace qtrtrace
