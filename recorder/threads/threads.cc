#include "recorder/threads/threads.h"

#include <algorithm>

#include "libtrace/platform/thread.h"
#include "libtrace/support/java_names.h"

namespace qtrtrace::agent {
namespace {

// Not a thread_local object: a library may detach its thread, and so run Java code, from a
// destructor of its own. The context lives exactly as long as the Java thread.
thread_local ThreadContext* this_thread_context = nullptr;

jfieldID AddedField(Heap::Session& session, jthread thread, std::string_view name) {
  const ClassInfo& type = *session.ClassOf(thread).FindAncestor("java/lang/Thread");
  return std::ranges::find(type.fields, name, &FieldInfo::name)->id;
}

void SetStateField(Heap::Session& session, jthread thread, const ProbeState* state) {
  session.jni()->SetLongField(thread, AddedField(session, thread, instrument::kThreadStateField),
                              reinterpret_cast<jlong>(state));
}

void SwapPending(ProbeState& state, std::vector<ProbeState::Pending>& other) {
  std::vector<ProbeState::Pending> own;
  for (uint32_t left = std::min(state.pending_top, ProbeState::kPendingSize - 1); left-- > 0;) {
    own.push_back(state.pending[(state.pending_top - left) % ProbeState::kPendingSize]);
  }
  state.pending[0] = {};
  std::ranges::copy(other, state.pending + 1);
  state.pending_top = other.size();
  other = std::move(own);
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
  described.name = CleanUtf8(TextOf(jni, name));
  return described;
}

}  // namespace

ThreadContext::ThreadContext(Sequencer& sequencer, uint32_t owner_id, bool has_stacks)
    : state_(std::make_shared<ProbeState>()),
      log_(sequencer.AddLog(/*may_wait=*/true, {state_, &state_->log})) {
  const StackBounds stack = CurrentStackBounds();
  state_->owner_id = owner_id;
  state_->stack_low = stack.low;
  state_->stack_high = stack.high;
  if (has_stacks) stack_.emplace(*state_, log_);
}

jint ThreadContext::ArrayLength(JNIEnv* jni) const {
  return jni->GetIntField(java_thread_, length_field_);
}

ThreadContext& Threads::Current(JNIEnv* jni) {
  if (this_thread_context == nullptr) {
    this_thread_context = new ThreadContext(sequencer_, ++context_count_, has_stacks_);
    stores_.AddThread(this_thread_context->probe_state());
  }
  if (!this_thread_context->has_java_thread_) StartPlatform(jni, *this_thread_context);
  return *this_thread_context;
}

ThreadContext& Threads::Attached() { return *this_thread_context; }

void Threads::StartPlatform(JNIEnv* jni, ThreadContext& context) {
  context.has_java_thread_ = true;
  jthread thread = nullptr;
  if (jvmti_->GetCurrentThread(&thread) != JVMTI_ERROR_NONE || thread == nullptr) {
    context.has_java_thread_ = false;  // It is attaching, and has no Thread object yet.
    return;
  }
  Heap::Session session(heap_, jni, context.log());
  const Local scope(jni, thread);
  SetStateField(session, thread, &context.probe_state());
  context.java_thread_ = jni->NewWeakGlobalRef(thread);
  context.length_field_ = AddedField(session, thread, instrument::kThreadLengthField);
  if (context.stack_) {
    context.stack_->Attach(context.java_thread_,
                           AddedField(session, thread, instrument::kThreadDepthField),
                           AddedField(session, thread, instrument::kThreadLineField));
  }
  if (jni->IsSameObject(thread, agent_thread_) != 0) return;
  context.log().RaiseEpoch();  // To follow whatever came before Thread.start.
  context.platform_thread_ = Start(session, thread, /*is_virtual=*/false);
}

uint32_t Threads::Start(Heap::Session& session, jthread thread, bool is_virtual) {
  const uint32_t index = definitions_.Add(DescribeThread(session, thread, is_virtual));
  is_virtual ? SwitchTo(session.jni(), index) : session.log().SwitchThread(index);
  session.log().Log(EventKind::kThreadStart, 0, {session.Announce(thread)});
  return index;
}

void Threads::OrderStore(JNIEnv* jni, jobject holder, uint32_t index,
                         absl::FunctionRef<void()> store) {
  const ThreadContext& context = Current(jni);
  const Hash hash = OpenSession(jni).Announce(holder);
  const StoreOrder::NativeStore ordered(stores_, context.probe_state(), context.log(), hash, index);
  const ThreadLog::Busy busy(context.log());
  store();
}

void Threads::AwaitLoggedStores(JNIEnv* jni, jthread thread) {
  const jlong state = [&] {
    Heap::Session session = OpenSession(jni);
    return jni->GetLongField(thread, AddedField(session, thread, instrument::kThreadStateField));
  }();
  stores_.AwaitLoggedStores(state, Current(jni).log());
}

void Threads::End(JNIEnv* jni, jthread thread) {
  const std::unique_ptr<ThreadContext> context(std::exchange(this_thread_context, nullptr));
  if (context == nullptr) return;
  ThreadLog& log = context->log();
  context->native_frames().LeaveAll(log);
  {
    Heap::Session session(heap_, jni, log);
    SetStateField(session, thread, nullptr);
    if (context->platform_thread_ != kVmThread) {
      log.Log(EventKind::kThreadEnd, 0, {session.Announce(thread)});
    }
  }
  if (context->java_thread_ != nullptr) jni->DeleteWeakGlobalRef(context->java_thread_);
  log.Publish();
  handles_.ForgetThread(context->probe_state());
  stores_.RemoveThread(context->probe_state());
  log.Close();
}

void Threads::Switch(JNIEnv* jni, std::optional<uint32_t> virtual_thread) {
  SwitchTo(jni, virtual_thread.value_or(Attached().platform_thread_));
}

void Threads::SwitchTo(JNIEnv* jni, uint32_t thread) {
  ThreadLog& log = Attached().log();
  if (thread == log.thread()) return;
  Parked other;
  std::unique_lock lock(parked_mutex_);
  if (auto parked = parked_.extract(thread)) other = std::move(parked.mapped());
  lock.unlock();  // The thread may be suspended in a JNI call.
  if (const ShadowStack* stack = ShadowStack::Current()) stack->Swap(jni, other.stack);
  SwapPending(Attached().probe_state(), other.pending);
  if (!other.stack.slots.empty() || other.stack.logged_depth != 0 || !other.pending.empty()) {
    lock.lock();
    parked_[log.thread()] = std::move(other);
    lock.unlock();
  }
  log.SwitchThread(thread);
}

uint32_t Threads::StartVirtual(JNIEnv* jni, jthread thread) {
  Heap::Session session(heap_, jni, Attached().log());
  const uint32_t index = Start(session, thread, /*is_virtual=*/true);
  jweak weak = jni->NewWeakGlobalRef(thread);
  const std::lock_guard lock(virtual_mutex_);
  virtual_threads_[index] = weak;
  return index;
}

void Threads::EndVirtual(JNIEnv* jni, jthread thread) {
  ThreadLog& log = Current(jni).log();
  // So that nothing stays parked for it.
  Attached().probe_state().pending_top = 0;
  if (const ShadowStack* stack = ShadowStack::Current()) stack->LogCallers(jni, 0);
  log.Log(EventKind::kThreadEnd, 0, {HashOf(jvmti_, thread)});
  std::unique_lock lock(virtual_mutex_);
  const auto node = virtual_threads_.extract(log.thread());
  lock.unlock();  // The thread may be suspended in the next call.
  if (node) jni->DeleteWeakGlobalRef(node.mapped());
}

void Threads::ForEachVirtual(JNIEnv* jni, absl::FunctionRef<void(jthread)> visit) {
  const std::lock_guard lock(virtual_mutex_);
  for (const auto& [index, weak] : virtual_threads_) {
    if (jobject thread = jni->NewLocalRef(weak)) visit(thread);
  }
}

}  // namespace qtrtrace::agent
