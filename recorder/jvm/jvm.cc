#include "recorder/jvm/jvm.h"

namespace qtrtrace::agent {

bool IsCurrentThread(jvmtiEnv* jvmti, JNIEnv* jni, jthread thread) {
  const AgentCalls own;
  jthread current = nullptr;
  jvmti->GetCurrentThread(&current);
  const Local scope(jni, current);
  return thread == nullptr || jni->IsSameObject(thread, current) != 0;
}

Hash LoaderOf(jvmtiEnv* jvmti, JNIEnv* jni, jclass type) {
  jobject loader = nullptr;
  Check(jvmti->GetClassLoader(type, &loader), "GetClassLoader");
  return loader == nullptr ? 0 : HashOf(jvmti, Local(jni, loader));
}

std::string SystemProperty(jvmtiEnv* jvmti, const char* name) {
  JvmtiArray<char> value(jvmti);
  return jvmti->GetSystemProperty(name, &value.data) == JVMTI_ERROR_NONE ? value.data : "";
}

jclass DeclaringClassOf(jvmtiEnv* jvmti, jmethodID method) {
  jclass type = nullptr;
  Check(jvmti->GetMethodDeclaringClass(method, &type), "GetMethodDeclaringClass");
  return type;
}

std::span<jvmtiFrameInfo> ReadOwnStack(jvmtiEnv* jvmti, JNIEnv* jni, jint skipped,
                                       std::span<jvmtiFrameInfo> frames) {
  jthread thread = nullptr;
  jint count = 0;
  const bool is_read =
      jvmti->GetCurrentThread(&thread) == JVMTI_ERROR_NONE &&
      jvmti->GetStackTrace(Local(jni, thread), skipped, static_cast<jint>(frames.size()),
                           frames.data(), &count) == JVMTI_ERROR_NONE;
  return frames.first(is_read ? count : 0);
}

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

std::string TextOf(JNIEnv* jni, jstring text) {
  if (text == nullptr) return "";
  std::string bytes(jni->GetStringUTFLength(text), '\0');
  jni->GetStringUTFRegion(text, 0, jni->GetStringLength(text), bytes.data());
  return bytes;
}

void EnableEvent(jvmtiEnv* jvmti, jvmtiEvent event) {
  Check(jvmti->SetEventNotificationMode(JVMTI_ENABLE, event, nullptr), "SetEventNotificationMode");
}

Hash HashOf(jvmtiEnv* jvmti, jobject object) {
  jint hash = 0;
  Check(jvmti->GetObjectHashCode(object, &hash), "GetObjectHashCode");
  return hash;
}

}  // namespace qtrtrace::agent
