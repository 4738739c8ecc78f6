// Sums allocations by call stack. It reads only births, so it takes no replay.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/command.h"
#include "qtrtrace/profile.h"
#include "replay/analysis/calls/light_paths.h"

namespace qtrtrace {

struct ProfileOptions {
  bool tells_lines_apart = false;  // If the trace has stacks.
  bool prefers_calls = false;      // To stacks, if the trace has both.
  // The positions of the births of the objects that count as live, ascending.
  std::span<const uint64_t> live_births;
};

// Of the objects that the context's filter lets through. Its memory is bounded, as it has `light`
// merge paths whenever there are too many.
absl::StatusOr<AllocationProfile> MakeProfile(const CommandContext& context,
                                              const ProfileOptions& options, LightPaths& light);

// For each method, the first that has its name. The contexts of stacks have only these.
std::vector<uint32_t> FirstNamesakes(const Definitions& definitions);

}  // namespace qtrtrace
