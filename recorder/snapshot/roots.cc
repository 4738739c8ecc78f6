#include "recorder/snapshot/roots.h"

#include <algorithm>
#include <tuple>
#include <utility>

namespace qtrtrace::agent {
namespace {

constexpr jlong kVirtualThreadTag = -1;

// A kind of root and, for a frame, the method, the place in it, the slot and the thread's id.
using Holder = std::tuple<RootKind, jmethodID, jlocation, jint, jlong>;
// Past so many tags, threads with like stacks share theirs, and so go unnamed.
constexpr size_t kMostTagsWithThreads = 4096;

// A tag stands for all that holds an object. GetObjectsWithTags compares each object with each tag,
// and there are far fewer such sets than objects.
struct Search {
  jlong With(jlong tag, const Holder& holder) {
    const auto [found, is_new] = successors.try_emplace({tag, holder}, tag);
    if (is_new && std::ranges::count(holders[tag], holder) == 0) {
      found->second = std::ssize(holders);
      holders.push_back(holders[tag]);
      holders.back().push_back(holder);
    }
    return found->second;
  }

  absl::FunctionRef<void()> at_safepoint;
  bool has_begun = false;
  std::vector<std::vector<Holder>> holders = {{}};  // By tag.
  absl::flat_hash_map<std::pair<jlong, Holder>, jlong> successors;
};

RootKind RootKindOf(jvmtiHeapReferenceKind kind) {
  switch (kind) {
    case JVMTI_HEAP_REFERENCE_STACK_LOCAL:
      return RootKind::kFrame;
    case JVMTI_HEAP_REFERENCE_JNI_LOCAL:
    case JVMTI_HEAP_REFERENCE_JNI_GLOBAL:
      return RootKind::kJni;
    case JVMTI_HEAP_REFERENCE_THREAD:
      return RootKind::kThread;
    case JVMTI_HEAP_REFERENCE_MONITOR:
      return RootKind::kMonitor;
    default:
      return RootKind::kVm;
  }
}

jint JNICALL OnReference(jvmtiHeapReferenceKind kind, const jvmtiHeapReferenceInfo* info,
                         jlong /*class_tag*/, jlong /*referrer_class_tag*/, jlong /*size*/,
                         jlong* tag, jlong* referrer_tag, jint /*length*/, void* data) noexcept {
  auto& search = *static_cast<Search*>(data);
  if (!std::exchange(search.has_begun, true)) search.at_safepoint();
  if (*tag == kVirtualThreadTag) return JVMTI_VISIT_OBJECTS;
  // The trace has the permanent classes as roots already.
  if (referrer_tag != nullptr || kind == JVMTI_HEAP_REFERENCE_SYSTEM_CLASS) return 0;
  const jvmtiHeapReferenceInfoStackLocal frame = kind == JVMTI_HEAP_REFERENCE_STACK_LOCAL
                                                     ? info->stack_local
                                                     : jvmtiHeapReferenceInfoStackLocal{};
  *tag = search.With(*tag, {RootKindOf(kind), frame.method, frame.location, frame.slot,
                            search.holders.size() < kMostTagsWithThreads ? frame.thread_id : 0});
  return 0;
}

}  // namespace

void Tagger::ForEachTagged(std::span<const jlong> tags,
                           absl::FunctionRef<void(jobject, jlong)> visit) const {
  JvmtiArray<jobject> objects(jvmti_);
  JvmtiArray<jlong> found(jvmti_);
  Check(jvmti_->GetObjectsWithTags(static_cast<jint>(tags.size()), tags.data(), &objects.size,
                                   &objects.data, &found.data),
        "GetObjectsWithTags");
  for (jint i = 0; i < objects.size; ++i) visit(objects.data[i], found.data[i]);
}

std::vector<Root> RootFinder::Find(JNIEnv* jni, absl::FunctionRef<void()> at_safepoint) {
  const Tagger tagger(vm_);
  // The JVM reports the frames of a parked virtual thread only on visiting the thread. As local
  // references, they are among the roots.
  threads_.ForEachVirtual(jni, [&](jthread thread) { tagger->SetTag(thread, kVirtualThreadTag); });
  Search search = {at_safepoint};
  const jvmtiHeapCallbacks callbacks = {.heap_reference_callback = OnReference};
  Check(tagger->FollowReferences(0, nullptr, nullptr, &callbacks, &search), "FollowReferences");

  FrameLiveness liveness(jvmti_, jni, code_);
  std::vector<jlong> held_tags;
  std::vector<Root> by_tag(search.holders.size());
  for (jlong tag = 1; tag < std::ssize(search.holders); ++tag) {
    Root& root = by_tag[tag];
    bool is_held = false;
    for (const auto& [kind, method, location, slot, thread] : search.holders[tag]) {
      if (kind == RootKind::kFrame && !liveness.Holds(method, location, slot)) continue;
      if (!std::exchange(is_held, true)) root.kind = kind;
      if (kind != RootKind::kFrame) continue;
      // Frames come from the top down. The outermost holds it longest, and a name helps most.
      std::string variable = liveness.NameOf(method, location, slot);
      if (root.frame && variable.empty() && !root.frame->variable.empty()) continue;
      root.frame = {0, frames_.CallSiteOf(jni, {method, location}), static_cast<uint64_t>(thread),
                    std::move(variable)};
    }
    if (is_held) held_tags.push_back(tag);
  }
  std::vector<Root> roots;
  tagger.ForEachTagged(held_tags, [&](jobject object, jlong tag) {
    roots.emplace_back(by_tag[tag]).object = object;
  });
  return roots;
}

}  // namespace qtrtrace::agent
