#include "recorder/snapshot/recycling.h"

#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "recorder/snapshot/roots.h"

namespace qtrtrace::agent {
namespace {

jint JNICALL TagObject(jlong /*class_tag*/, jlong /*size*/, jlong* tag, jint /*length*/,
                       void* /*data*/) {
  *tag = 1;
  return 0;
}

}  // namespace

void RecycleHandles(JavaVM* java_vm, JNIEnv* jni, Threads& threads, HandleSpace& handles) {
  absl::Cleanup give_up = [&] { handles.GiveUpRecycling(); };
  handles.BeginRecycling();
  std::vector<Handle> in_heap;
  const Tagger tagger(java_vm);
  const jvmtiHeapCallbacks callbacks = {.heap_iteration_callback = TagObject};
  Check(tagger->ForceGarbageCollection(), "ForceGarbageCollection");
  Check(tagger->IterateThroughHeap(0, nullptr, &callbacks, nullptr), "IterateThroughHeap");

  const LocalFrame frame(jni);
  Heap::Session session = threads.OpenSession(jni);
  const jlong tag = 1;
  tagger.ForEachTagged({&tag, 1}, [&](jobject object, jlong /*tag*/) {
    const Handle handle = HandleOfHash(session.PeekHash(object));
    if (handle >= kFirstProbeHandle) in_heap.push_back(handle);
  });
  // After every mention of a freed handle, and before any birth that takes it.
  session.log().RaiseEpoch();
  session.log().Log(EventKind::kRecycle, 0, {});
  session.log().Publish();
  handles.EndRecycling(in_heap);
  std::move(give_up).Cancel();
}

}  // namespace qtrtrace::agent
