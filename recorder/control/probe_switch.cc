#include "recorder/control/probe_switch.h"

#include <chrono>
#include <thread>
#include <utility>
#include <vector>

#include "recorder/threads/interruptions.h"

namespace qtrtrace::agent {

ProbeSwitch::ProbeSwitch(jvmtiEnv* jvmti, const VmSettings& vm, ProbeConstants constants,
                         Threads& threads, ProbeForm first)
    : jvmti_(jvmti), vm_(vm), constants_(std::move(constants)), threads_(threads), form_(first) {
  vm.TuneCompilers(first == ProbeForm::kPaused);
}

// The first call comes as the JVM starts. Later, finding a class could run the program's loaders.
jclass ProbeSwitch::ProbeClass(JNIEnv* jni) {
  if (probe_class_ == nullptr) {
    probe_class_ =
        static_cast<jclass>(jni->NewGlobalRef(jni->FindClass(instrument::kProbeClass.data())));
  }
  return probe_class_;
}

void ProbeSwitch::SetMode(JNIEnv* jni, ProbeMode mode) {
  jclass type = ProbeClass(jni);
  jni->SetStaticIntField(type, jni->GetStaticFieldID(type, "mode", "I"), static_cast<jint>(mode));
}

void ProbeSwitch::Become(JNIEnv* jni, ProbeForm form) {
  form_ = form;
  vm_.TuneCompilers(form == ProbeForm::kPaused);
  jclass type = ProbeClass(jni);
  Check(jvmti_->RetransformClasses(1, &type), "RetransformClasses");
}

void ProbeSwitch::Pause(JNIEnv* jni) {
  Become(jni, ProbeForm::kPaused);
  SetMode(jni, ProbeMode::kSwitchable);
}

absl::Status ProbeSwitch::Wake(JNIEnv* jni) {
  Become(jni, ProbeForm::kRecording);
  const LocalFrame frame(jni);
  JvmtiArray<jthread> platform_threads(jvmti_);
  Check(jvmti_->GetAllThreads(&platform_threads.size, &platform_threads.data), "GetAllThreads");
  std::vector<jthread> behind(platform_threads.begin(), platform_threads.end());
  threads_.ForEachVirtual(jni, [&](jthread thread) { behind.push_back(thread); });
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
  while (true) {
    std::erase_if(behind, [&](jthread thread) { return !IsInFormerProbe(jni, thread); });
    if (behind.empty()) return absl::OkStatus();
    if (std::chrono::steady_clock::now() > deadline)
      return absl::UnavailableError("a thread is suspended in the middle of a store; resume it");
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

// Or may be between such a probe and its store.
bool ProbeSwitch::IsInFormerProbe(JNIEnv* jni, jthread thread) {
  jint state = 0;
  jint count = 0;
  jvmtiFrameInfo frames[12];
  if (jvmti_->GetThreadState(thread, &state) != JVMTI_ERROR_NONE ||
      (state & JVMTI_THREAD_STATE_RUNNABLE) == 0 ||
      jvmti_->GetStackTrace(thread, 0, std::size(frames), frames, &count) != JVMTI_ERROR_NONE) {
    return false;
  }
  for (const jvmtiFrameInfo& frame : std::span(frames, count)) {
    jboolean is_obsolete = 0;
    jclass owner = nullptr;
    if (jvmti_->IsMethodObsolete(frame.method, &is_obsolete) == JVMTI_ERROR_NONE &&
        is_obsolete != 0 &&
        jvmti_->GetMethodDeclaringClass(frame.method, &owner) == JVMTI_ERROR_NONE &&
        jni->IsSameObject(Local(jni, owner), probe_class_) != 0) {
      return true;
    }
  }
  return count > 0 && IsAtStore(jvmti_, frames[0]);
}

}  // namespace qtrtrace::agent
