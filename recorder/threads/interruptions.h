// The VM may load a class or link a call at nearly any instruction, the first time it runs. Time
// then advances under references that the frame takes for clean. Every such reference leads back to
// an object that the thread has mentioned since time last advanced, so those are released once more
// after the interruption. An object that did die just before it thus dies just after it instead,
// so this is left out where the rewriter has marked it as needless.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "recorder/jvm/jvm.h"
#include "recorder/threads/threads.h"

namespace qtrtrace::agent {

// What to release after an interruption of the calling thread's frame at `depth`. Call it outside
// any heap session.
std::vector<Hash> HeldAcrossInterruption(jvmtiEnv* jvmti, JNIEnv* jni, const ThreadContext& thread,
                                         jint depth);

// Whether the frame is about to store a reference.
bool IsAtStore(jvmtiEnv* jvmti, const jvmtiFrameInfo& frame);

// For the Java methods that the VM calls. A virtual thread may end one on another carrier than it
// began on. Thread-safe.
class Upcalls {
 public:
  void Begin(JNIEnv* jni, const ThreadContext& thread, std::vector<Hash> held);
  void NoteLoader(const ThreadContext& thread, AskedLoader loader);
  bool End(JNIEnv* jni, ThreadContext& thread);  // False if it began before the recording.
  bool IsInterrupted(const ThreadContext& thread);
  void Clear();  // For a new recording.

 private:
  struct Interrupted {
    std::vector<Hash> held;
    uint32_t capture_location = 0;
    std::optional<ShadowStack::Top> top;
    AskedLoader loader;
  };

  std::mutex mutex_;
  absl::flat_hash_map<uint32_t, std::vector<Interrupted>> by_thread_;
};

}  // namespace qtrtrace::agent
