// What the agent keeps for each thread that runs Java code.
#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "recorder/heap/handle_space.h"
#include "recorder/heap/heap.h"
#include "recorder/heap/shadow_stack.h"
#include "recorder/log/sequencer.h"
#include "recorder/threads/native_frames.h"
#include "recorder/threads/store_order.h"

namespace qtrtrace::agent {

// The index in the trace of the thread that stands for the VM itself.
inline constexpr uint32_t kVmThread = 0;

struct AskedLoader {
  Hash hash = 0;
  const ClassInfo* type = nullptr;
};

// That of one operating-system thread, which alone may use it.
class ThreadContext {
 public:
  ThreadContext(Sequencer& sequencer, uint32_t owner_id, bool has_stacks);

  ThreadLog& log() const { return log_; }
  ProbeState& probe_state() const { return *state_; }
  NativeFrames& native_frames() { return native_frames_; }
  // The loader whose loadClass has just returned, if any.
  AskedLoader& asked_loader() { return asked_loader_; }
  // Of the last array that it has asked for, unless the code has that as a constant.
  jint ArrayLength(JNIEnv* jni) const;
  bool runs_virtual_thread() const { return log_.thread() != log_.own_thread(); }
  // Even if it has yet to inherit its frames. Null if stacks are not recorded.
  const ShadowStack* stack() const { return stack_ ? &*stack_ : nullptr; }

 private:
  friend class Threads;

  const std::shared_ptr<ProbeState> state_;  // The log keeps it until its last record is written.
  ThreadLog& log_;
  std::optional<ShadowStack> stack_;
  jweak java_thread_ = nullptr;  // Its own, also while it carries another.
  jfieldID length_field_ = nullptr;
  bool has_java_thread_ = false;
  uint32_t recording_ = 0;
  NativeFrames native_frames_;
  AskedLoader asked_loader_;
};

// Makes each thread's context, and logs its start and its end. Thread-safe.
class Threads {
 public:
  Threads(jvmtiEnv* jvmti, Sequencer& sequencer, DefinitionQueue& definitions, Heap& heap,
          HandleSpace& handles, StoreOrder& stores, bool has_stacks)
      : jvmti_(jvmti),
        sequencer_(sequencer),
        definitions_(definitions),
        heap_(heap),
        handles_(handles),
        stores_(stores),
        has_stacks_(has_stacks) {}

  // Keeps the agent's own thread out of the trace. Call it before recording begins.
  void SetAgentThread(jthread global) { agent_thread_ = global; }

  // The calling thread's. Its Java thread enters the trace if it has not yet.
  ThreadContext& Current(JNIEnv* jni);
  // For a thread that is known to have run a probe.
  static ThreadContext& Attached();
  Heap::Session OpenSession(JNIEnv* jni) { return {heap_, jni, Current(jni).log()}; }
  // Runs `store`, which makes and logs a store to a field (index 0) or an element of `holder`.
  void OrderStore(JNIEnv* jni, jobject holder, uint32_t index, absl::FunctionRef<void()> store);
  // While the clock is halted: waits until the thread has made every store that it has logged.
  void AwaitLoggedStores(JNIEnv* jni, jthread thread);
  void End(JNIEnv* jni, jthread thread);

  // A recording begins with all the threads that there are. None of their probes may be logging.
  void AnnounceAll(Heap::Session& session, const Birthplace& birthplace);
  // For a thread's first probe in a recording that began late. `current` may be a virtual thread.
  // Waits until the heap has been announced, and returns false if the recording is over.
  bool Join(JNIEnv* jni, jthread current);

  // The calling thread goes on as the virtual thread with this index in the trace, or as itself.
  void Switch(JNIEnv* jni, std::optional<uint32_t> virtual_thread);
  // Gives a virtual thread its key, which is its index in the trace if there is a trace.
  void StartVirtual(JNIEnv* jni, jthread thread);
  void EndVirtual(JNIEnv* jni, jthread thread);
  // Visits a new local reference to each that has started and not ended.
  void ForEachVirtual(JNIEnv* jni, absl::FunctionRef<void(jthread)> visit);

 private:
  // What probes keep for a virtual thread, or for its carrier, while the other runs.
  struct Parked {
    ShadowStack::Parked stack;
    std::vector<ProbeState::Pending> pending;
  };

  void StartPlatform(JNIEnv* jni, ThreadContext& context);
  uint32_t Start(Heap::Session& session, jthread thread, bool is_virtual,
                 const Birthplace& birthplace = {});
  void SwitchTo(JNIEnv* jni, uint32_t thread);

  jvmtiEnv* const jvmti_;
  Sequencer& sequencer_;
  DefinitionQueue& definitions_;
  Heap& heap_;
  HandleSpace& handles_;
  StoreOrder& stores_;
  const bool has_stacks_;
  jthread agent_thread_ = nullptr;
  std::atomic<uint32_t> context_count_ = 0;
  absl::flat_hash_set<ThreadContext*> contexts_;  // Use it and the next in a session.
  uint32_t paused_keys_ = 0;
  std::mutex virtual_mutex_;
  absl::flat_hash_map<uint32_t, jweak> virtual_threads_;  // By key.
  std::mutex parked_mutex_;
  absl::flat_hash_map<uint32_t, Parked> parked_;  // Those that are not empty.
};

}  // namespace qtrtrace::agent
