// The options that several commands share.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "qtrtrace/command.h"

namespace qtrtrace {

// How many rows of a ranked table to write.
struct RowLimit {
  static Option option();
  static RowLimit Of(const CommandContext& context);

  // Drops the rest, with a note if the user did not ask for that.
  void Apply(std::vector<uint32_t>& all, TableSink& sink) const;

  size_t rows = SIZE_MAX;
  bool is_default = false;
};

// How many groups a command with several rows a group gives.
Option GroupLimitOption();
size_t GroupLimit(const CommandContext& context);

// The --by option of a command; the first choice is the default.
Option ByOption(std::string help, std::vector<std::string> choices);
// The --at option, for Locate.
Option AtOption(const std::string& help, OptionValue default_value);

}  // namespace qtrtrace
