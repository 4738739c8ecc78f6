#pragma once

#include <cstdint>
#include <functional>
#include <future>
#include <string>
#include <string_view>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "libtrace/import/common/worker.h"
#include "qtrtrace/telemetry.h"

namespace qtrtrace::import {

// Takes the instalments of logs, one at a time but on any thread. `first` begins a new log.
using LogSink = std::function<absl::Status(const telemetry::Log& instalment, bool first)>;

// The total stays unrecorded until a part is recorded.
inline void AddTo(telemetry::Count& total, telemetry::Count part) {
  if (part) total = total.value_or(0) + *part;
}

// Gathers one log and passes it on in instalments, so that memory does not follow its length.
class LogBuilder {
 public:
  // Longer names are shortened. A class file holds none this long.
  static constexpr size_t kMaxNameBytes = 65536;

  LogBuilder(telemetry::Format format, LogSink sink);

  // Each gives the same index for the same arguments.
  telemetry::Name AddName(std::string_view text);
  uint32_t AddMethod(telemetry::MethodName method);
  uint32_t AddThread(telemetry::SampledThread thread);
  uint32_t AddFrame(telemetry::StackFrame frame);

  // Makes a stack of the frames added since `added().stack_frames` had `first_frame` of them.
  uint32_t AddStack(size_t first_frame, bool truncated);

  // What has not been passed on yet. Append to it.
  telemetry::Log& added() { return added_; }

  // Call between records. A failure is kept in status(), and later instalments are dropped.
  void FlushIfFull() {
    if (added_.samples.size() + added_.stack_frames.size() / 2 +
            (added_.code_events.size() + added_.collections.size()) * kEventWeight +
            added_.tasks.size() * kTaskWeight >=
        kInstalmentWeight) {
      Flush();
    }
  }
  // Passes on the rest, and waits for that.
  absl::Status Finish();
  const absl::Status& status() const { return status_; }

 private:
  static constexpr size_t kInstalmentWeight = 1 << 17;
  static constexpr size_t kEventWeight = 8;
  static constexpr size_t kTaskWeight = 128;

  void Flush();

  LogSink sink_;
  telemetry::Log added_;
  telemetry::Log in_transit_;
  std::future<absl::Status> transit_;
  Worker worker_;
  bool first_ = true;
  absl::Status status_;
  uint32_t stack_count_ = 0;
  absl::flat_hash_map<std::string, telemetry::Name> names_;
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, uint32_t>, uint32_t> methods_;
  absl::flat_hash_map<std::tuple<uint32_t, uint64_t, uint64_t>, uint32_t> threads_;
  absl::flat_hash_map<std::tuple<uint32_t, int32_t, uint32_t>, uint32_t> frames_;
};

}  // namespace qtrtrace::import
