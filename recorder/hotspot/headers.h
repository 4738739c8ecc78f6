#pragma once

#include <cstdint>
#include <optional>

#include "recorder/hotspot/names.h"
#include "recorder/hotspot/vm_settings.h"
#include "recorder/jvm/jvm.h"

namespace qtrtrace::agent {

// Reads and writes the hash in an object's header, as the probes do. It borrows the functions
// behind Unsafe's native methods, since only the VM can touch an object safely.
class Headers {
 public:
  explicit Headers(const VmSettings& vm) : vm_(vm) {}

  // Show it every native method that is bound.
  void Notice(const MethodName& method, void* function);
  // Throws if the JVM has not bound what it needs.
  void CheckReady() const;

  // 0 if the object has no hash yet; nothing if the header is away in another thread or a monitor.
  std::optional<Hash> Peek(JNIEnv* jni, jobject object) const;
  // Fails if the object has a hash or is locked.
  bool Install(JNIEnv* jni, jobject object, Hash hash) const;

 private:
  Hash HashIn(uint64_t header) const { return header >> vm_.hash_shift & kHashMask; }

  const VmSettings& vm_;
  jlong (*get_long_)(JNIEnv*, jobject, jobject, jlong) = nullptr;
  jboolean (*compare_and_set_)(JNIEnv*, jobject, jobject, jlong, jlong, jlong) = nullptr;
};

}  // namespace qtrtrace::agent
