#include "recorder/agent/startup.h"

#include <bit>
#include <chrono>

#include "recorder/hooks/jni_hooks.h"
#include "recorder/hooks/probe_natives.h"
#include "recorder/jvm/jvm.h"
#include "recorder/threads/threads.h"

namespace qtrtrace::agent {
namespace {

// The first word of the command, or a jar, which is then the class path and may have spaces.
std::string ProgramOf(jvmtiEnv* jvmti) {
  const std::string command = SystemProperty(jvmti, "sun.java.command") + " ";
  std::string class_path = SystemProperty(jvmti, "java.class.path");
  if (command.starts_with(class_path + " ")) return class_path;
  return command.substr(0, command.find(' '));
}

RunInfo DescribeRun(const Recorder& recorder) {
  const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
  return {.detail = recorder.options.detail,
          .producer = "qtr-record " QTRTRACE_VERSION,
          .jvm = SystemProperty(recorder.jvmti, "java.vm.name") + " " +
                 SystemProperty(recorder.jvmti, "java.vm.version"),
          .program = ProgramOf(recorder.jvmti),
          .vm_flags = recorder.vm.changed_flags,
          .start_unix_nanos = now.count() - recorder.clock.NanosSinceStart(),
          .object_alignment = recorder.vm.object_alignment,
          .has_stacks = recorder.options.has_stacks};
}

}  // namespace

void DefineProbeClass(Recorder& recorder, JNIEnv* jni) {
  const std::string& bytes = recorder.class_hook.probe_class();
  Found(jni->DefineClass(instrument::kProbeClass.data(), nullptr,
                         reinterpret_cast<const jbyte*>(bytes.data()),
                         static_cast<jsize>(bytes.size())),
        jni, "something that the probe class needs");
  if (recorder.vm.jdk == 8) RegisterProbeNatives(jni, recorder.probe_parts);
}

void StartRecording(Recorder& recorder, JNIEnv* jni) {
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
  jfieldID gate = jni->GetStaticFieldID(probes, "unsafe", unsafe_type.c_str());

  recorder.definitions.Set(DescribeRun(recorder));
  recorder.definitions.Add(Thread{.name = "JVM"});
  InstallJniHooks(recorder.java_vm, recorder.jvmti, recorder.guard, recorder.threads,
                  recorder.frames);
  recorder.snapshots.AnnounceInitialHeap(jni, [&] {
    recorder.guard.BeginRecording();
    jni->SetStaticObjectField(probes, gate, unsafe);
  });
  recorder.threads.Current(jni);
  recorder.service.Start();
}

}  // namespace qtrtrace::agent
