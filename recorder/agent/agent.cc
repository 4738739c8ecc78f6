// The JVMTI entry point, and the events that drive the agent.

#include <cstdlib>
#include <mutex>

#include "libtrace/platform/process.h"
#include "recorder/agent/recorder.h"
#include "recorder/agent/reports.h"
#include "recorder/agent/startup.h"
#include "recorder/hooks/class_events.h"
#include "recorder/hooks/jvmti_hooks.h"
#include "recorder/hooks/natives/identity_hashes.h"
#include "recorder/hooks/natives/native_wrappers.h"

namespace qtrtrace::agent {
namespace {

ProcessId recorded_process = 0;  // Not a child that it has forked.

template <typename Body>
void WhileRecording(Body body) {
  const AgentCalls own;
  if (recorder->guard.is_recording()) recorder->guard.Run(body);
}

template <typename Body>
void AlsoWhilePaused(Body body) {
  const AgentCalls own;
  if (recorder->guard.is_ready()) recorder->guard.Run(body);
}

void JNICALL OnVmStart(jvmtiEnv* /*jvmti*/, JNIEnv* jni) {
  recorder->guard.Run([&] { DefineProbeClass(*recorder, jni); });
}

[[noreturn]] void Refuse(const Options& options, std::string_view why) {
  ReportError(options, why);
  // Returning an error would make the JVM add several lines that say less.
  std::_Exit(EXIT_FAILURE);
}

// With a full heap the launcher cannot shut the JVM down, and native code may call exit.
void OnExit() {
  if (CurrentProcessId() == recorded_process) recorder->service.CloseFromOutside();
}

// The file is made only now, so that a JVM that cannot start replaces no trace.
void JNICALL OnVmInit(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread /*thread*/) {
  if (recorder->guard.failure().ok()) {
    const absl::Status status = recorder->guard.Run([&] { return StartAgent(*recorder, jni); });
    if (!status.ok()) Refuse(recorder->options, std::string(status.message()));
  }
  if (!recorder->guard.is_ready()) {
    return ReportError(recorder->options, "recording cannot start: " +
                                              std::string(recorder->guard.failure().message()));
  }
  recorded_process = CurrentProcessId();
  std::atexit(OnExit);
}

void JNICALL OnVmDeath(jvmtiEnv* /*jvmti*/, JNIEnv* jni) {
  AlsoWhilePaused([&] { recorder->recordings.Close(jni); });
  for (const auto* patterns : {&recorder->spans, &recorder->starting_points}) {
    for (const std::string& glob : patterns->Matched()) ReportMatch(recorder->options, glob);
  }
}

void JNICALL OnResourceExhausted(jvmtiEnv* jvmti, JNIEnv* jni, jint flags, const void* /*reserved*/,
                                 const char* description) {
  if (!AgentCalls::AreUnderWay()) {
    WhileRecording([&] {
      recorder->out_of_memory.Log(jni, description,
                                  (flags & JVMTI_RESOURCE_EXHAUSTED_JAVA_HEAP) != 0);
    });
  }
  if (!recorder->vm.exits_on_out_of_memory || (flags & JVMTI_RESOURCE_EXHAUSTED_THREADS) != 0)
    return;
  // As -XX:+ExitOnOutOfMemoryError would have done, without telling agents.
  constexpr int kExitStatus = 3;
  static std::mutex first_only;
  first_only.lock();
  OnVmDeath(jvmti, jni);
  WriteLine(Stream::kOutput,
            std::string("Terminating due to java.lang.OutOfMemoryError: ") + description);
  std::_Exit(kExitStatus);
}

void JNICALL OnThreadStart(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread /*thread*/) {
  AlsoWhilePaused([&] { recorder->threads.Current(jni); });
}

void JNICALL OnThreadEnd(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread thread) {
  AlsoWhilePaused([&] { recorder->threads.End(jni, thread); });
}

void JNICALL OnClassLoad(jvmtiEnv* jvmti, JNIEnv* jni, jthread /*thread*/, jclass type) {
  WhileRecording([&] { OnClassLoaded(jvmti, jni, recorder->threads, type); });
}

void JNICALL OnClassPrepare(jvmtiEnv* jvmti, JNIEnv* jni, jthread /*thread*/, jclass type) {
  WhileRecording([&] { OnClassPrepared(jvmti, jni, recorder->threads, type); });
}

void JNICALL OnNativeMethodBind(jvmtiEnv* /*jvmti*/, JNIEnv* jni, jthread /*thread*/,
                                jmethodID method, void* function, void** bound) {
  if (function == reinterpret_cast<void*>(recorder->structs.HashCodeFunction()))
    *bound = HashCodeEntry();
  // Only Object's methods are bound before JNI works, and they need no other wrapper.
  if (jni == nullptr || *bound != function) return;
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
  // A child that is started with its parent's arguments may also inherit JAVA_TOOL_OPTIONS.
  if (recorder != nullptr && recorder->options == options) return;
  if (recorder != nullptr)
    throw std::runtime_error("the agent is given twice; remove one -agentpath");
  jvmtiEnv* jvmti = NewEnvironment(java_vm, {.can_get_bytecodes = 1,
                                             .can_get_source_file_name = 1,
                                             .can_get_line_numbers = 1,
                                             .can_generate_all_class_hook_events = 1,
                                             .can_generate_native_method_bind_events = 1,
                                             .can_generate_garbage_collection_events = 1,
                                             .can_get_constant_pool = 1,
                                             .can_retransform_classes = 1,
                                             .can_generate_resource_exhaustion_heap_events = 1,
                                             .can_generate_resource_exhaustion_threads_events = 1});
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
                                         .ClassLoad = OnClassLoad,
                                         .ClassPrepare = OnClassPrepare,
                                         .VMStart = OnVmStart,
                                         .NativeMethodBind = OnNativeMethodBind,
                                         .ResourceExhausted = OnResourceExhausted,
                                         .GarbageCollectionStart = OnPauseStart,
                                         .GarbageCollectionFinish = OnPauseFinish};
  recorder->class_hook.Install(jvmti, callbacks);
  InstallIdentityHashes(recorder->native_parts, recorder->structs.HashCodeFunction());
  InstallJvmtiHooks(java_vm, jvmti, recorder->gate, recorder->frames);
  for (const jvmtiEvent event :
       {JVMTI_EVENT_VM_START, JVMTI_EVENT_VM_INIT, JVMTI_EVENT_VM_DEATH, JVMTI_EVENT_THREAD_START,
        JVMTI_EVENT_THREAD_END, JVMTI_EVENT_CLASS_LOAD, JVMTI_EVENT_CLASS_PREPARE,
        JVMTI_EVENT_NATIVE_METHOD_BIND, JVMTI_EVENT_GARBAGE_COLLECTION_START,
        JVMTI_EVENT_GARBAGE_COLLECTION_FINISH, JVMTI_EVENT_RESOURCE_EXHAUSTED}) {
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
    qtrtrace::agent::Refuse(options.value_or(Options()), error.what());
  }
}
