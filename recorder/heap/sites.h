#pragma once

#include <cstdint>
#include <mutex>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "recorder/heap/heap.h"

namespace qtrtrace::agent {

// Finds the site of a birth, for probes that cannot tell from their caches. Thread-safe.
class Sites {
 public:
  Sites(jvmtiEnv* jvmti, Heap& heap, SharedTables& tables, instrument::Catalog& catalog)
      : jvmti_(jvmti), heap_(heap), tables_(tables), catalog_(catalog) {}

  // The site of the object's type at a location. Probes find it themselves from then on.
  uint32_t Cache(Heap::Session& session, jobject object, uint32_t location);

  // For an object that has reached Object's constructor: takes its entry off the thread's pending
  // constructors, with any that exceptions have left above it. An object without an entry was made
  // by the VM or by native code, and gets the frame that called its constructor.
  uint32_t Claim(JNIEnv* jni, ThreadLog& log, ProbeState& state, jobject object);

  // A location for a method that has no probes of its own there. `bytecode_index` is in the
  // rewritten code, and gives the line.
  uint32_t LocationOfFrame(JNIEnv* jni, jmethodID method, jlocation bytecode_index);

 private:
  uint32_t CallerOfConstructor(JNIEnv* jni, jobject object);

  jvmtiEnv* const jvmti_;
  Heap& heap_;
  SharedTables& tables_;
  instrument::Catalog& catalog_;
  std::mutex mutex_;
  absl::flat_hash_map<std::pair<jmethodID, jlocation>, uint32_t> frame_locations_;
};

}  // namespace qtrtrace::agent
