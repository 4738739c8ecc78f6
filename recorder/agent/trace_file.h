#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <string>

#include "qtrtrace/trace_writer.h"
#include "recorder/agent/options.h"

namespace qtrtrace::agent {

// Names and creates the traces of this JVM. Thread-safe.
class TraceFiles {
 public:
  explicit TraceFiles(const Options& options) : options_(options) {}

  // The first is named as the options say, and later ones NAME-2.qtr and so on. Those replace
  // nothing.
  absl::StatusOr<std::unique_ptr<TraceWriter>> Create();
  std::string latest() const;  // Empty before the first.

 private:
  absl::StatusOr<std::unique_ptr<TraceWriter>> CreateFirst();

  const Options& options_;
  mutable std::mutex mutex_;
  std::filesystem::path first_;
  std::filesystem::path latest_;
  int count_ = 0;
};

}  // namespace qtrtrace::agent
