#include "recorder/hooks/jdk_natives.h"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "recorder/hotspot/stack_growth.h"
#include "recorder/instrument/plan/jdk_methods.h"

namespace qtrtrace::agent {
namespace {

using instrument::IsOneOf;

template <typename Body>
void AfterSuccess(NativeCall& call, Body body) {
  if (!call.parts().guard.is_recording() || call.jni()->ExceptionCheck() != 0) return;
  call.parts().guard.Run([&] {
    Heap::Session session = call.parts().threads.OpenSession(call.jni());
    body(session);
  });
}

// Hidden classes do not pass through the class hook. Returns their new length, or 0 if unchanged.
jint RewriteHidden(NativeCall& call, jobject loader, jbyteArray& array, jint offset, jint length) {
  JNIEnv* jni = call.jni();
  return call.parts().guard.Run([&] {
    const AgentCalls own;
    if (array == nullptr || offset < 0 || length < 0 ||
        length > jni->GetArrayLength(array) - offset)
      return 0;
    std::string bytes(length, '\0');
    jni->GetByteArrayRegion(array, offset, length, reinterpret_cast<jbyte*>(bytes.data()));
    const auto rewritten = call.parts().class_hook.Rewrite(
        {bytes, "a hidden class", loader == nullptr ? 0 : HashOf(call.parts().jvmti, loader),
         /*is_hidden=*/true});
    if (!rewritten) return 0;
    const auto size = static_cast<jint>(rewritten->size());
    array = jni->NewByteArray(size);  // If this fails, so does the definition.
    if (array == nullptr) return 0;
    jni->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(rewritten->data()));
    return size;
  });
}

// (ClassLoader, Class, String, byte[], int, int, ProtectionDomain, boolean, int flags, Object)
void DefineLookupClass(NativeCall& call) {
  constexpr jint kHidden = 2;
  constexpr jint kStrong = 4;
  jobject loader = call.Argument<jobject>(1);
  const jint flags = call.Argument<jint>(9);
  if ((flags & kHidden) != 0) {
    if (const jint length = RewriteHidden(call, loader, call.Argument<jbyteArray>(4),
                                          call.Argument<jint>(5), call.Argument<jint>(6))) {
      call.Argument<jint>(5) = 0;
      call.Argument<jint>(6) = length;
    }
  }
  if (call.jni()->ExceptionCheck() != 0) return;
  call.Proceed();
  AfterSuccess(call, [&](Heap::Session& session) {
    const Handle defined = session.Announce(call.result());
    session.Pin(call.result(), session.Announce(call.Argument<jobject>(7)));
    if ((flags & kHidden) == 0 || (flags & kStrong) == 0) return;
    loader != nullptr
        ? session.Pin(loader, defined)
        : session.log().Log(EventKind::kRoot, static_cast<uint32_t>(RootKind::kClass), {defined});
  });
}

// (Class host, byte[], Object[] patches)
void DefineAnonymousClass(NativeCall& call) {
  JNIEnv* jni = call.jni();
  auto& bytes = call.Argument<jbyteArray>(2);
  jobject loader = nullptr;
  call.parts().jvmti->GetClassLoader(call.Argument<jclass>(1), &loader);
  if (bytes != nullptr) RewriteHidden(call, loader, bytes, 0, jni->GetArrayLength(bytes));
  if (jni->ExceptionCheck() != 0) return;
  call.Proceed();
  AfterSuccess(call, [&](Heap::Session& session) {
    jobject patches = call.Argument<jobject>(3);
    if (patches == nullptr) return;
    session.ForEachSlot(patches, session.ClassOf(patches), [&](uint32_t /*index*/, jobject patch) {
      session.Pin(call.result(), session.Announce(patch));
    });
  });
}

// A class keeps its protection domain in a field that most JDKs hide.
template <size_t kDomain>
void DefineClass(NativeCall& call) {
  call.Proceed();
  AfterSuccess(call, [&](Heap::Session& session) {
    session.Pin(call.result(), session.Announce(call.Argument<jobject>(kDomain)));
  });
}

// (Object array, int index, Object value)
void SetArrayElement(NativeCall& call) {
  if (!call.parts().guard.is_recording()) return call.Proceed();
  const ThreadLog::Busy busy(call.parts().threads.Current(call.jni()).log());
  call.Proceed();
  AfterSuccess(call, [&](Heap::Session& session) {
    jobject array = call.Argument<jobject>(1);
    if (session.ClassOf(array).kind != TypeKind::kReferenceArray) return;
    session.log().LogStore(session.Announce(array), call.Argument<jint>(2),
                           session.Announce(call.Argument<jobject>(3)), true);
  });
}

// (Class event, Object). Flight Recorder keeps its settings in a static of each event class.
void ConfigureEventClass(NativeCall& call) {
  if (!call.parts().guard.is_recording()) return call.Proceed();
  const ThreadLog::Busy busy(call.parts().threads.Current(call.jni()).log());
  call.Proceed();
  AfterSuccess(call,
               [&](Heap::Session& session) { session.RescanStatics(call.Argument<jclass>(1)); });
}

// (boolean publicOnly). The field that the agent has added is the last.
void HideThreadStateField(NativeCall& call) {
  call.Proceed();
  JNIEnv* jni = call.jni();
  if (jni->ExceptionCheck() != 0 || call.Argument<jboolean>(1) != 0) return;
  call.parts().guard.Run([&] {
    const AgentCalls own;
    if (ClassName::Of(call.parts().jvmti, call.Argument<jclass>(0)).name != "java/lang/Thread")
      return;
    auto* all = static_cast<jobjectArray>(call.result());
    const jsize count = jni->GetArrayLength(all) - 1;
    jobjectArray kept =
        jni->NewObjectArray(count, jni->FindClass("java/lang/reflect/Field"), nullptr);
    for (jsize i = 0; kept != nullptr && i < count; ++i) {
      jni->SetObjectArrayElement(kept, i, Local(jni, jni->GetObjectArrayElement(all, i)));
    }
    call.result() = kept;
  });
}

void StartWithLargerStack(NativeCall& call) {
  JNIEnv* jni = call.jni();
  const VmSettings& vm = call.parts().vm;
  jobject holder = call.Argument<jobject>(0);
  jfieldID field = nullptr;
  jlong requested = 0;
  call.parts().guard.Run([&] {
    constexpr int kFirstWithFieldHolder = 19;
    const AgentCalls own;
    jclass type = jni->FindClass("java/lang/Thread");
    if (vm.jdk >= kFirstWithFieldHolder) {
      holder = jni->GetObjectField(
          holder, Found(jni->GetFieldID(type, "holder", "Ljava/lang/Thread$FieldHolder;"), jni,
                        "Thread.holder"));
      type = jni->GetObjectClass(holder);
    }
    field = Found(jni->GetFieldID(type, "stackSize", "J"), jni, "Thread.stackSize");
    requested = jni->GetLongField(holder, field);
    const int64_t size = requested > 0 ? requested : vm.thread_stack_bytes;
    if (size < INT32_MAX) jni->SetLongField(holder, field, size * kStackGrowth);
  });
  call.Proceed();
  if (field != nullptr && jni->ExceptionCheck() == 0) jni->SetLongField(holder, field, requested);
}

void RegisterProbesToo(NativeCall& call) {
  call.Proceed();
  if (call.parts().vm.jdk > 8)
    call.parts().guard.Run([&] { RegisterProbeNatives(call.jni(), call.parts().probes); });
}

void HookClassesLast(NativeCall& call) {
  call.Proceed();
  call.parts().guard.Run([&] { call.parts().class_hook.MoveLast(); });
}

bool StaysUnwrapped(const MethodName& method) {
  const std::string_view owner = method.owner;
  const std::string_view name = method.name;
  if (IsOneOf(owner, {instrument::kProbeClass, "java/lang/Object", "sun/misc/Unsafe",
                      "jdk/internal/misc/Unsafe", "java/lang/VirtualThread",
                      "jdk/internal/vm/Continuation", "jdk/internal/reflect/Reflection",
                      "sun/reflect/Reflection", "java/util/zip/CRC32", "java/util/zip/Adler32"}) ||
      owner.starts_with("java/lang/ref/")) {
    return true;
  }
  if (owner == "java/lang/reflect/Array") return name != "get";
  if (owner == "java/lang/System") return IsOneOf(name, {"arraycopy", "identityHashCode"});
  if (owner == "java/lang/Class") {
    return name.starts_with("is") ||
           IsOneOf(name, {"getSuperclass", "getModifiers", "getComponentType"});
  }
  return owner == "java/lang/Thread" &&
         IsOneOf(name, {"currentThread", "currentCarrierThread", "setCurrentThread",
                        "isInterrupted", "scopedValueCache", "setScopedValueCache",
                        "findScopedValueBindings", "ensureMaterializedForStackWalk", "holdsLock"});
}

bool WritesArguments(const MethodName& method) {
  if (method.owner == "java/lang/Class")
    return IsOneOf(method.name, {"initClassName", "getName0", "setSigners"});
  if (method.owner == "java/lang/invoke/MethodHandleNatives")
    return !method.name.starts_with("staticField");
  return IsOneOf(method.owner,
                 {"java/lang/Throwable", "java/lang/StackTraceElement", "java/lang/StackFrameInfo",
                  "java/lang/StackStreamFactory$AbstractStackWalker", "sun/management/ThreadImpl",
                  "com/sun/management/internal/Flag", "sun/management/Flag"}) &&
         !method.name.starts_with("getStackTrace");
}

}  // namespace

