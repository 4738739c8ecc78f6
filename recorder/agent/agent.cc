// The JVMTI entry point, and the events that drive the agent.

#include <vector>

#include "recorder/agent/recorder.h"
#include "recorder/agent/reports.h"
#include "recorder/agent/startup.h"
#include "recorder/hooks/native_wrappers.h"

namespace qtrtrace::agent {
namespace {

Recorder* recorder = nullptr;

template <typename Body>
void WhileRecording(Body body) {
  const AgentCalls own;
  if (recorder->guard.is_recording()) recorder->guard.Run(body);
}

void JNICALL OnVmStart(jvmtiEnv* /*jvmti*/, JNIEnv* jni) {
  recorder->guard.Run([&] { DefineProbeClass(*recorder, jni); });
}

void JNICALL OnVmInit(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread /*thread*/) {
  recorder->guard.Run([&] { StartRecording(*recorder, jni); });
}

void JNICALL OnVmDeath(jvmtiEnv* /*jvmti*/, JNIEnv* jni) {
  WhileRecording([&] {
    if (!recorder->output.stopped()) recorder->snapshots.Take(jni, Snapshots::Kind::kFinal);
  });
  recorder->output.Finish();
}

void JNICALL OnThreadStart(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread /*thread*/) {
  WhileRecording([&] { recorder->threads.Current(jni); });
}

void JNICALL OnThreadEnd(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread thread) {
  WhileRecording([&] { recorder->threads.End(jni, thread); });
}

void JNICALL OnClassLoadOrPrepare(jvmtiEnv* jvmti, JNIEnv* jni, jthread /*thread*/, jclass type) {
  WhileRecording([&] {
    const std::vector<Handle> held =
        HeldAcrossInterruption(jvmti, jni, recorder->threads.Current(jni), 0);
    Heap::Session session = recorder->threads.OpenSession(jni);
    session.Interrupt(held, [&] { session.AnnounceClass(type); });
  });
}

// Only Object's methods are bound before JNI works, and they need no wrapper.
void JNICALL OnNativeMethodBind(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread /*thread*/,
                                jmethodID method, void* function, void** bound) {
  if (jni == nullptr) return;
  const AgentCalls own;
  recorder->guard.Run([&] { *bound = WrapNative(recorder->native_parts, jni, method, function); });
}

void JNICALL OnPauseStart(jvmtiEnv* /*jvmti*/) {
  WhileRecording([] { recorder->pauses.Start(); });
}

void JNICALL OnPauseFinish(jvmtiEnv* /*jvmti*/) {
  WhileRecording([] { recorder->pauses.Finish(); });
}

void Load(JavaVM* java_vm, const Options& options) {
  if (recorder != nullptr)
    throw std::runtime_error("the agent is given twice; remove one -agentpath");
  jvmtiEnv* jvmti = NewEnvironment(java_vm, {.can_get_bytecodes = 1,
                                             .can_get_source_file_name = 1,
                                             .can_get_line_numbers = 1,
                                             .can_generate_all_class_hook_events = 1,
                                             .can_generate_native_method_bind_events = 1,
                                             .can_generate_garbage_collection_events = 1,
                                             .can_retransform_classes = 1});
  recorder = new Recorder(java_vm, jvmti, options);
  if (recorder->vm.jdk > 8) {
    const jvmtiCapabilities early = {.can_generate_early_vmstart = 1,
                                     .can_generate_early_class_hook_events = 1};
    Check(jvmti->AddCapabilities(&early), "AddCapabilities");
  }
  const jvmtiEventCallbacks callbacks = {.VMInit = OnVmInit,
                                         .VMDeath = OnVmDeath,
                                         .ThreadStart = OnThreadStart,
                                         .ThreadEnd = OnThreadEnd,
                                         .ClassLoad = OnClassLoadOrPrepare,
                                         .ClassPrepare = OnClassLoadOrPrepare,
                                         .VMStart = OnVmStart,
                                         .NativeMethodBind = OnNativeMethodBind,
                                         .GarbageCollectionStart = OnPauseStart,
                                         .GarbageCollectionFinish = OnPauseFinish};
  recorder->class_hook.Install(jvmti, callbacks);
  for (const jvmtiEvent event :
       {JVMTI_EVENT_VM_START, JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_THREAD_START,
        JVMTI_EVENT_THREAD_END, JVMTI_EVENT_CLASS_LOAD, JVMTI_EVENT_CLASS_PREPARE,
        JVMTI_EVENT_NATIVE_METHOD_BIND, JVMTI_EVENT_GARBAGE_COLLECTION_START,
        JVMTI_EVENT_GARBAGE_COLLECTION_FINISH}) {
    EnableEvent(jvmti, event);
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
