#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/command.h"

namespace qtrtrace::telemetry {

// A site none of whose objects left the frame that made it: each died before that frame ended, and
// was stored only in other such objects of the frame. It may have been passed to callees.
struct LocalSite {
  uint32_t site = 0;
  uint64_t objects = 0;
  uint64_t bytes = 0;
  uint32_t shortest = UINT32_MAX;  // Array lengths.
  uint32_t longest = 0;
  std::vector<uint32_t> called_methods;  // Those that had one of the objects as their receiver.
};

// Replays a trace that has calls.
absl::StatusOr<std::vector<LocalSite>> FindLocalSites(CommandContext& context);

}  // namespace qtrtrace::telemetry
