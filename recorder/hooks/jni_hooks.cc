#include "recorder/hooks/jni_hooks.h"

#include <algorithm>
#include <cstdarg>

#include "libtrace/platform/library.h"

namespace qtrtrace::agent {
namespace {

using Table = JNINativeInterface_;

// JNI's functions take no argument of the agent's own, so they find these here.
const Table* original = nullptr;
struct {
  jvmtiEnv* jvmti = nullptr;
  Guard* guard = nullptr;
  Threads* threads = nullptr;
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

// Native code has received a local reference.
template <typename Reference>
Reference Received(JNIEnv* jni, Reference local, Origin origin) {
  if (local == nullptr) return local;
  ForProgram(jni, [&](ThreadContext& thread) {
    NativeFrames& frames = thread.native_frames();
    const Handle handle = installed.threads->OpenSession(jni).Announce(
        local, {origin == Origin::kAllocated ? frames.location() : 0, origin});
    frames.in_native_method() ? frames.Hold(local, handle) : thread.log().Release(handle);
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

// The variadic functions pass through their va_list forms, which are hooked.
template <auto kMember, typename... Leading>
jobject JNICALL CallVariadic(JNIEnv* jni, Leading... leading, jmethodID method, ...) {
  va_list arguments;
  va_start(arguments, method);
  jobject result = (jni->functions->*kMember)(jni, leading..., method, arguments);
  va_end(arguments);
  return result;
}

// Logs a store and makes it, as one step for snapshots.
template <typename Log, typename Store>
void LogAndStore(JNIEnv* jni, Log log, Store store) {
  bool is_stored = false;
  ForProgram(jni, [&](ThreadContext& thread) {
    Heap::Session session = installed.threads->OpenSession(jni);
    log(session);
    thread.log().Publish();
    store();
    is_stored = true;
  });
  if (!is_stored) store();
}

void JNICALL SetObjectField(JNIEnv* jni, jobject holder, jfieldID id, jobject value) {
  const auto log = [&](Heap::Session& session) {
    for (const FieldInfo* field : session.ClassOf(holder).slots) {
      if (field->id != id) continue;
      session.log().LogStore(session.Announce(holder), field->slot, session.Announce(value), false);
    }
  };
  LogAndStore(jni, log, [&] { original->SetObjectField(jni, holder, id, value); });
}

void JNICALL SetStaticObjectField(JNIEnv* jni, jclass type, jfieldID id, jobject value) {
  const auto log = [&](Heap::Session& session) {
    jclass declarer = nullptr;
    Check(installed.jvmti->GetFieldDeclaringClass(type, id, &declarer), "GetFieldDeclaringClass");
    const ClassInfo& info = session.AnnounceClass(Local(jni, declarer));
    for (const FieldInfo* field : info.statics) {
      if (field->id != id) continue;
      session.log().LogStore(info.handle, info.first_static_slot + field->slot,
                             session.Announce(value), false);
    }
  };
  LogAndStore(jni, log, [&] { original->SetStaticObjectField(jni, type, id, value); });
}

// A store that fails runs the exception's constructor, which a session must not.
void JNICALL SetObjectArrayElement(JNIEnv* jni, jobjectArray array, jsize index, jobject value) {
  if (!IsProgramCall()) return original->SetObjectArrayElement(jni, array, index, value);
  ThreadLog& log = installed.threads->Current(jni).log();
  const ThreadLog::Busy busy(log);
  original->SetObjectArrayElement(jni, array, index, value);
  if (jni->ExceptionCheck() != 0) return;
  installed.guard->Run([&] {
    Heap::Session session = installed.threads->OpenSession(jni);
    log.LogStore(session.Announce(array), index, session.Announce(value), true);
  });
}

void LogGlobal(JNIEnv* jni, EventKind kind, jobject global) {
  if (global == nullptr) return;
  ForProgram(jni, [&](ThreadContext& thread) {
    Heap::Session session = installed.threads->OpenSession(jni);
    thread.log().Log(kind, static_cast<uint32_t>(RootKind::kJni), {session.Announce(global)});
    thread.log().Publish();
  });
}

jobject JNICALL NewGlobalRef(JNIEnv* jni, jobject object) {
  jobject global = original->NewGlobalRef(jni, object);
  LogGlobal(jni, EventKind::kRoot, global);
  return global;
}

void JNICALL DeleteGlobalRef(JNIEnv* jni, jobject global) {
  LogGlobal(jni, EventKind::kUnroot, global);
  original->DeleteGlobalRef(jni, global);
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

void InstallJniHooks(jvmtiEnv* jvmti, Guard& guard, Threads& threads) {
  installed = {jvmti, &guard, &threads};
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
              &Table::CallObjectMethodV, &Table::CallObjectMethodA, &Table::CallStaticObjectMethodV,
              &Table::CallStaticObjectMethodA, &Table::CallNonvirtualObjectMethodV,
              &Table::CallNonvirtualObjectMethodA>(table);
  table.NewObject = CallVariadic<&Table::NewObjectV, jclass>;
  table.CallObjectMethod = CallVariadic<&Table::CallObjectMethodV, jobject>;
  table.CallStaticObjectMethod = CallVariadic<&Table::CallStaticObjectMethodV, jclass>;
  table.CallNonvirtualObjectMethod =
      CallVariadic<&Table::CallNonvirtualObjectMethodV, jobject, jclass>;
  table.AllocObject = AllocObject;
  table.SetObjectField = SetObjectField;
  table.SetStaticObjectField = SetStaticObjectField;
  table.SetObjectArrayElement = SetObjectArrayElement;
  table.NewGlobalRef = NewGlobalRef;
  table.DeleteGlobalRef = DeleteGlobalRef;
  table.DeleteLocalRef = DeleteLocalRef;
  table.PushLocalFrame = PushLocalFrame;
  table.PopLocalFrame = PopLocalFrame;
  Check(jvmti->SetJNIFunctionTable(&table), "SetJNIFunctionTable");
}

}  // namespace qtrtrace::agent
