#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "recorder/classfile/flow/liveness.h"
#include "recorder/heap/code_store.h"

namespace qtrtrace::agent {

// JVMTI reports the dead locals of interpreted frames as roots. This tells them from the live ones,
// for the frames of one snapshot.
class FrameLiveness {
 public:
  FrameLiveness(jvmtiEnv* jvmti, JNIEnv* jni, const CodeStore& store)
      : jvmti_(jvmti), jni_(jni), store_(store) {}

  // Slots beyond the locals are the operand stack. A probe's frame holds nothing.
  bool Holds(jmethodID method, jlocation location, uint32_t slot);
  // Empty if the class gives none.
  std::string NameOf(jmethodID method, jlocation location, uint32_t slot);

 private:
  struct Analysis {
    bool is_probe = false;
    std::shared_ptr<const CodeStore::Entry> stored;
    classfile::Code code;
    std::unique_ptr<classfile::Liveness> liveness;
  };

  const Analysis& AnalysisOf(jmethodID method);
  Analysis Analyse(jmethodID method) const;

  jvmtiEnv* const jvmti_;
  JNIEnv* const jni_;
  const CodeStore& store_;
  absl::flat_hash_map<jmethodID, Analysis> analyses_;
};

}  // namespace qtrtrace::agent
