#include "recorder/hooks/class_hook.h"

#include <cstring>

#include "recorder/hotspot/names.h"

namespace qtrtrace::agent {

void ClassHook::Install(jvmtiEnv* jvmti, jvmtiEventCallbacks callbacks) {
  callbacks.ClassFileLoadHook = OnClassFileLoad;
  Check(jvmti->SetEnvironmentLocalStorage(this), "SetEnvironmentLocalStorage");
  Check(jvmti->SetEventCallbacks(&callbacks, sizeof callbacks), "SetEventCallbacks");
  EnableEvent(jvmti, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK);
  environment_ = jvmti;
}

void ClassHook::MoveLast() {
  Install(NewEnvironment(java_vm_, {.can_retransform_classes = 1}), {});
}

std::optional<std::string> ClassHook::Rewrite(jvmtiEnv* jvmti, JNIEnv* jni, jobject loader,
                                              instrument::ClassRewriter::Input input) {
  if (loader != nullptr) {
    const AgentCalls own;
    input.loader = HashOf(jvmti, loader);
    input.has_mortal_loader =
        !IsBuiltInLoader(ClassName::Of(jvmti, Local(jni, jni->GetObjectClass(loader))).name);
  }
  return rewriter_.Rewrite(
      input, [&](const auto& method) { code_.Add({input.loader, input.is_hidden}, method); });
}

void JNICALL ClassHook::OnClassFileLoad(jvmtiEnv* jvmti, JNIEnv* jni, jclass /*redefined*/,
                                        jobject loader, const char* name, jobject /*domain*/,
                                        jint length, const unsigned char* bytes, jint* new_length,
                                        unsigned char** new_bytes) {
  void* storage = nullptr;
  jvmti->GetEnvironmentLocalStorage(&storage);
  ClassHook& hook = *static_cast<ClassHook*>(storage);
  if (jvmti != hook.environment_) return;
  hook.guard_.Run([&] {
    const bool is_probe_class =
        loader == nullptr && name != nullptr && name == instrument::kProbeClass;
    const auto rewritten =
        is_probe_class
            ? hook.probe_class_()
            : hook.Rewrite(jvmti, jni, loader,
                           {{reinterpret_cast<const char*>(bytes), static_cast<size_t>(length)},
                            name == nullptr ? "a class without a name" : name});
    if (!rewritten) return;
    *new_length = static_cast<jint>(rewritten->size());
    Check(jvmti->Allocate(*new_length, new_bytes), "Allocate");
    std::memcpy(*new_bytes, rewritten->data(), rewritten->size());
  });
}

}  // namespace qtrtrace::agent
