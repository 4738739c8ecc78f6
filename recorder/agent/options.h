#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/definitions.h"
#include "recorder/probes/shared_memory.h"

namespace qtrtrace::agent {

// What follows `-agentpath:libqtr_agent.so=`. docs/recording.md lists them.
struct Options {
  static absl::StatusOr<Options> Parse(std::string_view text);

  bool operator==(const Options&) const = default;

  bool begins_paused() const { return is_paused || start_seconds > 0 || !starting_points.empty(); }

  std::string file = "run.qtr";
  std::string status_file;
  std::string force_token;  // The one JVM that removes this file acts as with `force`.
  bool force = false;
  bool siblings = false;
  Detail detail = Detail::kLifetimes;
  bool has_stacks = true;
  std::vector<std::string> spans;  // Globs of methods, as are the starting points.
  bool is_paused = false;
  std::vector<std::string> starting_points;
  double start_seconds = 0;
  double duration_seconds = 0;
  double snapshot_seconds = 0;  // 0 means only at exit.
  uint64_t max_size = UINT64_MAX;
  uint64_t buffer_budget = uint64_t{256} << 20;
  uint32_t handles = kHandleLimit - kFirstProbeHandle;
};

}  // namespace qtrtrace::agent
