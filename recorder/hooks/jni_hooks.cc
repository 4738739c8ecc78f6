#include "recorder/hooks/jni_hooks.h"

#include <algorithm>
#include <cstdarg>

#include "libtrace/platform/library.h"

namespace qtrtrace::agent {
namespace {

using Table = JNINativeInterface_;

// JNI's functions take no argument of the agent's own, so they find these here.
const Table* original = nullptr;
const JNIInvokeInterface_* original_invocation = nullptr;
struct {
  jvmtiEnv* jvmti = nullptr;
  Guard* guard = nullptr;
  Threads* threads = nullptr;
  Frames* frames = nullptr;
} installed;

bool IsProgramCall() { return !AgentCalls::AreUnderWay() && installed.guard->is_recording(); }

// Finding a library is slow, and calls come from few places.
const void* LibraryOf(const void* code) {
  static auto& mutex = *new std::mutex();
  static auto& known = *new absl::flat_hash_map<const void*, const void*>();
  const std::lock_guard lock(mutex);
  const auto [found, is_new] = known.try_emplace(code);
  if (is_new) found->second = LibraryBaseOf(code);
  return found->second;
}

// Runs `body` in the calling thread's context, unless the call is the agent's own.
template <typename Body>
void ForProgram(JNIEnv* jni, Body body) {
  if (!IsProgramCall()) return;
  installed.guard->Run([&] { body(installed.threads->Current(jni)); });
}

// Whether the thread came to the JVM by itself, as the launcher's did.
thread_local bool is_attached = false;

// Whether the caller is the innermost wrapped method, or the code that attached the thread. Any
// other, such as Object.getClass or an agent's callback, lets go of its references unseen.
bool IsFollowed(ThreadContext& thread) {
  jmethodID wrapped = thread.native_frames().method();
  if (wrapped == nullptr && !is_attached) return false;
  if (thread.runs_virtual_thread()) return true;  // Asking about its frames can hang.
  jmethodID top = nullptr;
  jlocation location = 0;
  installed.jvmti->GetFrameLocation(nullptr, 0, &top, &location);
  return top == wrapped;
}

template <auto kMember>
jint JNICALL Attach(JavaVM* java_vm, void** jni, void* arguments) {
  void* existing = nullptr;
  const bool was_detached = java_vm->GetEnv(&existing, JNI_VERSION_1_2) == JNI_EDETACHED;
  const jint status = (original_invocation->*kMember)(java_vm, jni, arguments);
  if (was_detached) is_attached = status == JNI_OK;
  return status;
}

// Native code has received a local reference.
template <typename Reference>
Reference Received(JNIEnv* jni, Reference local, Origin origin) {
  if (local == nullptr) return local;
  ForProgram(jni, [&](ThreadContext& thread) {
    NativeFrames& frames = thread.native_frames();
    const Hash hash = installed.threads->OpenSession(jni).Announce(
        local, {origin == Origin::kAllocated ? frames.location() : 0, origin});
    IsFollowed(thread) ? frames.Hold(local, hash) : thread.log().Release(hash);
  });
  return local;
}

template <auto kMember, Origin kOrigin>
struct Receiving;

template <typename Reference, typename... Arguments,
          Reference (*Table::*kMember)(JNIEnv*, Arguments...), Origin kOrigin>
struct Receiving<kMember, kOrigin> {
  static Reference JNICALL Call(JNIEnv* jni, Arguments... arguments) {
    return Received(jni, (original->*kMember)(jni, arguments...), kOrigin);
  }
};

template <Origin kOrigin, auto... kMembers>
void HookResults(Table& table) {
  ((table.*kMembers = Receiving<kMembers, kOrigin>::Call), ...);
}

// Unsafe.allocateInstance is built on this in JDK 8 and 11. It has a probe, and no native frame.
jobject JNICALL AllocObject(JNIEnv* jni, jclass type) {
  const bool is_from_vm = LibraryOf(__builtin_return_address(0)) ==
                          LibraryOf(reinterpret_cast<void*>(original->AllocObject));
  jobject made = original->AllocObject(jni, type);
  return is_from_vm ? made : Received(jni, made, Origin::kAllocated);
}

// An interpreted probe comes here, through Object.getClass, in the middle of a store. Asking about
// its frames would wait for virtual threads to be mounted, which may wait for that store.
jclass JNICALL GetObjectClass(JNIEnv* jni, jobject object) {
  jclass type = original->GetObjectClass(jni, object);
  bool is_storing = false;
  ForProgram(jni, [&](ThreadContext& thread) { is_storing = thread.probe_state().is_storing(); });
  return is_storing ? type : Received(jni, type, Origin::kDiscovered);
}

// The variadic functions pass through their va_list forms, which are hooked.
template <auto kMember, typename... Leading>
jobject JNICALL CallVariadic(JNIEnv* jni, Leading... leading, jmethodID method, ...) {
  va_list arguments;
  va_start(arguments, method);
  jobject result = (jni->functions->*kMember)(jni, leading..., method, arguments);
  va_end(arguments);
  return result;
}

// Makes a store, and logs it unless it throws. That runs a constructor, which a session must not.
template <typename Log, typename Store>
void StoreAndLog(JNIEnv* jni, jobject holder, uint32_t index, Store store, Log log) {
  bool is_stored = false;
  ForProgram(jni, [&](ThreadContext& thread) {
    installed.threads->OrderStore(jni, holder, index, [&] {
      const bool had_exception = jni->ExceptionCheck() != 0;
      store();
      is_stored = true;
      if (!had_exception && jni->ExceptionCheck() != 0) return;
      Heap::Session session = installed.threads->OpenSession(jni);
      log(session);
      thread.log().Publish();
    });
  });
  if (is_stored) return;
  store();
  // A recording may have read the slot in the meantime.
  ForProgram(jni, [&](ThreadContext& /*thread*/) {
    Heap::Session session = installed.threads->OpenSession(jni);
    if (jni->ExceptionCheck() == 0) log(session);
  });
}

void JNICALL SetObjectField(JNIEnv* jni, jobject holder, jfieldID id, jobject value) {
  const auto log = [&](Heap::Session& session) {
    for (const FieldInfo* field : session.ClassOf(holder).slots) {
      if (field->id != id) continue;
      session.log().LogStore(session.Announce(holder), field->slot, session.Announce(value), false);
    }
  };
  StoreAndLog(jni, holder, 0, [&] { original->SetObjectField(jni, holder, id, value); }, log);
}

void JNICALL SetStaticObjectField(JNIEnv* jni, jclass type, jfieldID id, jobject value) {
  const auto store = [&] { original->SetStaticObjectField(jni, type, id, value); };
  jclass declarer = nullptr;
  if (AgentCalls::AreUnderWay() ||
      installed.jvmti->GetFieldDeclaringClass(type, id, &declarer) != JVMTI_ERROR_NONE) {
    return store();
  }
  StoreAndLog(jni, declarer, 0, store, [&](Heap::Session& session) {
    const ClassInfo& info = session.AnnounceClass(declarer);
    for (const FieldInfo* field : info.statics) {
      if (field->id != id) continue;
      session.log().LogStore(info.hash, info.first_static_slot + field->slot,
                             session.Announce(value), false);
    }
  });
  original->DeleteLocalRef(jni, declarer);
}

void JNICALL SetObjectArrayElement(JNIEnv* jni, jobjectArray array, jsize index, jobject value) {
  const auto log = [&](Heap::Session& session) {
    session.log().LogStore(session.Announce(array), index, session.Announce(value), true);
  };
  StoreAndLog(
      jni, array, index, [&] { original->SetObjectArrayElement(jni, array, index, value); }, log);
}

void LogMonitor(JNIEnv* jni, EventKind kind, jobject object) {
  if (object == nullptr) return;
  ForProgram(jni, [&](ThreadContext& thread) {
    Heap::Session session = installed.threads->OpenSession(jni);
    thread.log().Log(kind, static_cast<uint32_t>(RootKind::kMonitor), {session.Announce(object)});
    thread.log().Publish();
  });
}

// These are followed while the agent is paused too.
template <typename Change>
void ChangeRoots(JNIEnv* jni, jobject global, Change change) {
  if (global == nullptr || AgentCalls::AreUnderWay() || !installed.guard->is_ready()) return;
  installed.guard->Run([&] {
    Heap::Session session = installed.threads->OpenSession(jni);
    change(session, reinterpret_cast<uintptr_t>(global));
  });
}

jobject JNICALL NewGlobalRef(JNIEnv* jni, jobject object) {
  jobject global = original->NewGlobalRef(jni, object);
  ChangeRoots(jni, global,
              [&](Heap::Session& session, uint64_t key) { session.AddRoot(key, global); });
  return global;
}

void JNICALL DeleteGlobalRef(JNIEnv* jni, jobject global) {
  ChangeRoots(jni, global, [](Heap::Session& session, uint64_t key) { session.RemoveRoot(key); });
  original->DeleteGlobalRef(jni, global);
}

jint JNICALL MonitorEnter(JNIEnv* jni, jobject object) {
  const jint status = original->MonitorEnter(jni, object);
  if (status != JNI_OK) return status;
  ForProgram(jni, [](ThreadContext& thread) { thread.log().RaiseEpoch(); });
  LogMonitor(jni, EventKind::kRoot, object);
  return status;
}

jint JNICALL MonitorExit(JNIEnv* jni, jobject object) {
  LogMonitor(jni, EventKind::kUnroot, object);
  return original->MonitorExit(jni, object);
}

void JNICALL ExceptionClear(JNIEnv* jni) {
  original->ExceptionClear(jni);
  ForProgram(jni, [&](ThreadContext& /*thread*/) {
    const AgentCalls own;
    installed.frames->DropFailedConstructors(jni);
  });
}

void JNICALL DeleteLocalRef(JNIEnv* jni, jobject local) {
  if (local != nullptr) {
    ForProgram(jni,
               [&](ThreadContext& thread) { thread.native_frames().Drop(local, thread.log()); });
  }
  original->DeleteLocalRef(jni, local);
}

jint JNICALL PushLocalFrame(JNIEnv* jni, jint capacity) {
  const jint status = original->PushLocalFrame(jni, capacity);
  if (status == JNI_OK) {
    ForProgram(jni, [](ThreadContext& thread) { thread.native_frames().PushLocalFrame(); });
  }
  return status;
}

jobject JNICALL PopLocalFrame(JNIEnv* jni, jobject kept) {
  ForProgram(jni,
             [](ThreadContext& thread) { thread.native_frames().PopLocalFrame(thread.log()); });
  return Received(jni, original->PopLocalFrame(jni, kept), Origin::kDiscovered);
}

}  // namespace

void InstallJniHooks(JavaVM* java_vm, jvmtiEnv* jvmti, Guard& guard, Threads& threads,
                     Frames& frames) {
  installed = {jvmti, &guard, &threads, &frames};
  // The JVM's copies, as its table may be longer than the one that this was compiled with.
  Table* unhooked = nullptr;
  JvmtiArray<Table> hooked(jvmti);
  Check(jvmti->GetJNIFunctionTable(&unhooked), "GetJNIFunctionTable");
  Check(jvmti->GetJNIFunctionTable(&hooked.data), "GetJNIFunctionTable");
  original = unhooked;
  Table& table = *hooked.data;

  HookResults<Origin::kAllocated, &Table::NewObjectV, &Table::NewObjectA, &Table::NewString,
              &Table::NewStringUTF, &Table::NewObjectArray, &Table::NewBooleanArray,
              &Table::NewByteArray, &Table::NewCharArray, &Table::NewShortArray,
              &Table::NewIntArray, &Table::NewLongArray, &Table::NewFloatArray,
              &Table::NewDoubleArray, &Table::NewDirectByteBuffer, &Table::ToReflectedMethod,
              &Table::ToReflectedField>(table);
  HookResults<Origin::kDiscovered, &Table::GetObjectField, &Table::GetStaticObjectField,
              &Table::GetObjectArrayElement, &Table::NewLocalRef, &Table::ExceptionOccurred,
              &Table::FindClass, &Table::DefineClass, &Table::GetSuperclass,
              &Table::CallObjectMethodV, &Table::CallObjectMethodA, &Table::CallStaticObjectMethodV,
              &Table::CallStaticObjectMethodA, &Table::CallNonvirtualObjectMethodV,
              &Table::CallNonvirtualObjectMethodA>(table);
  table.NewObject = CallVariadic<&Table::NewObjectV, jclass>;
  table.CallObjectMethod = CallVariadic<&Table::CallObjectMethodV, jobject>;
  table.CallStaticObjectMethod = CallVariadic<&Table::CallStaticObjectMethodV, jclass>;
  table.CallNonvirtualObjectMethod =
      CallVariadic<&Table::CallNonvirtualObjectMethodV, jobject, jclass>;
  table.AllocObject = AllocObject;
  table.GetObjectClass = GetObjectClass;
  table.SetObjectField = SetObjectField;
  table.SetStaticObjectField = SetStaticObjectField;
  table.SetObjectArrayElement = SetObjectArrayElement;
  table.NewGlobalRef = NewGlobalRef;
  table.DeleteGlobalRef = DeleteGlobalRef;
  table.MonitorEnter = MonitorEnter;
  table.MonitorExit = MonitorExit;
  table.ExceptionClear = ExceptionClear;
  table.DeleteLocalRef = DeleteLocalRef;
  table.PushLocalFrame = PushLocalFrame;
  table.PopLocalFrame = PopLocalFrame;
  Check(jvmti->SetJNIFunctionTable(&table), "SetJNIFunctionTable");

  original_invocation = java_vm->functions;
  static JNIInvokeInterface_ invocation = *original_invocation;
  invocation.AttachCurrentThread = Attach<&JNIInvokeInterface_::AttachCurrentThread>;
  invocation.AttachCurrentThreadAsDaemon =
      Attach<&JNIInvokeInterface_::AttachCurrentThreadAsDaemon>;
  java_vm->functions = &invocation;
  is_attached = true;
}

}  // namespace qtrtrace::agent
