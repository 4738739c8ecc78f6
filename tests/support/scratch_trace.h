// Traces that a test writes and reads back.
#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <iterator>
#include <memory>
#include <stdexcept>
#include <string>
#include <utility>

#include "qtrtrace/trace_builder.h"
#include "qtrtrace/trace_reader.h"

namespace qtrtrace {

// An error fails the test.
inline void Must(const absl::Status& status) {
  if (!status.ok()) throw std::runtime_error(status.ToString());
}

template <typename T>
T Must(absl::StatusOr<T> result) {
  Must(result.status());
  return *std::move(result);
}

// A path of its own, whose file is removed afterwards.
class ScratchFile {
 public:
  ScratchFile() {
    static int count = 0;
    path_ = testing::TempDir() + "/qtrtrace-test-" + std::to_string(getpid()) + "-" +
            std::to_string(count++);
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { std::filesystem::remove(path_); }

  const std::filesystem::path& path() const { return path_; }

  std::string Load() const {
    std::ifstream in(path_, std::ios::binary);
    return {std::istreambuf_iterator<char>(in), {}};
  }
  void Save(std::string_view bytes) const {
    // Truncating instead would make some file systems flush.
    std::filesystem::remove(path_);
    std::ofstream(path_, std::ios::binary) << bytes;
  }

 private:
  std::filesystem::path path_;
};

// `trace->New(site)` builds it, and `trace.Finish()` opens it.
class ScratchTrace : public ScratchFile {
 public:
  explicit ScratchTrace(RunInfo run = {}, TraceBuilder::Options options = {})
      : builder_(Must(TraceBuilder::Create(path(), std::move(run), options))) {}

  TraceBuilder& operator*() { return *builder_; }
  TraceBuilder* operator->() { return builder_.get(); }

  const TraceReader& Finish() {
    Must(builder_->Finish());
    reader_ = Must(TraceReader::Open(path()));
    return *reader_;
  }

  // As if the writer had crashed here.
  const TraceReader& Cut() {
    Must(builder_->Flush());
    reader_ = Must(TraceReader::Open(path()));
    return *reader_;
  }

 private:
  std::unique_ptr<TraceBuilder> builder_;
  std::unique_ptr<TraceReader> reader_;
};

}  // namespace qtrtrace
