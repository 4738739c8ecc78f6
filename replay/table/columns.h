// Short ways to declare a table's columns.
#pragma once

#include <string>
#include <utility>

#include "qtrtrace/table.h"

namespace qtrtrace {

inline Column NameColumn(std::string name) { return {std::move(name), ColumnType::kName}; }
inline Column IntegerColumn(std::string name, Unit unit = Unit::kNone) {
  return {std::move(name), ColumnType::kInteger, unit};
}
inline Column CountColumn(std::string name) { return IntegerColumn(std::move(name), Unit::kCount); }
inline Column BytesColumn(std::string name) { return IntegerColumn(std::move(name), Unit::kBytes); }
inline Column PercentColumn(std::string name) {
  return {std::move(name), ColumnType::kReal, Unit::kPercent};
}

inline Column Minor(Column column) {
  column.need = Need::kMinor;
  return column;
}
inline Column Vital(Column column) {
  column.need = Need::kVital;
  return column;
}

}  // namespace qtrtrace
