#include "recorder/agent/recycling.h"

#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "recorder/agent/recorder.h"
#include "recorder/agent/thread_context.h"

namespace qtrtrace::agent {
namespace {

jint JNICALL TagObject(jlong /*class_tag*/, jlong /*size*/, jlong* tag, jint /*length*/,
                       void* /*data*/) {
  *tag = 1;
  return 0;
}

}  // namespace

void RecycleHandles(Recorder& recorder, JNIEnv* jni) {
  const auto no_snapshots = recorder.snapshots.Exclude();
  absl::Cleanup give_up = [&] { recorder.handles.GiveUpRecycling(); };
  recorder.handles.BeginRecycling();
  std::vector<Handle> in_heap;
  const Tagger tagger(recorder.java_vm);
  const jvmtiHeapCallbacks callbacks = {.heap_iteration_callback = TagObject};
  Check(tagger->ForceGarbageCollection(), "ForceGarbageCollection");
  Check(tagger->IterateThroughHeap(0, nullptr, &callbacks, nullptr), "IterateThroughHeap");

  const LocalFrame frame(jni);
  Heap::Session session(recorder.heap, jni, ThreadContext::Current(jni).log());
  const jlong tag = 1;
  tagger.ForEachTagged({&tag, 1}, [&](jobject object, jlong /*tag*/) {
    const Handle hash = HashOf(recorder.jvmti, object);
    if (hash >= kFirstProbeHandle) in_heap.push_back(hash);
  });
  // After every mention of a freed handle, and before any birth that takes it.
  session.log().RaiseEpoch();
  session.log().Log(EventKind::kRecycle, 0, {});
  session.log().Publish();
  recorder.handles.EndRecycling(in_heap);
  std::move(give_up).Cancel();
}

}  // namespace qtrtrace::agent
