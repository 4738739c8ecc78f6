#pragma once

#include <cstdint>
#include <mutex>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "recorder/hotspot/vm_settings.h"
#include "recorder/instrument/effects/class_index.h"
#include "recorder/jvm/jvm.h"
#include "recorder/snapshot/roots.h"

namespace qtrtrace::agent {

// Puts the JVM's own view of its heap into the trace. Thread-safe.
class Snapshots {
 public:
  enum class Kind : uint8_t {
    kRoots,  // Makes the deaths before it certain, even if the trace is cut afterwards.
    kFull,
    kFinal,  // A full one that ends the trace.
  };

  struct Parts {
    jvmtiEnv* jvmti;
    const VmSettings& vm;
    instrument::Catalog& catalog;
    instrument::ClassIndex& index;
    SuspensionGate& gate;
    EventClock& clock;
    Sequencer& sequencer;
    Heap& heap;
    StoreOrder& stores;
    Threads& threads;
    RootFinder& roots;
  };

  explicit Snapshots(const Parts& parts) : parts_(parts) {}

  // Begins a trace with everything that is in the heap. `at_safepoint` may not use JNI. From then
  // on other threads wait at their first event, and `begin` opens the trace.
  void AnnounceInitialHeap(JNIEnv* jni, bool is_late, absl::FunctionRef<void()> at_safepoint,
                           absl::FunctionRef<void(Heap::Session&)> begin);
  void Take(JNIEnv* jni, Kind kind);
  // These run `body` while no snapshot is taken and the calling thread cannot be suspended.
  void Exclude(JNIEnv* jni, absl::FunctionRef<void()> body);
  void WhileHalted(JNIEnv* jni, absl::FunctionRef<void()> body);

 private:
  void ReportIfMissed(jclass type, const ClassInfo& info) const;
  bool AwaitNone(absl::FunctionRef<bool(const ThreadLog&)> is_awaited);

  const Parts parts_;
  std::mutex mutex_;
  absl::flat_hash_set<Hash> initial_roots_;
  uint32_t count_ = 0;
  bool has_skipped_ = false;
  bool has_ended_ = false;
};

}  // namespace qtrtrace::agent
