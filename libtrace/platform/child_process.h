// Runs a command so that whoever started this process cannot tell the two apart.
#pragma once

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "libtrace/platform/process.h"

namespace qtrtrace {

// How a process ended.
struct Exit {
  int status = 0;
  int signal = 0;  // The one that ended it, if any.
};

// Starts a command, found on PATH. Signals to this process are held from here on, for AwaitChild
// to pass on; if this process is killed, so is the child. NotFound if there is no such command.
absl::StatusOr<ProcessId> StartChild(const std::vector<std::string>& command,
                                     const Environment& environment);

// Passes signals on until the child ends.
Exit AwaitChild(ProcessId child);

// Ends this process by the signal that ended the child.
[[noreturn]] void DieBySignal(int signal);

// Whether a command exits with 0, given no environment and nowhere to print.
bool SucceedsQuietly(const std::vector<std::string>& command);

}  // namespace qtrtrace
