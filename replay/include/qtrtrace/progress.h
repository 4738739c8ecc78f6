#pragma once

#include <functional>
#include <string_view>

#include "absl/status/status.h"

namespace qtrtrace {

// Called many times a second on the thread that began the work, with the share of a stage that is
// done. Returning false cancels the work. It may be empty.
using Progress = std::function<bool(std::string_view stage, double fraction)>;

inline absl::Status ReportProgress(const Progress& progress, std::string_view stage,
                                   double fraction) {
  return !progress || progress(stage, fraction) ? absl::OkStatus()
                                                : absl::CancelledError("cancelled");
}

}  // namespace qtrtrace
