#include "recorder/hotspot/names.h"

#include <cctype>

#include "recorder/classfile/descriptor.h"

namespace qtrtrace::agent {

ClassName ClassName::Of(jvmtiEnv* jvmti, jclass type) {
  JvmtiArray<char> signature(jvmti);
  Check(jvmti->GetClassSignature(type, &signature.data, nullptr), "GetClassSignature");
  ClassName result = {std::string(classfile::ClassNameOf(signature.data))};
  // The suffix is `.0x7f00` from JDK 15, and `/0x7f00` or `/1234` before.
  const size_t suffix = result.name.find_last_of("./");
  if (suffix != std::string::npos &&
      std::isdigit(static_cast<unsigned char>(result.name[suffix + 1])) != 0) {
    result.is_hidden = true;
    result.name.erase(suffix, result.name.find(';', suffix) - suffix);
  }
  return result;
}

MethodName MethodName::Of(jvmtiEnv* jvmti, JNIEnv* jni, jmethodID method) {
  JvmtiArray<char> name(jvmti);
  JvmtiArray<char> descriptor(jvmti);
  jclass owner = nullptr;
  Check(jvmti->GetMethodName(method, &name.data, &descriptor.data, nullptr), "GetMethodName");
  Check(jvmti->GetMethodDeclaringClass(method, &owner), "GetMethodDeclaringClass");
  return {ClassName::Of(jvmti, Local(jni, owner)).name, name.data, descriptor.data};
}

}  // namespace qtrtrace::agent
