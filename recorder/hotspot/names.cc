#include "recorder/hotspot/names.h"

#include "absl/strings/numbers.h"
#include "recorder/classfile/descriptor.h"

namespace qtrtrace::agent {
namespace {

// `.0x7f00` from JDK 15; before that `/0x` and 16 digits; in JDK 8 a slash and the class's hash.
// Only the first cannot be the end of an ordinary name.
bool IsHiddenSuffix(jvmtiEnv* jvmti, jclass type, std::string_view suffix) {
  constexpr size_t kAddressLength = std::string_view("/0x0000000800060000").size();
  suffix = suffix.substr(0, suffix.find(';'));
  if (suffix.starts_with('.')) return true;
  if (suffix.starts_with("/0x")) return suffix.size() == kAddressLength;
  Hash number = 0;
  return absl::SimpleAtoi({suffix.data() + 1, suffix.size() - 1}, &number) &&
         number == HashOf(jvmti, type);
}

}  // namespace

ClassName ClassName::Of(jvmtiEnv* jvmti, jclass type) {
  JvmtiArray<char> signature(jvmti);
  Check(jvmti->GetClassSignature(type, &signature.data, nullptr), "GetClassSignature");
  ClassName result = {std::string(classfile::ClassNameOf(signature.data))};
  const size_t suffix = result.name.find_last_of("./");
  if (suffix != std::string::npos &&
      IsHiddenSuffix(jvmti, type, std::string_view(result.name).substr(suffix))) {
    result.is_hidden = true;
    result.name.erase(suffix, result.name.find(';', suffix) - suffix);
  }
  return result;
}

MethodName MethodName::Of(jvmtiEnv* jvmti, JNIEnv* jni, jmethodID method) {
  JvmtiArray<char> name(jvmti);
  JvmtiArray<char> descriptor(jvmti);
  Check(jvmti->GetMethodName(method, &name.data, &descriptor.data, nullptr), "GetMethodName");
  return {ClassName::Of(jvmti, Local(jni, DeclaringClassOf(jvmti, method))).name, name.data,
          descriptor.data};
}

bool IsBuiltInLoader(std::string_view class_name) {
  return class_name.starts_with("jdk/internal/loader/ClassLoaders$") ||
         class_name.starts_with("sun/misc/Launcher$");
}

}  // namespace qtrtrace::agent
