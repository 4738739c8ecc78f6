#pragma once

#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "recorder/heap/code_store.h"

namespace qtrtrace::agent {

// Names the frames that JVMTI reports, and mends the calling thread's shadow stack where its probes
// cannot keep it. Reading a stack may wait for other threads, so use it outside any heap session.
// Thread-safe.
class Frames {
 public:
  Frames(jvmtiEnv* jvmti, instrument::Catalog& catalog, const CodeStore& code, bool has_stacks)
      : jvmti_(jvmti), catalog_(catalog), code_(code), has_stacks_(has_stacks) {}

  instrument::Listing ListingOf(JNIEnv* jni, jmethodID method);
  // The frame's place is in the rewritten code, and gives the line.
  uint32_t CallSiteOf(JNIEnv* jni, const jvmtiFrameInfo& frame);
  uint32_t LocationOf(JNIEnv* jni, const jvmtiFrameInfo& frame);

  // For when the VM runs Java code in the middle of an instruction: puts the true line of the
  // innermost listed frame on top, if that is among the `count` below the top `skipped`.
  void ShowInterrupted(JNIEnv* jni, jint skipped, size_t count);
  // Takes off the slots of constructors that ended when their superclass's threw.
  void DropFailedConstructors(JNIEnv* jni);
  // The call sites of the frames that have a slot, outermost first. Native ones are left out.
  std::vector<uint32_t> ReadSlots(JNIEnv* jni);
  // Call it once a class has been redefined, which changes what its methods' ids stand for.
  void Forget();

 private:
  using Place = std::pair<jmethodID, jlocation>;

  // Computes the value outside the lock, as JVMTI may suspend the thread.
  template <typename Map, typename Compute>
  typename Map::mapped_type Cached(Map& map, const typename Map::key_type& key, Compute compute);
  std::vector<jvmtiFrameInfo> ReadWholeStack(JNIEnv* jni) const;
  uint32_t MethodOf(JNIEnv* jni, jmethodID method);

  jvmtiEnv* const jvmti_;
  instrument::Catalog& catalog_;
  const CodeStore& code_;
  const bool has_stacks_;
  std::mutex mutex_;
  absl::flat_hash_map<jmethodID, instrument::Listing> listings_;
  absl::flat_hash_map<jmethodID, uint32_t> methods_;
  absl::flat_hash_map<Place, uint32_t> call_sites_;
  absl::flat_hash_map<Place, uint32_t> locations_;
};

}  // namespace qtrtrace::agent
