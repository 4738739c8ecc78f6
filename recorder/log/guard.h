#pragma once

#include <atomic>
#include <exception>
#include <type_traits>

#include "recorder/log/output.h"

namespace qtrtrace::agent {

// Stands between the recorded program and the recorder's own failures. Thread-safe.
class Guard {
 public:
  explicit Guard(Output& output) : output_(output) {}

  void BeginRecording() { is_recording_ = true; }
  bool is_recording() const { return is_recording_; }  // It stays true after a failure.

  // If `body` throws, the trace ends there and the program carries on.
  template <typename Body>
  auto Run(Body body) noexcept -> std::invoke_result_t<Body> {
    try {
      return body();
    } catch (const std::exception& error) {
      output_.Stop(absl::InternalError(error.what()));
      return std::invoke_result_t<Body>();
    }
  }

 private:
  Output& output_;
  std::atomic<bool> is_recording_ = false;
};

}  // namespace qtrtrace::agent
