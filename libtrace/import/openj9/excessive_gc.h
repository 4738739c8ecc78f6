#pragma once

#include <string_view>

#include "libtrace/import/common/log_builder.h"

namespace qtrtrace::import {

// Makes one collection out of the -Xtgc:excessivegc lines that share a gcid.
class ExcessiveGcReader {
 public:
  explicit ExcessiveGcReader(LogBuilder& log) : log_(log) {}

  // Ignores other output. False if the line has the trace's marker, but none of its forms.
  bool Read(std::string_view line);

 private:
  bool ReadRecord(std::string_view record);

  LogBuilder& log_;
};

}  // namespace qtrtrace::import
