#include "recorder/snapshot/snapshots.h"

#include <chrono>
#include <thread>

#include "absl/cleanup/cleanup.h"
#include "libtrace/support/java_names.h"
#include "recorder/snapshot/heap_walk.h"
#include "recorder/threads/threads.h"

namespace qtrtrace::agent {
namespace {

void ForEachLoadedClass(jvmtiEnv* jvmti, absl::FunctionRef<void(jclass)> visit) {
  JvmtiArray<jclass> classes(jvmti);
  Check(jvmti->GetLoadedClasses(&classes.size, &classes.data), "GetLoadedClasses");
  for (jclass type : classes) visit(type);
}

// Such as each class's resolved constants. Even asking for one's hash would shift the hashes of
// later objects, at a moment that differs from run to run.
bool IsVmTable(const Root& root, Heap::Session& session) {
  return root.kind == RootKind::kVm && session.ClassOf(root.object).kind != TypeKind::kInstance;
}

// A loader keeps each class that it has handed to the VM for another loader.
void PinBorrowedClasses(jvmtiEnv* jvmti, Heap::Session& session, jobject loader) {
  JvmtiArray<jclass> classes(jvmti);
  Check(jvmti->GetClassLoaderClasses(loader, &classes.size, &classes.data),
        "GetClassLoaderClasses");
  const Hash holder = session.Announce(loader);
  for (jclass type : classes) {
    const ClassInfo& info = session.AnnounceClass(Local(session.jni(), type));
    if (info.loader != holder && !info.is_permanent)
      session.LogPin(holder, session.ClassOf(loader).slots.size(), info.hash);
  }
}

}  // namespace

void Snapshots::AnnounceInitialHeap(JNIEnv* jni, bool is_late,
                                    absl::FunctionRef<void()> at_safepoint,
                                    absl::FunctionRef<void(Heap::Session&)> begin) {
  const Birthplace initial = {.origin = Origin::kInitial};
  const SuspensionGate::Shut running(parts_.gate, jni);
  const std::lock_guard lock(mutex_);
  has_ended_ = has_skipped_ = false;
  count_ = 0;
  initial_roots_.clear();
  ThreadContext& starter = parts_.threads.Current(jni);
  ThreadLog& log = starter.log();
  const ThreadLog::Busy stays_running(log);
  const LocalFrame frame(jni);
  const absl::Cleanup resume = [this] { parts_.clock.Resume(); };
  const std::vector<Root> roots = parts_.roots.Find(jni, [&] {
    parts_.clock.Halt();
    at_safepoint();
  });
  parts_.stores.Resume(log);

  Heap::Session session(parts_.heap, jni, log);
  begin(session);
  log.SwitchThread(kVmThread);
  starter.probe_state().handle_limit = starter.probe_state().next_handle;  // They are stale.
  absl::flat_hash_map<Hash, jobject> mortal_loaders;
  ForEachLoadedClass(parts_.jvmti, [&](jclass type) {
    const ClassInfo& info = session.AnnounceClass(type, initial);
    if (IsInitialized(parts_.jvmti, type)) parts_.index.MarkInitialized(info.loader, info.name);
    if (!info.is_permanent && !info.is_hidden && !mortal_loaders.contains(info.loader))
      Check(parts_.jvmti->GetClassLoader(type, &mortal_loaders[info.loader]), "GetClassLoader");
  });
  for (const Root& root : roots) {
    if (!IsVmTable(root, session)) initial_roots_.insert(session.Announce(root.object, initial));
  }
  for (const auto& [hash, loader] : mortal_loaders)
    PinBorrowedClasses(parts_.jvmti, session, loader);
  session.AnnounceVmReferences(initial);
  parts_.threads.AnnounceAll(session, initial, is_late);
  log.SwitchThread(log.own_thread());
}

void Snapshots::Exclude(JNIEnv* jni, absl::FunctionRef<void()> body) {
  const SuspensionGate::Shut running(parts_.gate, jni);
  const std::lock_guard lock(mutex_);
  body();
}

void Snapshots::WhileHalted(JNIEnv* jni, absl::FunctionRef<void()> body) {
  Exclude(jni, [&] {
    const ThreadLog::Busy stays_running(parts_.threads.Current(jni).log());
    parts_.clock.Halt();
    const absl::Cleanup resume = [this] { parts_.clock.Resume(); };
    body();
  });
}

void Snapshots::Take(JNIEnv* jni, Kind kind) {
  const SuspensionGate::Shut running(parts_.gate, jni);
  const std::lock_guard lock(mutex_);
  if (std::exchange(has_ended_, has_ended_ || kind == Kind::kFinal)) return;
  ThreadLog& log = parts_.threads.Current(jni).log();
  const ThreadLog::Busy stays_running(log);
  const LocalFrame frame(jni);
  // One that is still in the last halt may owe the release of an object that no frame shows.
  AwaitNone([](const ThreadLog& each) { return each.IsHalted(); });
  const absl::Cleanup resume = [this] { parts_.clock.Resume(); };
  // Halting any earlier could stop a thread that JVMTI waits for.
  const std::vector<Root> roots = parts_.roots.Find(jni, [this] { parts_.clock.Halt(); });
  const auto is_busy = [&](const ThreadLog& each) { return &each != &log && each.IsBusy(); };
  if (!AwaitNone(is_busy) && kind != Kind::kFinal) {
    // Those of the roots alone only matter if the trace is cut, and then it says how far it is
    // sure.
    if (kind == Kind::kFull && !std::exchange(has_skipped_, true)) {
      parts_.catalog.Add(Gap{"some of the snapshots that were asked for",
                             "a thread stayed in a native method that changes the heap"});
    }
    return;
  }

  Heap::Session session(parts_.heap, jni, log);
  HeapWalk walk(parts_.jvmti, session, count_);
  Batch batch = {.snapshot_number = count_};
  const auto hold = [&](Hash object, RootKind root_kind) {
    batch.own_words.push_back(object);
    batch.own_words.push_back(RecordOp(EventKind::kHeld, static_cast<uint32_t>(root_kind)));
  };
  for (const Root& root : roots) {
    if (IsVmTable(root, session)) continue;
    // The others are the VM's own, or are about to be born.
    const Hash hash = HashOf(parts_.jvmti, root.object);
    if (!parts_.heap.IsAnnounced(hash)) continue;
    // A JVM that never unloads classes holds every loader, but deaths must not depend on that.
    if (root.kind == RootKind::kVm && !parts_.vm.unloads_classes && !initial_roots_.contains(hash))
      continue;
    hold(hash, root.kind);
    if (root.frame) batch.frame_roots.emplace_back(*root.frame).object = HandleOfHash(hash);
    if (kind != Kind::kRoots) walk.From(root.object);
  }
  if (kind != Kind::kRoots) {
    ForEachLoadedClass(parts_.jvmti, [&](jclass type) {
      const ClassInfo& info = session.classes().Describe(jni, type);
      if (info.is_permanent) walk.From(type);
      if (kind == Kind::kFinal) ReportIfMissed(type, info);
    });
  }
  parts_.sequencer.Interpose(
      [&](std::span<const StoreInFlight> in_flight) {
        for (const Hash object : walk.Skip(in_flight)) hold(object, RootKind::kFrame);
        batch.snapshot = walk.TakeParts();
        batch.is_last = kind == Kind::kFinal;
        batch.own_words.push_back(RecordOp(EventKind::kSnapshot, count_++));
        batch.segments.push_back({.words = batch.own_words,
                                  .thread = kVmThread,
                                  .nanos = parts_.clock.NanosSinceStart()});
        return std::move(batch);
      },
      kind == Kind::kFinal);
}

// Some JDKs load a class without telling agents, in the midst of mounting a virtual thread.
void Snapshots::ReportIfMissed(jclass type, const ClassInfo& info) const {
  if (!IsInitialized(parts_.jvmti, type) || info.is_hidden ||
      info.name == instrument::kProbeClass || parts_.index.Contains(info.loader, info.name)) {
    return;
  }
  parts_.catalog.Add(Gap{DottedClassName(info.name), "the class was loaded without probes"});
}

// A busy thread may be waiting for one that has halted, so this gives up after a while.
bool Snapshots::AwaitNone(absl::FunctionRef<bool(const ThreadLog&)> is_awaited) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
  while (std::chrono::steady_clock::now() < deadline) {
    bool has_any = false;
    parts_.sequencer.ForEachLog([&](ThreadLog& log) { has_any |= is_awaited(log); });
    if (!has_any) return true;
    std::this_thread::sleep_for(std::chrono::microseconds(100));
  }
  return false;
}

}  // namespace qtrtrace::agent
