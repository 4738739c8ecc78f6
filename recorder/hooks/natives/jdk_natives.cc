#include "recorder/hooks/natives/jdk_natives.h"

#include <algorithm>
#include <initializer_list>
#include <string>

#include "recorder/hooks/natives/class_natives.h"
#include "recorder/hooks/natives/stack_traces.h"
#include "recorder/hooks/natives/thread_natives.h"
#include "recorder/instrument/effects/jdk_methods.h"

namespace qtrtrace::agent {
namespace {

using instrument::IsOneOf;

// Makes a store in its place among racing ones, and has `log` record it if it succeeds.
template <typename Log>
void StoreInOrder(NativeCall& call, jobject holder, uint32_t index, Log log) {
  bool has_run = false;
  if (holder != nullptr && call.parts().guard.is_recording()) {
    call.parts().guard.Run([&] {
      call.parts().threads.OrderStore(call.jni(), holder, index, [&] {
        has_run = true;
        call.Proceed();
        AfterSuccess(call, log);
      });
    });
  }
  if (has_run) return;
  call.Proceed();
  // A recording may have read the slot in the meantime.
  if (holder != nullptr && call.parts().guard.is_recording()) AfterSuccess(call, log);
}

// (Object array, int index, Object value)
void SetArrayElement(NativeCall& call) {
  jobject array = call.Argument<jobject>(1);
  const jint index = call.Argument<jint>(2);
  StoreInOrder(call, array, index, [&](Heap::Session& session) {
    if (session.ClassOf(array).kind != TypeKind::kReferenceArray) return;
    session.log().LogStore(session.Announce(array), index,
                           session.Announce(call.Argument<jobject>(3)), true);
  });
}

// (Object base, long offset, ...), called by reflection or through a method handle.
void StoreUnsafely(NativeCall& call) {
  jobject base = call.Argument<jobject>(1);
  const jlong offset = call.Argument<jlong>(2);
  uint32_t index = 0;
  if (base != nullptr && call.parts().guard.is_recording()) {
    AfterSuccess(call, [&](Heap::Session& session) {
      if (session.ClassOf(base).kind == TypeKind::kReferenceArray)
        index = session.classes().layout().ElementIndex(offset);
    });
  }
  StoreInOrder(call, base, index, [&](Heap::Session& session) { session.RescanAt(base, offset); });
}

// (MethodHandle target, ...), returning an address. The VM keeps the target in a global reference.
void MakeUpcallStub(NativeCall& call) {
  call.Proceed();
  AfterSuccess(call, [&](Heap::Session& session) {
    session.AddRoot(call.result<jlong>(), call.Argument<jobject>(1));
  });
}

// (long address). It may be given out again as soon as it is free.
void FreeUpcallStub(NativeCall& call) {
  AfterSuccess(call, [&](Heap::Session& session) { session.RemoveRoot(call.Argument<jlong>(1)); });
  call.Proceed();
}

// (Class event, Object). Flight Recorder keeps its settings in a static of each event class.
void ConfigureEventClass(NativeCall& call) {
  if (!call.parts().guard.is_recording()) return call.Proceed();
  const ThreadLog::Busy busy(call.parts().threads.Current(call.jni()).log());
  call.Proceed();
  AfterSuccess(call,
               [&](Heap::Session& session) { session.RescanStatics(call.Argument<jclass>(1)); });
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

// Another agent may have put a prefix before the name.
bool Is(const MethodName& method, std::string_view owner, std::string_view name) {
  return method.owner == owner && method.name.ends_with(name);
}

bool IsUnsafeStore(const MethodName& method, const VmSettings& vm) {
  return method.owner == vm.unsafe_class() &&
         method.descriptor.starts_with("(Ljava/lang/Object;JLjava/lang/Object;") &&
         !method.name.starts_with("copy");
}

bool StaysUnwrapped(const MethodName& method) {
  const std::string_view owner = method.owner;
  const std::string_view name = method.name;
  if (IsOneOf(owner, {instrument::kProbeClass, "qtrtrace/Qtr", "java/lang/Object",
                      "sun/misc/Unsafe", "jdk/internal/misc/Unsafe", "java/lang/VirtualThread",
                      "jdk/internal/vm/Continuation", "jdk/internal/reflect/Reflection",
                      "sun/reflect/Reflection", "java/util/zip/CRC32", "java/util/zip/Adler32"}) ||
      owner.starts_with("java/lang/ref/")) {
    return true;
  }
  if (owner == "java/lang/reflect/Array") return !name.ends_with("get");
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
  if (Is(method, "java/lang/Class", "initClassName") || Is(method, "java/lang/Class", "getName0"))
    return true;
  if (method.owner == "java/lang/invoke/MethodHandleNatives")
    return !method.name.starts_with("staticField");
  return IsOneOf(method.owner,
                 {"java/lang/Throwable", "java/lang/StackTraceElement", "java/lang/StackFrameInfo",
                  "java/lang/StackStreamFactory$AbstractStackWalker", "sun/management/ThreadImpl",
                  "com/sun/management/internal/Flag", "sun/management/Flag"}) &&
         !method.name.starts_with("getStackTrace");
}

}  // namespace

NativeRule RuleFor(const MethodName& method, const VmSettings& vm) {
  const auto is = [&](std::string_view owner, std::string_view name) {
    return Is(method, owner, name);
  };
  if (is("java/lang/ClassLoader", "defineClass0") &&
      method.descriptor.ends_with("ZILjava/lang/Object;)Ljava/lang/Class;")) {
    return {.around = DefineLookupClass};
  }
  if (is("java/lang/ClassLoader", "defineClass1") || is("java/lang/ClassLoader", "defineClass2")) {
    return {.around = DefineClass};
  }
  if (method.owner.ends_with("/Unsafe") && method.name.starts_with("defineAnonymousClass")) {
    return {.around = DefineAnonymousClass};
  }
  if (is("java/lang/Class", "setSigners")) return {.around = SetSigners};
  if (is("java/lang/Module", "defineModule0")) return {.around = DefineModule};
  if (IsUnsafeStore(method, vm)) return {.serves_probes = true, .around = StoreUnsafely};
  if (method.owner.starts_with("jdk/internal/foreign/abi/")) {
    if (method.name.ends_with("UpcallStub")) return {.around = MakeUpcallStub};
    if (method.name.ends_with("freeUpcallStub0")) return {.around = FreeUpcallStub};
  }
  if (is("java/lang/reflect/Array", "set")) return {.around = SetArrayElement};
  if (is("java/lang/Class", "getDeclaredFields0")) return {.around = HideThreadFields};
  if (is("jdk/jfr/internal/JVM", "setHandler") || is("jdk/jfr/internal/JVM", "setConfiguration")) {
    return {.around = ConfigureEventClass};
  }
  if (is("java/lang/Throwable", "fillInStackTrace"))
    return {.writes_arguments = true, .may_interrupt = true};
  if (is("java/lang/Thread", "start0")) return {.around = StartWithLargerStack};
  if (is("java/lang/Thread", "suspend0")) return {.around = SuspendOutsideAgent};
  if (is("java/lang/Thread", "stop0")) return {.around = StopBetweenStores};
  if (is("java/lang/Thread", "getStackTrace0")) return {.around = HideProbesInStack};
  if (is("java/lang/Thread", "dumpThreads")) return {.around = HideProbesInStacks};
  if (is("sun/management/ThreadImpl", "getThreadInfo1"))
    return {.writes_arguments = true, .around = HideProbesInFilledInfos};
  if (is("sun/management/ThreadImpl", "dumpThreads0")) {
    return {.around = method.descriptor.starts_with("([JZZI)") ? HideProbesInLimitedInfos
                                                               : HideProbesInReturnedInfos};
  }
  if (is("java/lang/System", "registerNatives")) return {.around = RegisterProbesToo};
  if (is("sun/instrument/InstrumentationImpl", "setHasRetransformableTransformers")) {
    return {.around = HookClassesLast};
  }
  return {.stays_unwrapped = StaysUnwrapped(method), .writes_arguments = WritesArguments(method)};
}

}  // namespace qtrtrace::agent
