#include "recorder/threads/interruptions.h"

#include <utility>

#include "recorder/probes/probes.h"

namespace qtrtrace::agent {
namespace {

bool IsSettled(jvmtiEnv* jvmti, JNIEnv* jni, jint depth) {
  jvmtiFrameInfo frame = {};
  JvmtiArray<unsigned char> code(jvmti);
  if (ReadOwnStack(jvmti, jni, depth, {&frame, 1}).empty() || frame.location < 0 ||
      jvmti->GetBytecodes(frame.method, &code.size, &code.data) != JVMTI_ERROR_NONE) {
    return false;
  }
  const jlocation at = frame.location;
  const auto op = static_cast<classfile::Opcode>(code.data[at]);
  return (op == classfile::kNew || op == classfile::kGetstatic || op == classfile::kInvokestatic) &&
         code.data[at + classfile::FixedLength(op)] == instrument::kSettledMark;
}

}  // namespace

std::vector<Hash> HeldAcrossInterruption(jvmtiEnv* jvmti, JNIEnv* jni, const ThreadContext& thread,
                                         jint depth) {
  // Asking about a virtual thread's frames can hang while it is being mounted.
  if (!thread.runs_virtual_thread() && IsSettled(jvmti, jni, depth)) return {};
  return thread.log().RecentMentions();
}

void Upcalls::Begin(JNIEnv* jni, const ThreadContext& thread, std::vector<Hash> held) {
  const ShadowStack* stack = ShadowStack::Current();
  const ShadowStack::Top top = stack == nullptr ? ShadowStack::Top() : stack->top(jni);
  const std::lock_guard lock(mutex_);
  by_thread_[thread.log().thread()].push_back(
      {std::move(held), std::exchange(thread.probe_state().capture_location, 0), top});
}

void Upcalls::NoteLoader(const ThreadContext& thread, AskedLoader loader) {
  const std::lock_guard lock(mutex_);
  const auto found = by_thread_.find(thread.log().thread());
  if (found != by_thread_.end()) found->second.back().loader = loader;
}

void Upcalls::End(JNIEnv* jni, ThreadContext& thread) {
  std::unique_lock lock(mutex_);
  const auto found = by_thread_.find(thread.log().thread());
  if (found == by_thread_.end()) return;  // It began before the recording did.
  const Interrupted frame = std::move(found->second.back());
  found->second.pop_back();
  if (found->second.empty()) by_thread_.erase(found);
  lock.unlock();
  thread.log().Release(frame.held);
  thread.probe_state().capture_location = frame.capture_location;
  if (const ShadowStack* stack = ShadowStack::Current()) stack->Restore(jni, frame.top);
  thread.asked_loader() = frame.loader;
}

}  // namespace qtrtrace::agent
