#include "recorder/hooks/jvmti_hooks.h"

#include <algorithm>
#include <span>

namespace qtrtrace::agent {
namespace {

using SuspendAll = jvmtiError (*)(jvmtiEnv*, jint, const jthread*);

// JVMTI's functions take no argument of the agent's own, so they find these here.
struct {
  JavaVM* java_vm = nullptr;
  SuspensionGate* gate = nullptr;
  decltype(jvmtiInterface_1_::SuspendThread) suspend_thread = nullptr;
  decltype(jvmtiInterface_1_::SuspendThreadList) suspend_list = nullptr;
  SuspendAll suspend_virtual_threads = nullptr;
} suspension;
struct {
  Frames* frames = nullptr;
  decltype(jvmtiInterface_1_::RedefineClasses) redefine = nullptr;
  decltype(jvmtiInterface_1_::RetransformClasses) retransform = nullptr;
} redefinition;

jvmtiError JNICALL RedefineClasses(jvmtiEnv* jvmti, jint count,
                                   const jvmtiClassDefinition* classes) {
  const jvmtiError error = redefinition.redefine(jvmti, count, classes);
  redefinition.frames->Forget();
  return error;
}

jvmtiError JNICALL RetransformClasses(jvmtiEnv* jvmti, jint count, const jclass* classes) {
  const jvmtiError error = redefinition.retransform(jvmti, count, classes);
  redefinition.frames->Forget();
  return error;
}

// A thread that suspends itself must not keep others from the gate.
jvmtiError Suspend(jvmtiEnv* jvmti, std::span<const jthread> threads,
                   absl::FunctionRef<jvmtiError()> suspend) {
  JNIEnv* jni = nullptr;
  if (suspension.java_vm->GetEnv(reinterpret_cast<void**>(&jni), JNI_VERSION_1_2) != JNI_OK ||
      std::ranges::any_of(threads,
                          [&](jthread thread) { return IsCurrentThread(jvmti, jni, thread); })) {
    return suspend();
  }
  jvmtiError error = JVMTI_ERROR_NONE;
  suspension.gate->Pass(jni, [&] { error = suspend(); });
  return error;
}

jvmtiError JNICALL SuspendThread(jvmtiEnv* jvmti, jthread thread) {
  return Suspend(jvmti, {&thread, 1}, [&] { return suspension.suspend_thread(jvmti, thread); });
}

jvmtiError JNICALL SuspendThreadList(jvmtiEnv* jvmti, jint count, const jthread* threads,
                                     jvmtiError* results) {
  return Suspend(jvmti, {threads, threads == nullptr ? 0 : static_cast<size_t>(std::max(count, 0))},
                 [&] { return suspension.suspend_list(jvmti, count, threads, results); });
}

jvmtiError JNICALL SuspendAllVirtualThreads(jvmtiEnv* jvmti, jint count,
                                            const jthread* exceptions) {
  return Suspend(jvmti, {},
                 [&] { return suspension.suspend_virtual_threads(jvmti, count, exceptions); });
}

}  // namespace

// All environments share one table, so this reaches agents that were loaded earlier too.
void InstallJvmtiHooks(JavaVM* java_vm, jvmtiEnv* jvmti, SuspensionGate& gate, Frames& frames) {
  auto* table = const_cast<jvmtiInterface_1_*>(jvmti->functions);
  // Function 118 has no name in the headers before JDK 19, and is null in those JVMs.
  constexpr size_t kSuspendAllVirtualThreads = 117;
  SuspendAll& suspend_all = reinterpret_cast<SuspendAll*>(table)[kSuspendAllVirtualThreads];
  suspension = {java_vm, &gate, table->SuspendThread, table->SuspendThreadList, suspend_all};
  redefinition = {&frames, table->RedefineClasses, table->RetransformClasses};
  table->RedefineClasses = RedefineClasses;
  table->RetransformClasses = RetransformClasses;
  table->SuspendThread = SuspendThread;
  table->SuspendThreadList = SuspendThreadList;
  if (suspend_all != nullptr) suspend_all = SuspendAllVirtualThreads;
}

}  // namespace qtrtrace::agent
