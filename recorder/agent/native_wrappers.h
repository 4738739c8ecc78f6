// Stands between the JVM and native methods. A native method holds its arguments until it returns,
// what it returns may be new, and some of the JDK's write references or define classes unseen.
#pragma once

#include <span>
#include <string_view>

#include "recorder/agent/jvm.h"

namespace qtrtrace::agent {

// One call of a wrapped method.
class NativeCall {
 public:
  virtual ~NativeCall() = default;

  virtual JNIEnv* jni() const = 0;
  // Argument 0 is the receiver, or the class of a static method.
  template <typename T>
  T& Argument(size_t index) const {
    return *static_cast<T*>(ArgumentAddress(index));
  }
  virtual jobject& result() = 0;
  // Runs the method itself, with the arguments as they are now.
  virtual void Proceed() = 0;

 private:
  virtual void* ArgumentAddress(size_t index) const = 0;
};

// The address to bind the method to: `function` itself if it needs no wrapper.
void* WrapNative(JNIEnv* jni, jmethodID method, void* function);

}  // namespace qtrtrace::agent
