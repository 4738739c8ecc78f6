#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/table_builder.h"
#include "replay/analysis/common/pair_numbering.h"

namespace qtrtrace {

// The line of some objects, or kNoIndex unless they all have the same.
class SharedLine {
 public:
  void Add(uint32_t line) { line_ = line_ == kUnset || line_ == line ? line : kNoIndex; }
  uint32_t get() const { return line_ == kUnset ? kNoIndex : line_; }

 private:
  static constexpr uint32_t kUnset = kNoIndex - 1;
  uint32_t line_ = kUnset;
};

// Sorts objects into groups by name, so that what reads the same is one row. Make it before the
// replay, which follows stacks only if lines are wanted.
class Grouping {
 public:
  // `by` is `site` (a place and a type, for each line that leads there), `line`, `type`, `package`
  // (of the type) or `all`. A trace without stacks merges a site's lines, as `merges_lines` does.
  Grouping(const CommandContext& context, std::string_view by, bool merges_lines = false);

  // It grows as Of meets further lines of a site.
  uint32_t size() const { return static_cast<uint32_t>(groups_.size()); }
  uint32_t Of(const Object& object) {
    return lines_ == nullptr ? of_site_[object.site] : OfLine(object.site, lines_->Of(object));
  }
  // The element of `rows` for the object's group, which is added if need be.
  template <typename Row>
  Row& RowOf(const Object& object, std::vector<Row>& rows) {
    const uint32_t group = Of(object);
    if (group >= rows.size()) rows.resize(size());
    return rows[group];
  }
  // Null if no column is a line.
  const Lines* lines() const { return lines_; }

  // The columns that name a group, followed by `others`.
  TableSchema Schema(std::vector<Column> others) const;
  // Fills those columns. kNoIndex stands for all groups that are not shown.
  void AddNames(uint32_t group, TableBuilder& table) const;
  // The same for some of a group's objects.
  void AddNames(uint32_t group, SharedLine line, TableBuilder& table) const;

 private:
  struct Group {
    uint32_t site = kNoIndex;  // One that stands for all.
    SharedLine line;
  };

  uint32_t OfLine(uint32_t site, uint32_t line) {
    if (by_line_) return line;
    const uint32_t group = splits_ ? pairs_.Number(of_site_[site], line) : of_site_[site];
    if (group == size()) groups_.push_back({site});
    groups_[group].line.Add(line);
    return group;
  }

  const Definitions& definitions_;
  const Lines* lines_ = nullptr;
  bool by_line_;
  bool splits_;
  std::vector<std::string> columns_;
  std::vector<uint32_t> of_site_;
  PairNumbering<uint32_t> pairs_;
  std::vector<Group> groups_;
};

}  // namespace qtrtrace
