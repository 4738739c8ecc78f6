#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <mutex>

#include "absl/status/statusor.h"
#include "recorder/control/probe_switch.h"
#include "recorder/log/guard.h"
#include "recorder/snapshot/snapshots.h"
#include "recorder/threads/interruptions.h"

namespace qtrtrace::agent {

// Begins and ends the traces of one JVM, one after another. Any of its threads may call it.
class Recordings {
 public:
  enum class Ending : uint8_t { kAsked, kMaxSize };

  struct Parts {
    SharedTables& tables;
    instrument::Catalog& catalog;
    DefinitionQueue& definitions;
    EventClock& clock;
    Output& output;
    Guard& guard;
    Sequencer& sequencer;
    HandleSpace& handles;
    StoreOrder& stores;
    Threads& threads;
    Upcalls& upcalls;
    Snapshots& snapshots;
    ProbeSwitch& probes;
    std::function<absl::StatusOr<std::unique_ptr<TraceWriter>>()> create_trace;
    std::function<RunInfo()> describe_run;  // But for the times.
    std::function<void(Ending)> on_complete;
  };

  explicit Recordings(Parts parts) : parts_(std::move(parts)) {}

  // Call one of these two once the JVM is initialised.
  absl::Status StartWithJvm(JNIEnv* jni);
  void BeginPaused(JNIEnv* jni);

  // These two return once they have taken effect, and do nothing if they have already.
  absl::Status Start(JNIEnv* jni);
  void Stop(JNIEnv* jni) { Stop(jni, kWhichever, Ending::kAsked); }
  // Leaves alone a later recording than the one with this number.
  void Stop(JNIEnv* jni, uint32_t number, Ending ending);
  // As the JVM ends: completes the trace, if there is one, and lets no other begin.
  void Close(JNIEnv* jni);

  bool is_closing() const { return is_closing_; }
  void AwaitIdle() { const std::lock_guard lock(mutex_); }

 private:
  static constexpr uint32_t kWhichever = UINT32_MAX;

  absl::Status Begin(JNIEnv* jni, bool is_late);
  void Complete(JNIEnv* jni, Ending ending);
  void Pause(JNIEnv* jni);

  const Parts parts_;
  std::mutex mutex_;
  std::atomic<bool> is_closing_ = false;
  uint32_t count_ = 0;
  uint64_t earlier_nanos_ = 0;  // Before the clock was last restarted.
};

}  // namespace qtrtrace::agent
