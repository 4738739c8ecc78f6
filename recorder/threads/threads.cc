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

// A virtual thread has its key there, plus one.
constexpr jlong kEnded = -1;

jlong StateField(Heap::Session& session, jthread thread) {
  return session.jni()->GetLongField(thread,
                                     AddedField(session, thread, instrument::kThreadStateField));
}

void SetStateField(Heap::Session& session, jthread thread, jlong state) {
  session.jni()->SetLongField(thread, AddedField(session, thread, instrument::kThreadStateField),
                              state);
}

void LogAs(uint32_t thread, ThreadLog& log, EventKind kind, Hash object) {
  const uint32_t own = log.thread();
  log.SwitchThread(thread);
  log.Log(kind, 0, {object});
  log.SwitchThread(own);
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
  ThreadContext& context = *this_thread_context;
  if (!context.has_java_thread_) StartPlatform(jni, context);
  if (context.recording_ != heap_.recording()) {
    const Heap::Session enters_recording(heap_, jni, context.log());
    context.recording_ = heap_.recording();
    context.native_frames().Forget();
    context.asked_loader() = {};
  }
  return context;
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
  SetStateField(session, thread, reinterpret_cast<jlong>(&context.probe_state()));
  context.java_thread_ = jni->NewWeakGlobalRef(thread);
  context.length_field_ = AddedField(session, thread, instrument::kThreadLengthField);
  if (context.stack_) {
    context.stack_->Attach(context.java_thread_,
                           AddedField(session, thread, instrument::kThreadDepthField),
                           AddedField(session, thread, instrument::kThreadLineField));
  }
  if (jni->IsSameObject(thread, agent_thread_) != 0) return;
  contexts_.insert(&context);
  if (!session.is_recording()) return;
  context.log().RaiseEpoch();  // To follow whatever came before Thread.start.
  context.log().SetOwnThread(Start(session, thread, /*is_virtual=*/false));
  context.log().SwitchThread(context.log().own_thread());
}

uint32_t Threads::Start(Heap::Session& session, jthread thread, bool is_virtual,
                        const Birthplace& birthplace) {
  const uint32_t index = definitions_.Add(DescribeThread(session, thread, is_virtual));
  LogAs(index, session.log(), EventKind::kThreadStart, session.Announce(thread, birthplace));
  return index;
}

void Threads::AnnounceAll(Heap::Session& session, const Birthplace& birthplace) {
  JNIEnv* jni = session.jni();
  for (ThreadContext* context : contexts_) {
    const Local thread(jni, jni->NewLocalRef(context->java_thread_));
    if (thread == nullptr) continue;
    context->log().SetOwnThread(Start(session, thread, /*is_virtual=*/false, birthplace));
    ProbeState& state = context->probe_state();
    state.handle_limit = state.next_handle;
    state.pending_top = state.capture_location = state.logged_depth = 0;
    state.pending[0] = {};
    // A carrier has no frames to list, and asking for them can hang.
    const bool is_carrier = session.ClassOf(thread).name == "jdk/internal/misc/CarrierThread";
    state.inherited = has_stacks_ && !is_carrier ? kUnreadStack : 0;
  }
  const std::scoped_lock lock(virtual_mutex_, parked_mutex_);
  parked_.clear();
  for (const auto& [key, weak] : std::exchange(virtual_threads_, {})) {
    const Local thread(jni, jni->NewLocalRef(weak));
    if (thread == nullptr) {
      jni->DeleteWeakGlobalRef(weak);
      continue;
    }
    const uint32_t index = Start(session, thread, /*is_virtual=*/true, birthplace);
    SetStateField(session, thread, jlong{index} + 1);
    virtual_threads_[index] = weak;
    if (has_stacks_) parked_[index].stack.inherited = kUnreadStack;
  }
}

