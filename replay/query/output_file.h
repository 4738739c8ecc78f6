#pragma once

#include <ostream>
#include <string>

#include "absl/functional/function_ref.h"
#include "qtrtrace/command.h"

namespace qtrtrace {

// The options of a command that writes a file: --output and --force.
Option OutputOption(std::string help);
Option ForceOption();

// Calls `write` unless the file that those options name cannot be made. The file appears whole or
// not at all.
absl::Status WriteOutputFile(const CommandContext& context,
                             absl::FunctionRef<absl::Status(std::ostream&)> write);
// The same for a further file of the command.
absl::Status WriteOutputFile(const CommandContext& context, const std::string& path,
                             absl::FunctionRef<absl::Status(std::ostream&)> write);
// The same for a file that the command is there to replace, with no --force.
absl::Status ReplaceOutputFile(const CommandContext& context, const std::string& path,
                               absl::FunctionRef<absl::Status(std::ostream&)> write);

}  // namespace qtrtrace
