#include "recorder/jvm/jvm.h"

namespace qtrtrace::agent {

bool IsInitialized(jvmtiEnv* jvmti, jclass type) {
  jint status = 0;
  Check(jvmti->GetClassStatus(type, &status), "GetClassStatus");
  return (status & JVMTI_CLASS_STATUS_INITIALIZED) != 0;
}

jvmtiEnv* NewEnvironment(JavaVM* java_vm, const jvmtiCapabilities& capabilities) {
  jvmtiEnv* jvmti = nullptr;
  if (java_vm->GetEnv(reinterpret_cast<void**>(&jvmti), JVMTI_VERSION_1_2) != JNI_OK) {
    throw std::runtime_error(std::string("this JVM lacks JVMTI") + kUseSupportedJvm);
  }
  Check(jvmti->AddCapabilities(&capabilities), "AddCapabilities");
  return jvmti;
}

void EnableEvent(jvmtiEnv* jvmti, jvmtiEvent event) {
  Check(jvmti->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr), "SetEventNotificationMode");
}

Handle HashOf(jvmtiEnv* jvmti, jobject object) {
  jint hash = 0;
  Check(jvmti->GetObjectHashCode(object, &hash), "GetObjectHashCode");
  return hash;
}

}  // namespace qtrtrace::agent
