// The call sites of a thread's frames, as far as its probes have noted them.
//
// A method that calls others takes the next slot as it is entered, and gives it back as it ends.
// The line of each call goes into a field of the thread, and from there into the slot, marked, once
// a callee takes the next one or allocates. A birth logs only the slots that have changed since the
// last one: those from the top down to the first that is not marked.
//
// Frames that are older than the recording took no slot. The thread's first birth or call reads
// them from the real stack, and each then gives back one slot as it ends. The innermost may not be
// at a call just then, so its line is read again when it is first logged.
#pragma once

#include <cstdint>
#include <vector>

#include "recorder/jvm/jvm.h"
#include "recorder/log/thread_log.h"
#include "recorder/probes/shared_memory.h"

namespace qtrtrace::agent {

// That of the operating-system thread that makes it. No exception may be pending in its methods.
class ShadowStack {
 public:
  // What Restore needs to undo a Push or a SetTop.
  struct Top {
    uint32_t depth = 0;
    uint32_t call_site = 0;
  };
  // That of a virtual thread, or of its carrier, while the other runs.
  struct Parked {
    std::vector<uint32_t> slots;
    uint32_t logged_depth = 0;
    int32_t inherited = 0;
  };

  // Throws std::bad_alloc.
  ShadowStack(ProbeState& state, ThreadLog& log);
  ~ShadowStack();
  ShadowStack(const ShadowStack&) = delete;
  ShadowStack& operator=(const ShadowStack&) = delete;

  // The calling thread's, once it is attached. Null if stacks are not recorded, or it has yet to
  // inherit its frames.
  static ShadowStack* Current();
  void Attach(jweak thread, jfieldID depth, jfieldID line);

  Top top(JNIEnv* jni) const;
  void SetTop(JNIEnv* jni, uint32_t call_site) const { Restore(jni, {top(jni).depth, call_site}); }
  void Push(JNIEnv* jni, uint32_t call_site) const;
  void Restore(JNIEnv* jni, Top earlier) const;
  void Truncate(JNIEnv* jni, uint32_t depth) const;
  void Swap(JNIEnv* jni, Parked& other) const;

  // Both take the call sites of the real stack, outermost first.
  void Inherit(JNIEnv* jni, std::span<const uint32_t> call_sites) const;
  void CorrectInheritedLine(std::span<const uint32_t> call_sites) const;

  // Before a birth: logs its callers, which are all but the top `skipped` slots.
  void LogCallers(JNIEnv* jni, uint32_t skipped) const;

 private:
  void SetDepth(JNIEnv* jni, uint32_t depth) const;

  ProbeState& state_;
  ThreadLog& log_;
  jweak thread_ = nullptr;
  jfieldID depth_ = nullptr;
  jfieldID line_ = nullptr;
};

}  // namespace qtrtrace::agent
