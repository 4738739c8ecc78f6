#pragma once

#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "qtrtrace/snapshot.h"
#include "recorder/heap/heap.h"

namespace qtrtrace::agent {

// Reads the strongly reachable heap through JNI. JVMTI's own walk would need a tag on each object,
// omits the fields of class objects, and follows weak references.
class HeapWalk {
 public:
  HeapWalk(jvmtiEnv* jvmti, Heap::Session& session, uint32_t snapshot)
      : jvmti_(jvmti), session_(session), snapshot_(snapshot) {}

  void From(jobject root);
  // Leaves the slots out of the comparison, and returns what they held. Those objects were still
  // reachable, though the trace may already show them overwritten.
  std::vector<Hash> Skip(std::span<const StoreInFlight> in_flight);
  std::vector<SnapshotPart> TakeParts();

 private:
  struct Reached {
    jobject object;
    Hash hash;
  };

  Hash Reach(jobject object);
  void Read(const Reached& reached);
  void ReachSupertypes(jclass type);

  jvmtiEnv* const jvmti_;
  Heap::Session& session_;
  const uint32_t snapshot_;
  absl::flat_hash_set<Hash> seen_;
  std::vector<Reached> unread_;
  std::vector<SnapshotPart> parts_;
};

}  // namespace qtrtrace::agent
