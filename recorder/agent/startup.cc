#include "recorder/agent/startup.h"

#include <bit>

#include "qtrtrace/status_macros.h"
#include "recorder/agent/reports.h"
#include "recorder/hooks/jni_hooks.h"
#include "recorder/hooks/probe_natives.h"
#include "recorder/jvm/jvm.h"
#include "recorder/threads/threads.h"

namespace qtrtrace::agent {

void DefineProbeClass(Recorder& recorder, JNIEnv* jni) {
  const std::string bytes = recorder.probes.ClassBytes();
  Found(jni->DefineClass(instrument::kProbeClass.data(), nullptr,
                         reinterpret_cast<const jbyte*>(bytes.data()),
                         static_cast<jsize>(bytes.size())),
        jni, "something that the probe class needs");
  if (recorder.vm.jdk == 8) RegisterProbeNatives(jni, recorder.probe_parts);
}

absl::Status StartAgent(Recorder& recorder, JNIEnv* jni) {
  const AgentCalls own;
  const std::string unsafe_name(recorder.vm.unsafe_class());
  const std::string unsafe_type = "L" + unsafe_name + ";";
  jclass unsafe_class = Found(jni->FindClass(unsafe_name.c_str()), jni, "Unsafe");
  jobject unsafe = jni->GetStaticObjectField(
      unsafe_class, Found(jni->GetStaticFieldID(unsafe_class, "theUnsafe", unsafe_type.c_str()),
                          jni, "theUnsafe"));
  recorder.headers.CheckReady();
  recorder.layout.Measure(recorder.jvmti, jni, unsafe);
  recorder.service.Create(jni);
  if (recorder.vm.jdk > 8) SilenceExhaustionEvents(recorder.java_vm, recorder.jvmti, jni);
  // Loading it from within a probe would run probes.
  jni->GetStaticMethodID(jni->FindClass("java/lang/reflect/Array"), "getLength",
                         "(Ljava/lang/Object;)I");

  jclass probes = jni->FindClass(instrument::kProbeClass.data());
  const auto set = [&](const char* name, uint32_t value) {
    jni->SetStaticIntField(probes, jni->GetStaticFieldID(probes, name, "I"),
                           static_cast<jint>(value));
  };
  const FieldInfo* component_type =
      recorder.classes.ClassOf(jni, probes).FindField("componentType", "Ljava/lang/Class;");
  set("componentTypeOffset", component_type == nullptr ? 0 : component_type->offset);
  set("elementsOffset", recorder.layout.ElementsOffset(recorder.vm.reference_size));
  set("elementShift", std::countr_zero(recorder.vm.reference_size));
  jni->SetStaticObjectField(probes, jni->GetStaticFieldID(probes, "unsafe", unsafe_type.c_str()),
                            unsafe);

  InstallJniHooks(recorder.java_vm, recorder.jvmti, recorder.guard, recorder.threads,
                  recorder.frames);
  const bool is_paused = recorder.options.begins_paused();
  if (is_paused) {
    recorder.recordings.BeginPaused(jni);
    ReportPaused(recorder.options);
  } else {
    QTR_RETURN_IF_ERROR(recorder.recordings.StartWithJvm(jni));
  }
  recorder.threads.Current(jni);
  if (const absl::Status status = recorder.service.Start(); !status.ok() && is_paused)
    Report("--pid cannot reach this JVM: " + std::string(status.message()));
  recorder.tables.awaits_start = recorder.starting_points.empty() ? 0 : 1;
  return absl::OkStatus();
}

}  // namespace qtrtrace::agent
