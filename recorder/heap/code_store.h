#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "recorder/classfile/code.h"
#include "recorder/instrument/class_rewriter.h"
#include "recorder/jvm/jvm.h"

namespace qtrtrace::agent {

// What JVMTI does not give out about rewritten methods, or only at a cost to the program: their
// exception tables, and the names of their locals. Thread-safe.
class CodeStore {
 public:
  struct Owner {
    Hash loader = 0;
    bool is_hidden = false;
  };
  struct Entry {
    std::string control_flow;  // For classfile::DecodeControlFlow.
    std::vector<classfile::NamedLocal> locals;
    instrument::Listing listing = instrument::Listing::kNever;
  };

  void Add(const Owner& owner, const instrument::RewrittenMethod& method);
  // Null if the method was not rewritten.
  std::shared_ptr<const Entry> Find(jvmtiEnv* jvmti, JNIEnv* jni, jmethodID method) const;

 private:
  mutable std::mutex mutex_;
  absl::flat_hash_map<size_t, std::shared_ptr<const Entry>> by_fingerprint_;
};

}  // namespace qtrtrace::agent
