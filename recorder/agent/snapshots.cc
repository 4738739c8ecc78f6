#include "recorder/agent/snapshots.h"

#include <chrono>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "recorder/agent/heap_walk.h"
#include "recorder/agent/recorder.h"
#include "recorder/agent/thread_context.h"
#include "recorder/classfile/descriptor.h"

namespace qtrtrace::agent {
namespace {

// Frees the local references made in its scope.
class LocalFrame {
 public:
  explicit LocalFrame(JNIEnv* jni) : jni_(jni) {
    constexpr jint kMostThatHotSpotGrants = 65536;
    jni->PushLocalFrame(kMostThatHotSpotGrants);
  }
  ~LocalFrame() { jni_->PopLocalFrame(nullptr); }
  LocalFrame(const LocalFrame&) = delete;
  LocalFrame& operator=(const LocalFrame&) = delete;

 private:
  JNIEnv* jni_;
};

void ForEachLoadedClass(jvmtiEnv* jvmti, absl::FunctionRef<void(jclass)> visit) {
  JvmtiArray<jclass> classes(jvmti);
  Check(jvmti->GetLoadedClasses(&classes.size, &classes.data), "GetLoadedClasses");
  for (jclass type : classes) visit(type);
}

// Some JDKs load a class without telling agents, in the midst of mounting a virtual thread.
void ReportIfMissed(jclass type, const ClassInfo& info, Recorder& recorder) {
  jint status = 0;
  Check(recorder.jvmti->GetClassStatus(type, &status), "GetClassStatus");
  if ((status & JVMTI_CLASS_STATUS_INITIALIZED) == 0 || info.is_hidden ||
      info.name == instrument::kProbeClass || recorder.index.Contains(info.loader, info.name)) {
    return;
  }
  recorder.catalog.Add(Gap{classfile::JavaName(info.name), "the class was loaded without probes"});
}

// Such as each class's resolved constants. Even asking for one's hash would shift the hashes of
// later objects, at a moment that differs from run to run.
bool IsVmTable(const Root& root, Heap::Session& session) {
  return root.kind == RootKind::kVm && session.ClassOf(root.object).kind != TypeKind::kInstance;
}

jint JNICALL TagObject(jlong /*class_tag*/, jlong /*size*/, jlong* tag, jint /*length*/,
                       void* /*data*/) {
  *tag = 1;
  return 0;
}

}  // namespace

void Snapshots::AnnounceInitialHeap(JNIEnv* jni, absl::FunctionRef<void()> open_gate) {
  const Birthplace initial = {.origin = Origin::kInitial};
  const LocalFrame frame(jni);
  const std::vector<Root> roots = recorder_.roots.Find(jni, [] {});
  ThreadLog& log = recorder_.sequencer.AddLog(/*may_wait=*/true);
  {
    Heap::Session session(recorder_.heap, jni, log);
    open_gate();
    ForEachLoadedClass(recorder_.jvmti, [&](jclass type) {
      const ClassInfo& info = session.AnnounceClass(type, initial);
      jint status = 0;
      Check(recorder_.jvmti->GetClassStatus(type, &status), "GetClassStatus");
      if ((status & JVMTI_CLASS_STATUS_INITIALIZED) != 0) {
        recorder_.index.MarkInitialized(info.loader, info.name);
      }
    });
    for (const Root& root : roots) {
      if (IsVmTable(root, session)) continue;
      initial_roots_.insert(session.Announce(root.object, initial));
    }
  }
  log.Close();
}

void Snapshots::Take(JNIEnv* jni, Kind kind) {
  const std::lock_guard lock(mutex_);
  if (std::exchange(has_ended_, has_ended_ || kind == Kind::kFinal)) return;
  ThreadLog& log = ThreadContext::Current(jni).log();
  const ThreadLog::Busy stays_running(log);
  const LocalFrame frame(jni);
  const absl::Cleanup resume = [this] { recorder_.clock.Resume(); };
  // Halting any earlier could stop a thread that JVMTI waits for.
  const std::vector<Root> roots = recorder_.roots.Find(jni, [this] { recorder_.clock.Halt(); });
  if (!AwaitBusyThreads(log) && kind != Kind::kFinal) return;

  Heap::Session session(recorder_.heap, jni, log);
  HeapWalk walk(session, count_);
  Batch batch;
  const auto hold = [&](Handle object, RootKind root_kind) {
    batch.own_words.push_back(object);
    batch.own_words.push_back(RecordOp(EventKind::kHeld, static_cast<uint32_t>(root_kind)));
  };
  for (const Root& root : roots) {
    if (IsVmTable(root, session)) continue;
    // The others are the VM's own, or are about to be born.
    const Handle handle = HashOf(recorder_.jvmti, root.object);
    if (!recorder_.heap.IsAnnounced(handle)) continue;
    // A JVM that never unloads classes holds every loader, but deaths must not depend on that.
    if (root.kind == RootKind::kVm && !recorder_.vm.unloads_classes &&
        !initial_roots_.contains(handle))
      continue;
    hold(handle, root.kind);
    if (kind != Kind::kRoots) walk.From(root.object);
  }
  if (kind != Kind::kRoots) {
    ForEachLoadedClass(recorder_.jvmti, [&](jclass type) {
      const ClassInfo& info = session.classes().Describe(jni, type);
      if (info.is_permanent) walk.From(type);
      if (kind == Kind::kFinal) ReportIfMissed(type, info, recorder_);
    });
  }
  recorder_.sequencer.Interpose(
      [&](std::span<const StoreInFlight> in_flight) {
        for (const Handle object : walk.Skip(in_flight)) hold(object, RootKind::kFrame);
        batch.snapshot = walk.TakeParts();
        batch.own_words.push_back(RecordOp(EventKind::kSnapshot, count_++));
        batch.segments.push_back({.words = batch.own_words,
                                  .thread = kVmThread,
                                  .nanos = recorder_.clock.NanosSinceStart()});
        return std::move(batch);
      },
      kind == Kind::kFinal);
}

// A busy thread may be waiting for one that has halted, so this gives up after a while.
bool Snapshots::AwaitBusyThreads(const ThreadLog& own) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  while (std::chrono::steady_clock::now() < deadline) {
    bool any_busy = false;
    recorder_.sequencer.ForEachLog(
        [&](ThreadLog& log) { any_busy |= &log != &own && log.IsBusy(); });
    if (!any_busy) return true;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return false;
}

void Snapshots::RecycleHandles(JNIEnv* jni) {
  const std::lock_guard lock(mutex_);
  recorder_.handles.BeginRecycling();
  std::vector<Handle> in_heap;
  const Tagger tagger(recorder_.java_vm);
  const jvmtiHeapCallbacks callbacks = {.heap_iteration_callback = TagObject};
  Check(tagger->ForceGarbageCollection(), "ForceGarbageCollection");
  Check(tagger->IterateThroughHeap(0, nullptr, &callbacks, nullptr), "IterateThroughHeap");

  const LocalFrame frame(jni);
  Heap::Session session(recorder_.heap, jni, ThreadContext::Current(jni).log());
  const jlong tag = 1;
  tagger.ForEachTagged({&tag, 1}, [&](jobject object, jlong /*tag*/) {
    const Handle hash = HashOf(recorder_.jvmti, object);
    if (hash >= kFirstProbeHandle) in_heap.push_back(hash);
  });
  // After every mention of a freed handle, and before any birth that takes it.
  session.log().RaiseEpoch();
  session.log().Log(EventKind::kRecycle, 0, {});
  session.log().Publish();
  recorder_.handles.EndRecycling(in_heap);
}

}  // namespace qtrtrace::agent
