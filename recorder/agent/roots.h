// Asks the JVM for its roots.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "recorder/agent/frame_liveness.h"
#include "recorder/agent/jvm.h"

namespace qtrtrace::agent {

// A JVMTI environment that may tag objects. Its tags go when it does.
class Tagger {
 public:
  explicit Tagger(JavaVM* vm) : jvmti_(NewEnvironment(vm, {.can_tag_objects = 1})) {}
  ~Tagger() { jvmti_->DisposeEnvironment(); }
  Tagger(const Tagger&) = delete;
  Tagger& operator=(const Tagger&) = delete;

  jvmtiEnv* operator->() const { return jvmti_; }
  // Visits a new local reference to each object that has one of the tags.
  void ForEachTagged(std::span<const jlong> tags,
                     absl::FunctionRef<void(jobject, jlong)> visit) const;

 private:
  jvmtiEnv* const jvmti_;
};

struct Root {
  jobject object = nullptr;  // A local reference.
  RootKind kind = RootKind::kVm;
};

class RootFinder {
 public:
  RootFinder(JavaVM* vm, jvmtiEnv* jvmti, const CodeStore& code)
      : vm_(vm), jvmti_(jvmti), code_(code) {}

  // The JVM reports the frames of a parked virtual thread only on visiting the thread. Thread-safe.
  void AddVirtualThread(JNIEnv* jni, uint32_t index, jthread thread);
  void RemoveVirtualThread(JNIEnv* jni, uint32_t index);

  // Calls `at_safepoint` once, while all threads are stopped. It must not use JNI or JVMTI.
  std::vector<Root> Find(JNIEnv* jni, absl::FunctionRef<void()> at_safepoint);

 private:
  JavaVM* const vm_;
  jvmtiEnv* const jvmti_;
  const CodeStore& code_;
  std::mutex mutex_;
  absl::flat_hash_map<uint32_t, jweak> virtual_threads_;
};

}  // namespace qtrtrace::agent
