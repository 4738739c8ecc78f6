#include "recorder/agent/class_hook.h"

#include <atomic>
#include <cstring>

#include "recorder/agent/recorder.h"

namespace qtrtrace::agent {
namespace {

std::atomic<jvmtiEnv*> hooking_environment = nullptr;

void JNICALL OnClassFileLoad(jvmtiEnv* jvmti, JNIEnv* /*jni*/, jclass /*redefined*/, jobject loader,
                             const char* name, jobject /*domain*/, jint length,
                             const unsigned char* bytes, jint* new_length,
                             unsigned char** new_bytes) {
  if (jvmti != hooking_environment) return;
  Guarded([&] {
    Recorder& recorder = Recorder::Get();
    const auto rewritten =
        recorder.Rewrite({{reinterpret_cast<const char*>(bytes), static_cast<size_t>(length)},
                          name == nullptr ? "a class without a name" : name,
                          loader == nullptr ? instrument::kBootLoader : HashOf(jvmti, loader)});
    if (!rewritten) return;
    *new_length = static_cast<jint>(rewritten->size());
    Check(jvmti->Allocate(*new_length, new_bytes), "Allocate");
    std::memcpy(*new_bytes, rewritten->data(), rewritten->size());
  });
}

}  // namespace

void InstallClassHook(jvmtiEnv* jvmti, jvmtiEventCallbacks& callbacks) {
  callbacks.ClassFileLoadHook = OnClassFileLoad;
  Check(jvmti->SetEventCallbacks(&callbacks, sizeof callbacks), "SetEventCallbacks");
  Check(jvmti->SetEventNotificationMode(JVMTI_ENABLE, JVMTI_EVENT_CLASS_FILE_LOAD_HOOK, nullptr),
        "SetEventNotificationMode");
  hooking_environment = jvmti;
}

void MoveClassHookLast() {
  jvmtiEnv* jvmti = NewEnvironment(Recorder::Get().java_vm, {.can_retransform_classes = 1});
  jvmtiEventCallbacks callbacks = {};
  InstallClassHook(jvmti, callbacks);
}

}  // namespace qtrtrace::agent
