#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "qtrtrace/table.h"
#include "qtrtrace/table_writers.h"

namespace qtrtrace {

// Aligns a text table and makes it fit. The first rows decide which columns are shown.
class TextLayout {
 public:
  using Cells = std::vector<std::vector<std::string>>;  // By column, then row.

  TextLayout(const std::vector<Column>& columns, TextWidth limit, const Cells& first_rows);

  // The first call writes the headings too.
  void Append(Cells cells, std::string& out);
  // What was left out so far, as a sentence; empty if nothing.
  std::string Note() const;

 private:
  struct Place {
    Column column;
    size_t width = 0;  // Of the widest cell.
    bool is_shown = true;
    bool loses_packages = false;

    bool is_text() const {
      return column.type == ColumnType::kName || column.type == ColumnType::kText;
    }
  };

  size_t WidthOf(const Place& place, size_t cap) const;
  bool Fits(size_t cap) const;
  void DropRepeats(const Cells& cells);
  void DropPackages(size_t column, const Cells& cells);
  void DropColumns(Need need, size_t cap);

  std::vector<Place> places_;
  TextWidth limit_;
  size_t cap_;  // On the width of a text.
  bool has_headings_ = false;
  bool has_shortened_ = false;
};

}  // namespace qtrtrace
