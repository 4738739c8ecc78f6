// Runs a command so that whoever started this process cannot tell the two apart.
#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "tools/record/recording.h"

namespace qtrtrace {

Environment CurrentEnvironment();

// Starts a command, found on PATH. Signals to this process are held from here on, for AwaitChild
// to pass on; if this process is killed, so is the child. NotFound if there is no such command.
absl::StatusOr<pid_t> StartChild(const std::vector<std::string>& command,
                                 const Environment& environment);

// Passes signals on until the child ends. Returns its status as waitpid gives it.
int AwaitChild(pid_t child);

// Ends this process by the signal that ended the child.
[[noreturn]] void DieBySignal(int signal);

}  // namespace qtrtrace
