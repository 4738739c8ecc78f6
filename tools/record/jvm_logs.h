#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"

namespace qtrtrace {

// The JVM's own logs, taken beside a recording and then folded into its trace.
class JvmLogs {
 public:
  // Adds the options for each of `kinds`, which are `jfr` and `jit`, to a `java` command. The logs
  // will be in `folder`, which this makes.
  absl::Status Enable(const std::vector<std::string>& kinds, const std::filesystem::path& folder,
                      std::vector<std::string>& command);

  // If this fails, the trace is as it was.
  absl::Status FoldInto(const std::filesystem::path& trace) const;
  void Remove();

 private:
  std::filesystem::path folder_;
  std::vector<std::filesystem::path> files_;
};

}  // namespace qtrtrace
