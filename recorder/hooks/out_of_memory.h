#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "recorder/heap/frames.h"
#include "recorder/threads/threads.h"

namespace qtrtrace::agent {

// Logs the errors that the VM throws when it has no room. Thread-safe.
class OutOfMemoryLog {
 public:
  OutOfMemoryLog(jvmtiEnv* jvmti, const VmSettings& vm, const ObjectLayout& layout,
                 const CodeStore& code, DefinitionQueue& definitions, Frames& frames,
                 Threads& threads)
      : jvmti_(jvmti),
        vm_(vm),
        layout_(layout),
        code_(code),
        definitions_(definitions),
        frames_(frames),
        threads_(threads) {}

  // On the thread that is about to get one.
  void Log(JNIEnv* jni, const char* message, bool is_about_heap);

 private:
  // What the frame's instruction asks for, if that can be told.
  std::optional<uint64_t> RequestedBytes(JNIEnv* jni, const jvmtiFrameInfo& frame) const;
  std::optional<uint64_t> InstanceBytes(JNIEnv* jni, jmethodID method,
                                        uint32_t class_constant) const;

  jvmtiEnv* const jvmti_;
  const VmSettings& vm_;
  const ObjectLayout& layout_;
  const CodeStore& code_;
  DefinitionQueue& definitions_;
  Frames& frames_;
  Threads& threads_;
  std::atomic<uint32_t> count_ = 0;
};

}  // namespace qtrtrace::agent
