#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "recorder/classfile/flow/liveness.h"
#include "recorder/jvm/jvm.h"

namespace qtrtrace::agent {

// JVMTI reports the dead locals of interpreted frames as roots, and does not give out the exception
// tables that it would take to tell. So the rewritten code is kept.
class CodeStore {
 public:
  struct Owner {
    Hash loader = 0;
    bool is_hidden = false;
  };

  // These two are thread-safe.
  void Add(const Owner& owner, const classfile::MemberRef& method, std::string_view code_attribute);
  // Empty if the method was not rewritten.
  std::string Find(const Owner& owner, const classfile::MemberRef& method, std::string_view bytecode) const;

 private:
  mutable std::mutex mutex_;
  absl::flat_hash_map<size_t, std::string> by_fingerprint_;
};

// Answers for the frames of one snapshot.
class FrameLiveness {
 public:
  FrameLiveness(jvmtiEnv* jvmti, JNIEnv* jni, const CodeStore& store)
      : jvmti_(jvmti), jni_(jni), store_(store) {}

  // Slots beyond the locals are the operand stack. A probe's frame holds nothing.
  bool Holds(jmethodID method, jlocation location, uint32_t slot);

 private:
  struct Analysis {
    bool is_probe = false;
    classfile::Code code;
    std::unique_ptr<classfile::Liveness> liveness;
  };

  Analysis Analyse(jmethodID method) const;

  jvmtiEnv* const jvmti_;
  JNIEnv* const jni_;
  const CodeStore& store_;
  absl::flat_hash_map<jmethodID, Analysis> analyses_;
};

}  // namespace qtrtrace::agent
