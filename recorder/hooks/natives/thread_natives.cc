#include "recorder/hooks/natives/thread_natives.h"

#include "recorder/hotspot/stack_growth.h"

namespace qtrtrace::agent {

// The fields that the agent has added are the last.
void HideThreadFields(NativeCall& call) {
  call.Proceed();
  JNIEnv* jni = call.jni();
  if (jni->ExceptionCheck() != 0 || call.Argument<jboolean>(1) != 0) return;
  call.parts().guard.Run([&] {
    const AgentCalls own;
    if (ClassName::Of(call.parts().jvmti, call.Argument<jclass>(0)).name != "java/lang/Thread")
      return;
    auto* all = static_cast<jobjectArray>(call.result());
    const jsize count =
        jni->GetArrayLength(all) - static_cast<jsize>(instrument::kThreadFields.size());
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

void SuspendOutsideAgent(NativeCall& call) {
  if (IsCurrentThread(call.parts().jvmti, call.jni(), call.Argument<jthread>(0)))
    return call.Proceed();
  call.parts().gate.Pass(call.jni(), [&] { call.Proceed(); });
}

// Otherwise the exception could come between the record of a store and the store.
void StopBetweenStores(NativeCall& call) {
  const NativeParts& parts = call.parts();
  jthread thread = call.Argument<jthread>(0);
  bool has_run = false;
  if (parts.guard.is_recording() && !IsCurrentThread(parts.jvmti, call.jni(), thread)) {
    parts.guard.Run([&] {
      parts.snapshots.WhileHalted(call.jni(), [&] {
        parts.threads.AwaitLoggedStores(call.jni(), thread);
        has_run = true;
        call.Proceed();
      });
    });
  }
  if (!has_run) call.Proceed();
}

}  // namespace qtrtrace::agent
