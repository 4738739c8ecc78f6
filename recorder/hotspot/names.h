// The names of classes and methods, without what HotSpot adds to those of hidden classes.
#pragma once

#include <string>

#include "recorder/jvm/jvm.h"

namespace qtrtrace::agent {

struct ClassName {
  static ClassName Of(jvmtiEnv* jvmti, jclass type);

  std::string name;  // As in its class file, without the suffix that makes a hidden class unique.
  bool is_hidden = false;
};

struct MethodName {
  static MethodName Of(jvmtiEnv* jvmti, JNIEnv* jni, jmethodID method);

  std::string owner;
  std::string name;
  std::string descriptor;
};

// Whether loaders of this class last as long as the JVM.
bool IsBuiltInLoader(std::string_view class_name);

}  // namespace qtrtrace::agent
