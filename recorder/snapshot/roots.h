// Asks the JVM for its roots.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "qtrtrace/snapshot.h"
#include "recorder/heap/frames.h"
#include "recorder/jvm/jvm.h"
#include "recorder/snapshot/frame_liveness.h"
#include "recorder/threads/threads.h"

namespace qtrtrace::agent {

// A JVMTI environment that may tag objects. Its tags go when it does.
class Tagger {
 public:
  explicit Tagger(JavaVM* vm) : jvmti_(NewEnvironment(vm, {.can_tag_objects = 1})) {}
  ~Tagger() { jvmti_->DisposeEnvironment(); }
  Tagger(const Tagger&) = delete;
  Tagger& operator=(const Tagger&) = delete;

  jvmtiEnv* get() const { return jvmti_; }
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
  std::optional<FrameRoot> frame;  // One that holds it, if any. Its `object` is not set.
};

class RootFinder {
 public:
  RootFinder(JavaVM* vm, jvmtiEnv* jvmti, const CodeStore& code, Frames& frames, Threads& threads)
      : vm_(vm), jvmti_(jvmti), code_(code), frames_(frames), threads_(threads) {}

  // Calls `at_safepoint` once, while all threads are stopped. It must not use JNI or JVMTI.
  std::vector<Root> Find(JNIEnv* jni, absl::FunctionRef<void()> at_safepoint);

 private:
  JavaVM* const vm_;
  jvmtiEnv* const jvmti_;
  const CodeStore& code_;
  Frames& frames_;
  Threads& threads_;
};

}  // namespace qtrtrace::agent
