#include "recorder/snapshot/heap_walk.h"

#include <algorithm>

namespace qtrtrace::agent {
namespace {

constexpr size_t kWordsPerPart = size_t{1} << 20;

// The VM fills in its preallocated errors, and takes them from their array, when memory runs out.
// It also edits the error that it keeps for a class whose initializer has failed.
bool IsWrittenOnlyByVm(const ClassInfo& type) {
  return type.name == "java/lang/OutOfMemoryError" ||
         type.name == "[Ljava/lang/OutOfMemoryError;" ||
         type.name == "java/lang/ExceptionInInitializerError";
}

}  // namespace

void HeapWalk::From(jobject root) {
  Reach(root);
  while (!unread_.empty()) {
    const Reached next = unread_.back();
    unread_.pop_back();
    const Local scope(session_.jni(), next.object);
    Read(next);
  }
}

Hash HeapWalk::Reach(jobject object) {
  const Hash hash = session_.Announce(object);
  if (hash != 0 && seen_.insert(hash).second) {
    unread_.push_back({session_.jni()->NewLocalRef(object), hash});
  }
  return hash;
}

void HeapWalk::Read(const Reached& reached) {
  JNIEnv* jni = session_.jni();
  const Local class_object(jni, jni->GetObjectClass(reached.object));
  ClassInfo& type = session_.classes().Describe(jni, class_object);
  if (!type.is_permanent) Reach(class_object);

  if (parts_.empty() || parts_.back().objects.size() + parts_.back().slots.size() > kWordsPerPart) {
    parts_.push_back({.snapshot = snapshot_});
  }
  SnapshotPart& part = parts_.back();
  const size_t first = part.slots.size();
  const auto record = [&](uint32_t slot, jobject value) {
    part.slots.resize(first + slot, kSkippedSlot);
    const Hash hash = Reach(value);
    // The collector marks a reference that it has cleared by linking it to itself.
    const bool is_mark = hash == reached.hash && slot < type.slots.size() &&
                         type.slots[slot]->qualified_name == "java.lang.ref.Reference.next";
    part.slots.push_back(is_mark ? kSkippedSlot : hash);
  };
  if (IsWrittenOnlyByVm(type)) {
    part.slots.resize(first + type.slots.size(), kSkippedSlot);
  } else {
    session_.ForEachSlot(reached.object, type, record);
  }
  if (type.name == "java/lang/Class") {
    auto* described = static_cast<jclass>(reached.object);
    session_.ForEachStatic(described, session_.AnnounceClass(described), record);
    ReachSupertypes(described);
  }
  part.objects.push_back(reached.hash);
  part.types.push_back(session_.classes().TypeOf(type, reached.object));
  part.slot_counts.push_back(part.slots.size() - first);
}

// No field leads to them, and they may be another loader's.
void HeapWalk::ReachSupertypes(jclass type) {
  JNIEnv* jni = session_.jni();
  Reach(Local(jni, jni->GetSuperclass(type)));
  JvmtiArray<jclass> interfaces(jvmti_);
  if (jvmti_->GetImplementedInterfaces(type, &interfaces.size, &interfaces.data) !=
      JVMTI_ERROR_NONE)
    return;
  for (jclass each : interfaces) Reach(Local(jni, each));
}

std::vector<SnapshotPart> HeapWalk::TakeParts() {
  for (SnapshotPart& part : parts_) {
    for (uint32_t& object : part.objects) object = HandleOfHash(object);
    for (uint32_t& value : part.slots) {
      if (value != kSkippedSlot) value = HandleOfHash(value);
    }
  }
  return std::move(parts_);
}

std::vector<Hash> HeapWalk::Skip(std::span<const StoreInFlight> in_flight) {
  std::vector<Hash> held;
  absl::flat_hash_map<Hash, std::vector<StoreInFlight>> by_holder;
  for (const StoreInFlight& store : in_flight) by_holder[store.holder].push_back(store);
  for (SnapshotPart& part : parts_) {
    Hash* slots = part.slots.data();
    for (size_t i = 0; i < part.objects.size(); slots += part.slot_counts[i++]) {
      const auto stores = by_holder.find(part.objects[i]);
      if (stores == by_holder.end()) continue;
      for (const StoreInFlight& store : stores->second) {
        const uint32_t end = std::min(store.first_slot + store.slot_count, part.slot_counts[i]);
        for (uint32_t slot = store.first_slot; slot < end; ++slot) {
          const Hash value = std::exchange(slots[slot], kSkippedSlot);
          if (value != 0 && value != kSkippedSlot) held.push_back(value);
        }
      }
    }
  }
  return held;
}

}  // namespace qtrtrace::agent
