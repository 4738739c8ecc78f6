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

bool IsAtStore(jvmtiEnv* jvmti, const jvmtiFrameInfo& frame) {
  JvmtiArray<unsigned char> code(jvmti);
  if (frame.location < 0 ||
      jvmti->GetBytecodes(frame.method, &code.size, &code.data) != JVMTI_ERROR_NONE)
    return false;
  // It may be on its way back from the probe before the store, and another probe follows that.
  const unsigned char* at = code.data + frame.location;
  if (*at == classfile::kInvokestatic) at += classfile::FixedLength(classfile::kInvokestatic);
  const auto op = static_cast<classfile::Opcode>(*at);
  return (op == classfile::kPutfield || op == classfile::kPutstatic || op == classfile::kAastore) &&
         at[classfile::FixedLength(op)] == classfile::kInvokestatic;
}

void Upcalls::Begin(JNIEnv* jni, const ThreadContext& thread, std::vector<Hash> held) {
  const ShadowStack* stack = ShadowStack::Current();
  const auto top = stack == nullptr ? std::nullopt : std::optional(stack->top(jni));
  const std::lock_guard lock(mutex_);
  by_thread_[thread.log().thread()].push_back(
      {std::move(held), std::exchange(thread.probe_state().capture_location, 0), top});
}

void Upcalls::NoteLoader(const ThreadContext& thread, AskedLoader loader) {
  const std::lock_guard lock(mutex_);
  const auto found = by_thread_.find(thread.log().thread());
  if (found != by_thread_.end()) found->second.back().loader = loader;
}

bool Upcalls::IsInterrupted(const ThreadContext& thread) {
  const std::lock_guard lock(mutex_);
  return by_thread_.contains(thread.log().thread());
}

void Upcalls::Clear() {
  const std::lock_guard lock(mutex_);
  by_thread_.clear();
}

bool Upcalls::End(JNIEnv* jni, ThreadContext& thread) {
  std::unique_lock lock(mutex_);
  const auto found = by_thread_.find(thread.log().thread());
  if (found == by_thread_.end()) return false;
  const Interrupted frame = std::move(found->second.back());
  found->second.pop_back();
  if (found->second.empty()) by_thread_.erase(found);
  lock.unlock();
  thread.log().Release(frame.held);
  thread.probe_state().capture_location = frame.capture_location;
  if (const ShadowStack* stack = ShadowStack::Current(); stack != nullptr && frame.top)
    stack->Restore(jni, *frame.top);
  thread.asked_loader() = frame.loader;
  return true;
}

}  // namespace qtrtrace::agent