bool Threads::Join(JNIEnv* jni, jthread current) {
  Attached().probe_state().storing = 0;  // Otherwise the recording would wait for this thread.
  Heap::Session session = OpenSession(jni);
  if (!session.is_recording()) return false;
  ThreadContext& context = Attached();
  context.probe_state().joined = heap_.recording();
  if (context.stack_ && context.java_thread_ != nullptr) {
    // What the probes have left there counts no frames.
    const int32_t inherited = context.probe_state().inherited;
    context.stack_->Inherit(jni, {});
    context.probe_state().inherited = inherited;
  }
  if (context.java_thread_ != nullptr && jni->IsSameObject(current, context.java_thread_) == 0) {
    if (const jlong state = StateField(session, current); state > 0) SwitchTo(jni, state - 1);
  }
  return true;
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
    return StateField(session, thread);
  }();
  stores_.AwaitLoggedStores(state, Current(jni).log());
}

void Threads::End(JNIEnv* jni, jthread thread) {
  if (this_thread_context == nullptr) return;
  Current(jni);
  const std::unique_ptr<ThreadContext> context(std::exchange(this_thread_context, nullptr));
  ThreadLog& log = context->log();
  context->native_frames().LeaveAll(log);
  {
    Heap::Session session(heap_, jni, log);
    SetStateField(session, thread, 0);
    if (contexts_.erase(context.get()) != 0 && session.is_recording()) {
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
  SwitchTo(jni, virtual_thread.value_or(Attached().log().own_thread()));
}

void Threads::SwitchTo(JNIEnv* jni, uint32_t thread) {
  ThreadLog& log = Attached().log();
  if (thread == log.thread()) return;
  Parked other;
  std::unique_lock lock(parked_mutex_);
  if (auto parked = parked_.extract(thread)) other = std::move(parked.mapped());
  lock.unlock();  // The thread may be suspended in a JNI call.
  if (const ShadowStack* stack = Attached().stack()) stack->Swap(jni, other.stack);
  SwapPending(Attached().probe_state(), other.pending);
  if (!other.stack.slots.empty() || other.stack.logged_depth != 0 || other.stack.inherited != 0 ||
      !other.pending.empty()) {
    lock.lock();
    parked_[log.thread()] = std::move(other);
    lock.unlock();
  }
  log.SwitchThread(thread);
}

void Threads::StartVirtual(JNIEnv* jni, jthread thread) {
  constexpr uint32_t kFirstPausedKey = uint32_t{1} << 30;
  Heap::Session session = OpenSession(jni);
  uint32_t key = session.is_recording() ? Start(session, thread, /*is_virtual=*/true) : 0;
  jweak weak = jni->NewWeakGlobalRef(thread);
  const std::lock_guard lock(virtual_mutex_);
  while (!session.is_recording() && (key == 0 || virtual_threads_.contains(key)))
    key = kFirstPausedKey + paused_keys_++ % (kFirstPausedKey - 1);
  virtual_threads_[key] = weak;
  SetStateField(session, thread, jlong{key} + 1);
}

void Threads::EndVirtual(JNIEnv* jni, jthread thread) {
  Heap::Session session = OpenSession(jni);
  const auto key = static_cast<uint32_t>(StateField(session, thread) - 1);
  SetStateField(session, thread, kEnded);
  std::unique_lock lock(virtual_mutex_);
  const auto node = virtual_threads_.extract(key);
  lock.unlock();
  if (!node) return;
  jni->DeleteWeakGlobalRef(node.mapped());
  if (!session.is_recording()) return;
  // So that nothing stays parked for it.
  Attached().probe_state().pending_top = 0;
  if (const ShadowStack* stack = ShadowStack::Current()) stack->LogCallers(jni, 0);
  LogAs(key, session.log(), EventKind::kThreadEnd, session.Announce(thread));
}

void Threads::ForEachVirtual(JNIEnv* jni, absl::FunctionRef<void(jthread)> visit) {
  const std::lock_guard lock(virtual_mutex_);
  for (const auto& [index, weak] : virtual_threads_) {
    if (jobject thread = jni->NewLocalRef(weak)) visit(thread);
  }
}

}  // namespace qtrtrace::agent
