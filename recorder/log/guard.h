#pragma once

#include <atomic>
#include <exception>
#include <mutex>
#include <type_traits>

#include "recorder/log/output.h"

namespace qtrtrace::agent {

// Stands between the recorded program and the recorder's own failures. Thread-safe.
class Guard {
 public:
  explicit Guard(Output& output) : output_(output) {}

  enum class Phase : uint8_t { kStarting, kPaused, kRecording };

  void Enter(Phase phase) { phase_ = phase; }
  bool is_ready() const { return phase_ != Phase::kStarting; }
  bool is_recording() const { return phase_ == Phase::kRecording; }

  // The first, if any. What the agent knows may be wrong after it, so no other trace can begin.
  absl::Status failure() const {
    const std::lock_guard lock(mutex_);
    return failure_;
  }

  // If `body` throws, the trace ends there and the program carries on.
  template <typename Body>
  auto Run(Body body) noexcept -> std::invoke_result_t<Body> {
    try {
      return body();
    } catch (const std::exception& error) {
      Fail(absl::InternalError(error.what()));
      return std::invoke_result_t<Body>();
    }
  }

 private:
  void Fail(const absl::Status& reason) {
    output_.Stop(reason);
    const std::lock_guard lock(mutex_);
    failure_.Update(reason);
  }

  Output& output_;
  std::atomic<Phase> phase_ = Phase::kStarting;
  mutable std::mutex mutex_;
  absl::Status failure_;
};

}  // namespace qtrtrace::agent
