#include "recorder/agent/roots.h"

#include <numeric>

namespace qtrtrace::agent {
namespace {

constexpr jlong kVirtualThreadTag = -1;

struct Reported {
  jlong tag = 0;
  RootKind kind = RootKind::kVm;

  jvmtiHeapReferenceInfoStackLocal frame = {};
};

struct Search {
  absl::FunctionRef<void()> at_safepoint;
  bool has_begun = false;
  jlong tag_count = 0;
  std::vector<Reported> reported;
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
  if (*tag == 0) *tag = ++search.tag_count;
  Reported& root = search.reported.emplace_back(Reported{*tag, RootKindOf(kind)});
  if (root.kind == RootKind::kFrame) root.frame = info->stack_local;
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

void RootFinder::AddVirtualThread(JNIEnv* jni, uint32_t index, jthread thread) {
  jweak weak = jni->NewWeakGlobalRef(thread);
  const std::lock_guard lock(mutex_);
  virtual_threads_[index] = weak;
}

void RootFinder::RemoveVirtualThread(JNIEnv* jni, uint32_t index) {
  const std::lock_guard lock(mutex_);
  if (auto node = virtual_threads_.extract(index)) jni->DeleteWeakGlobalRef(node.mapped());
}

std::vector<Root> RootFinder::Find(JNIEnv* jni, absl::FunctionRef<void()> at_safepoint) {
  const Tagger tagger(vm_);
  {
    // As local references, the virtual threads are among the roots.
    const std::lock_guard lock(mutex_);
    for (const auto& [index, weak] : virtual_threads_) {
      if (jobject thread = jni->NewLocalRef(weak)) tagger->SetTag(thread, kVirtualThreadTag);
    }
  }
  Search search = {at_safepoint};
  const jvmtiHeapCallbacks callbacks = {.heap_reference_callback = OnReference};
  Check(tagger->FollowReferences(0, nullptr, nullptr, &callbacks, &search), "FollowReferences");

  std::vector<jlong> tags(search.tag_count);
  std::iota(tags.begin(), tags.end(), 1);
  std::vector<jobject> objects(search.tag_count + 1);
  tagger.ForEachTagged(tags, [&](jobject object, jlong tag) { objects[tag] = object; });

  std::vector<Root> roots;
  FrameLiveness liveness(jvmti_, jni, code_);
  for (const auto& [tag, kind, frame] : search.reported) {
    if (objects[tag] == nullptr ||
        (kind == RootKind::kFrame && !liveness.Holds(frame.method, frame.location, frame.slot))) {
      continue;
    }
    roots.push_back({std::exchange(objects[tag], nullptr), kind});
  }
  return roots;
}

}  // namespace qtrtrace::agent
