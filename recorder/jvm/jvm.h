// Small conveniences over JNI and JVMTI.
#pragma once

#include <jvmti.h>

#include <span>
#include <stdexcept>
#include <string>

#include "recorder/log/hashes.h"

namespace qtrtrace::agent {

inline void Check(jvmtiError error, const char* call) {
  if (error != JVMTI_ERROR_NONE) {
    throw std::runtime_error(std::string(call) + " failed with JVMTI error " +
                             std::to_string(error));
  }
}

template <typename T>
T Found(T result, JNIEnv* jni, const char* what) {
  if (result != nullptr) return result;
  jni->ExceptionClear();
  throw std::runtime_error(std::string("this JDK lacks ") + what);
}

// Receives an array that JVMTI allocates.
template <typename T>
class JvmtiArray {
 public:
  explicit JvmtiArray(jvmtiEnv* jvmti) : jvmti_(jvmti) {}
  ~JvmtiArray() { jvmti_->Deallocate(reinterpret_cast<unsigned char*>(data)); }
  JvmtiArray(const JvmtiArray&) = delete;
  JvmtiArray& operator=(const JvmtiArray&) = delete;

  T* begin() const { return data; }
  T* end() const { return data + size; }

  T* data = nullptr;
  jint size = 0;

 private:
  jvmtiEnv* jvmti_;
};

// Deletes a local reference at the end of its scope.
template <typename T = jobject>
class Local {
 public:
  Local(JNIEnv* jni, T object) : jni_(jni), object_(object) {}
  ~Local() {
    if (object_ != nullptr) jni_->DeleteLocalRef(object_);
  }
  Local(const Local&) = delete;
  Local& operator=(const Local&) = delete;

  operator T() const { return object_; }  // NOLINT(google-explicit-constructor)

 private:
  JNIEnv* jni_;
  T object_;
};

// While one exists, the thread's JNI calls are not taken for the program's.
class AgentCalls {
 public:
  AgentCalls() { ++depth_; }
  ~AgentCalls() { --depth_; }
  AgentCalls(const AgentCalls&) = delete;
  AgentCalls& operator=(const AgentCalls&) = delete;

  static bool AreUnderWay() { return depth_ > 0; }

 private:
  static inline thread_local int depth_ = 0;
};

jvmtiEnv* NewEnvironment(JavaVM* java_vm, const jvmtiCapabilities& capabilities);

// In modified UTF-8; empty for null.
std::string TextOf(JNIEnv* jni, jstring text);

std::string SystemProperty(jvmtiEnv* jvmti, const char* name);  // Empty if it is not set.

void EnableEvent(jvmtiEnv* jvmti, jvmtiEvent event);

// Gives the object a hash of the VM's if it has none.
Hash HashOf(jvmtiEnv* jvmti, jobject object);

inline constexpr jint kMostLocalReferences = 65536;  // That HotSpot grants.

// Frees the local references made in its scope.
class LocalFrame {
 public:
  explicit LocalFrame(JNIEnv* jni) : jni_(jni) { jni->PushLocalFrame(kMostLocalReferences); }
  ~LocalFrame() { jni_->PopLocalFrame(nullptr); }
  LocalFrame(const LocalFrame&) = delete;
  LocalFrame& operator=(const LocalFrame&) = delete;

 private:
  JNIEnv* jni_;
};

inline constexpr char kUseSupportedJvm[] = "; record with OpenJDK 8, 11, 17, 21 or 25";

bool IsCurrentThread(jvmtiEnv* jvmti, JNIEnv* jni, jthread thread);  // Null means the current one.
// The hash of the class's loader, or 0 for the boot loader.
Hash LoaderOf(jvmtiEnv* jvmti, JNIEnv* jni, jclass type);
jclass DeclaringClassOf(jvmtiEnv* jvmti, jmethodID method);
// Fills `frames` from the calling thread's stack, without its top `skipped`, and returns that part.
std::span<jvmtiFrameInfo> ReadOwnStack(jvmtiEnv* jvmti, JNIEnv* jni, jint skipped,
                                       std::span<jvmtiFrameInfo> frames);
bool IsInitialized(jvmtiEnv* jvmti, jclass type);

}  // namespace qtrtrace::agent
