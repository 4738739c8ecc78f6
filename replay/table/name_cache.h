#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "qtrtrace/table_builder.h"

namespace qtrtrace {

// Puts the names of small numbers, such as sites, into a column's dictionary on first use.
class NameCache {
 public:
  NameCache(TableBuilder& table, size_t column, std::function<std::string(uint32_t)> spell)
      : table_(table), column_(column), spell_(std::move(spell)) {}

  NameCode operator()(uint32_t number) {
    if (number >= codes_.size()) codes_.resize(size_t{number} + 1, {-1});
    if (codes_[number].code < 0) codes_[number] = table_.Intern(column_, spell_(number));
    return codes_[number];
  }

 private:
  TableBuilder& table_;
  size_t column_;
  std::function<std::string(uint32_t)> spell_;
  std::vector<NameCode> codes_;
};

}  // namespace qtrtrace
