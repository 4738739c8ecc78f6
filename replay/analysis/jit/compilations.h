#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "qtrtrace/telemetry.h"

namespace qtrtrace::telemetry {

// All that the logs of a process say about one compilation. It points into them.
struct Compilation {
  struct Event {
    const Log* log = nullptr;
    const CodeEvent* event = nullptr;
  };

  // The first of its kind; null if there is none.
  const CodeEvent* Find(CodeEventKind kind) const;
  // `c1`, `c2`, `jvmci` or `native`; empty if the log does not say.
  std::string_view Compiler() const;
  Count Level() const;

  CompileId id;
  // Empty if only a trap or an invalidation names the compilation.
  std::string method;
  std::string descriptor;
  const Log* task_log = nullptr;
  const CompileTask* task = nullptr;  // Null for wrappers, and for work that never started.
  std::vector<Event> events;          // In order of time.
};

// By process and then by id.
std::vector<Compilation> JoinCompilations(std::span<const Log> logs);

}  // namespace qtrtrace::telemetry
