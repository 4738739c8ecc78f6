// The JVMTI entry point, and the events that drive the agent.

#include <jvmti.h>

#include <mutex>
#include <vector>

#include "recorder/agent/class_hook.h"
#include "recorder/agent/heap_gauge.h"
#include "recorder/agent/native_wrappers.h"
#include "recorder/agent/recorder.h"
#include "recorder/agent/reports.h"
#include "recorder/agent/startup.h"
#include "recorder/agent/thread_context.h"

namespace qtrtrace::agent {
namespace {

void JNICALL OnVmStart(jvmtiEnv* /*jvmti*/, JNIEnv* jni) {
  Guarded([&] { DefineProbeClass(jni); });
}

void JNICALL OnVmInit(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread /*thread*/) {
  Guarded([&] { StartRecording(jni); });
}

void JNICALL OnVmDeath(jvmtiEnv* /*jvmti*/, JNIEnv* jni) {
  Recorder& recorder = Recorder::Get();
  Guarded([&] {
    const AgentCalls own;
    if (recorder.is_recording && !recorder.output.stopped())
      recorder.snapshots.Take(jni, Snapshots::Kind::kFinal);
  });
  recorder.output.Finish();
}

template <typename Body>
void WhileRecording(Body body) {
  const AgentCalls own;
  if (Recorder::Get().is_recording) Guarded(body);
}

void JNICALL OnThreadStart(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread /*thread*/) {
  WhileRecording([&] { ThreadContext::Current(jni); });
}

void JNICALL OnThreadEnd(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread thread) {
  WhileRecording([&] { ThreadContext::End(jni, thread); });
}

void JNICALL OnClassLoadOrPrepare(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread /*thread*/,
                                  jclass type) {
  WhileRecording([&] {
    const std::vector<Handle> held = HeldAcrossInterruption(jni, 0);
    Heap::Session session(Recorder::Get().heap, jni, ThreadContext::Current(jni).log());
    session.Interrupt(held, [&] { session.AnnounceClass(type); });
  });
}

// Only Object's methods are bound before JNI works, and they need no wrapper.
void JNICALL OnNativeMethodBind(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread /*thread*/,
                                jmethodID method, void* function, void** bound) {
  const AgentCalls own;
  if (jni != nullptr) Guarded([&] { *bound = WrapNative(jni, method, function); });
}

// The collector's callbacks run on one thread at a time, and may not use JNI or wait.
Pause current_pause;

HeapGauge& Gauge() {
  static HeapGauge& gauge = *new HeapGauge(Recorder::Get().structs);
  return gauge;
}

void JNICALL OnPauseStart(jvmtiEnv* /*jvmti*/) {
  WhileRecording([] {
    current_pause = {.start_nanos = Recorder::Get().clock.NanosSinceStart()};
    Gauge().Start(current_pause);
  });
}

void JNICALL OnPauseFinish(jvmtiEnv* /*jvmti*/) {
  WhileRecording([] {
    Recorder& recorder = Recorder::Get();
    static ThreadLog& log = recorder.sequencer.AddLog(/*may_wait=*/false);
    current_pause.duration_nanos = recorder.clock.NanosSinceStart() - current_pause.start_nanos;
    Gauge().Finish(current_pause);
    const uint32_t pause = recorder.definitions.Add(current_pause);
    log.RaiseEpoch();
    log.Log(EventKind::kCollection, pause, {});
  });
}

void Load(JavaVM* java_vm, const Options& options) {
  if (Recorder::Exists())
    throw std::runtime_error("the agent is given twice; remove one -agentpath");
  jvmtiEnv* jvmti = NewEnvironment(java_vm, {.can_get_bytecodes = 1,
                                             .can_get_source_file_name = 1,
                                             .can_get_line_numbers = 1,
                                             .can_generate_all_class_hook_events = 1,
                                             .can_generate_native_method_bind_events = 1,
                                             .can_generate_garbage_collection_events = 1,
                                             .can_retransform_classes = 1});
  if (Recorder::Create(java_vm, jvmti, options).vm.jdk > 8) {
    const jvmtiCapabilities early = {.can_generate_early_vmstart = 1,
                                     .can_generate_early_class_hook_events = 1};
    Check(jvmti->AddCapabilities(&early), "AddCapabilities");
  }
  jvmtiEventCallbacks callbacks = {.VMInit = OnVmInit,
                                   .VMDeath = OnVmDeath,
                                   .ThreadStart = OnThreadStart,
                                   .ThreadEnd = OnThreadEnd,
                                   .ClassLoad = OnClassLoadOrPrepare,
                                   .ClassPrepare = OnClassLoadOrPrepare,
                                   .VMStart = OnVmStart,
                                   .NativeMethodBind = OnNativeMethodBind,
                                   .GarbageCollectionStart = OnPauseStart,
                                   .GarbageCollectionFinish = OnPauseFinish};
  InstallClassHook(jvmti, callbacks);
  for (const jvmtiEvent event :
       {JVMTI_EVENT_VM_START, JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_THREAD_START,
        JVMTI_EVENT_THREAD_END, JVMTI_EVENT_CLASS_LOAD, JVMTI_EVENT_CLASS_PREPARE,
        JVMTI_EVENT_NATIVE_METHOD_BIND, JVMTI_EVENT_GARBAGE_COLLECTION_START,
        JVMTI_EVENT_GARBAGE_COLLECTION_FINISH}) {
    Check(jvmti->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr),
          "SetEventNotificationMode");
  }
}

}  // namespace
}  // namespace qtrtrace::agent

// NOLINTNEXTLINE(readability-non-const-parameter): JVMTI declares it so.
extern "C" JNIEXPORT jint JNICALL Agent_OnLoad(JavaVM* java_vm, char* text, void* /*reserved*/) {
  using qtrtrace::agent::Options;
  const absl::StatusOr<Options> options = Options::Parse(text == nullptr ? "" : text);
  try {
    if (!options.ok()) throw std::runtime_error(std::string(options.status().message()));
    qtrtrace::agent::Load(java_vm, *options);
    return JNI_OK;
  } catch (const std::exception& error) {
    qtrtrace::agent::ReportError(options.value_or(Options()), error.what());
    // Returning an error would make the JVM add several lines that say less.
    std::_Exit(EXIT_FAILURE);
  }
}