NativeRule RuleFor(const MethodName& method, int jdk) {
  const auto is = [&](std::string_view owner, std::string_view name) {
    return method.owner == owner && method.name == name;
  };
  if (is("java/lang/ClassLoader", "defineClass0") &&
      method.descriptor.ends_with("ZILjava/lang/Object;)Ljava/lang/Class;")) {
    return {.around = DefineLookupClass};
  }
  if (is("java/lang/ClassLoader", "defineClass1") || is("java/lang/ClassLoader", "defineClass2")) {
    return {.around = jdk == 8 ? DefineClass<5> : DefineClass<6>};
  }
  if (method.owner.ends_with("/Unsafe") && method.name.starts_with("defineAnonymousClass")) {
    return {.around = DefineAnonymousClass};
  }
  if (is("java/lang/reflect/Array", "set")) return {.around = SetArrayElement};
  if (is("java/lang/Class", "getDeclaredFields0")) return {.around = HideThreadStateField};
  if (is("jdk/jfr/internal/JVM", "setHandler") || is("jdk/jfr/internal/JVM", "setConfiguration")) {
    return {.around = ConfigureEventClass};
  }
  if (is("java/lang/Thread", "start0")) return {.around = StartWithLargerStack};
  if (is("java/lang/System", "registerNatives")) return {.around = RegisterProbesToo};
  if (is("sun/instrument/InstrumentationImpl", "setHasRetransformableTransformers")) {
    return {.around = HookClassesLast};
  }
  return {.stays_unwrapped = StaysUnwrapped(method), .writes_arguments = WritesArguments(method)};
}

}  // namespace qtrtrace::agent
