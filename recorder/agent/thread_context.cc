#include "recorder/agent/thread_context.h"

#include <pthread.h>

#include "libtrace/java_names.h"
#include "recorder/agent/recorder.h"
#include "recorder/classfile/descriptor.h"

namespace qtrtrace::agent {
namespace {

// Not a thread_local object: a library may detach its thread, and so run Java code, from a
// destructor of its own. The context lives exactly as long as the Java thread.
thread_local ThreadContext* this_thread_context = nullptr;

void SetStateField(Heap::Session& session, jthread thread, const ProbeState* state) {
  const ClassInfo& type = *session.ClassOf(thread).FindAncestor("java/lang/Thread");
  session.jni()->SetLongField(thread, type.FindField(instrument::kThreadStateField, "J")->id,
                              reinterpret_cast<jlong>(state));
}

// GetThreadInfo may wait for other threads, so the fields are read directly.
Thread DescribeThread(Heap::Session& session, jthread thread, bool is_virtual) {
  JNIEnv* jni = session.jni();
  const ClassInfo& type = *session.ClassOf(thread).FindAncestor("java/lang/Thread");
  Thread described = {.is_virtual = is_virtual};
  described.java_id = jni->GetLongField(thread, type.FindField("tid", "J")->id);
  const FieldInfo* name_field = type.FindField("name", "Ljava/lang/String;");
  if (name_field == nullptr) return described;
  const Local name(jni, static_cast<jstring>(jni->GetObjectField(thread, name_field->id)));
  if (name == nullptr) return described;
  std::string text(jni->GetStringUTFLength(name), '\0');
  jni->GetStringUTFRegion(name, 0, jni->GetStringLength(name), text.data());
  described.name = CleanUtf8(text);
  return described;
}

}  // namespace

void NativeFrames::Leave(const Mark& enclosing, ThreadLog& log) {
  ReleaseFrom(current_.first_held, log);
  while (!local_frames_.empty() && local_frames_.back() > held_.size()) local_frames_.pop_back();
  current_ = enclosing;
}

void NativeFrames::PopLocalFrame(ThreadLog& log) {
  if (local_frames_.empty()) return;
  ReleaseFrom(std::max(local_frames_.back(), current_.first_held), log);
  local_frames_.pop_back();
}

void NativeFrames::Drop(jobject local, ThreadLog& log) {
  for (size_t i = held_.size(); i-- > current_.first_held;) {
    if (held_[i].local != local) continue;
    log.Release(held_[i].object);
    held_.erase(held_.begin() + static_cast<ptrdiff_t>(i));
    for (size_t& first : local_frames_) first -= first > i ? 1 : 0;
    return;
  }
}

void NativeFrames::ReleaseFrom(size_t first, ThreadLog& log) {
  for (; held_.size() > first; held_.pop_back()) log.Release(held_.back().object);
}

ThreadContext& ThreadContext::Current(JNIEnv* jni) {
  if (this_thread_context == nullptr) this_thread_context = new ThreadContext();
  if (!this_thread_context->has_java_thread_) this_thread_context->StartJavaThread(jni);
  return *this_thread_context;
}

ThreadContext& ThreadContext::Attached() { return *this_thread_context; }

ThreadContext::ThreadContext() : log_(&Recorder::Get().sequencer.AddLog(/*may_wait=*/true)) {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return;
  void* low = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  log_->probe_state().stack_low = reinterpret_cast<uintptr_t>(low);
  log_->probe_state().stack_high = reinterpret_cast<uintptr_t>(low) + size;
}

void ThreadContext::StartJavaThread(JNIEnv* jni) {
  has_java_thread_ = true;
  Recorder& recorder = Recorder::Get();
  jthread thread = nullptr;
  if (recorder.jvmti->GetCurrentThread(&thread) != JVMTI_ERROR_NONE || thread == nullptr) {
    has_java_thread_ = false;  // It is attaching, and has no Thread object yet.
    return;
  }
  Heap::Session session(recorder.heap, jni, *log_);
  const Local scope(jni, thread);
  SetStateField(session, thread, &log_->probe_state());
  if (recorder.service.IsOwnThread(jni, thread)) return;
  log_->RaiseEpoch();  // To follow whatever came before Thread.start.
  platform_thread_ = StartThread(session, thread, /*is_virtual=*/false);
}

uint32_t ThreadContext::StartThread(Heap::Session& session, jthread thread, bool is_virtual) {
  const uint32_t index =
      Recorder::Get().definitions.Add(DescribeThread(session, thread, is_virtual));
  log_->SwitchThread(index);
  log_->Log(EventKind::kThreadStart, 0, {session.Announce(thread)});
  return index;
}

void ThreadContext::End(JNIEnv* jni, jthread thread) {
  const std::unique_ptr<ThreadContext> context(std::exchange(this_thread_context, nullptr));
  if (context == nullptr) return;
  Recorder& recorder = Recorder::Get();
  ThreadLog& log = context->log();
  {
    Heap::Session session(recorder.heap, jni, log);
    SetStateField(session, thread, nullptr);
    if (context->platform_thread_ != kVmThread) {
      log.Log(EventKind::kThreadEnd, 0, {session.Announce(thread)});
    }
  }
  log.Publish();
  recorder.handles.ForgetThread(log.probe_state());
  log.Close();
}

uint32_t ThreadContext::StartVirtualThread(JNIEnv* jni, jthread thread) {
  Recorder& recorder = Recorder::Get();
  Heap::Session session(recorder.heap, jni, *log_);
  const uint32_t index = StartThread(session, thread, /*is_virtual=*/true);
  recorder.roots.AddVirtualThread(jni, index, thread);
  return index;
}

void ThreadContext::EndVirtualThread(JNIEnv* jni, jthread thread) {
  Recorder& recorder = Recorder::Get();
  log_->Log(EventKind::kThreadEnd, 0, {HashOf(recorder.jvmti, thread)});
  recorder.roots.RemoveVirtualThread(jni, log_->thread());
}

}  // namespace qtrtrace::agent
