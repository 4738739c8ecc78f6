#include "recorder/hooks/probe_natives.h"

#include <algorithm>

#include "libtrace/support/java_names.h"
#include "recorder/hotspot/names.h"

namespace qtrtrace::agent {
namespace {

using instrument::Location;

constexpr jint kInterruptedFrame = 3;  // Below a slow path, its probe and the upcall.

ThreadLog& AttachedLog() { return Threads::Attached().log(); }

uint32_t StoreOp(const FieldInfo* field, uint32_t first_slot = 0) {
  if (field == nullptr || field->slot == kNoIndex) return kNotASlot;
  const uint32_t op = RecordOp(EventKind::kFieldStore, first_slot + field->slot);
  return field->is_volatile ? op & ~kRecordBit : op;
}

// Null if the field's class is not the holder's, or the instruction is about to fail.
const FieldInfo* InstanceField(const ClassInfo& holder, const Location& at) {
  const ClassInfo* named = holder.FindAncestor(at.class_name);
  const FieldInfo* field =
      named == nullptr ? nullptr : named->FindField(at.field_name, at.field_descriptor);
  return field != nullptr && !field->is_static ? field : nullptr;
}

const ClassInfo* NamedClass(Heap::Session& session, jobject given, const Location& at) {
  return given != nullptr ? &session.AnnounceClass(static_cast<jclass>(given))
                          : session.classes().Find(at.loader, at.class_name);
}

// The class that a probe's caller means by a name that it has resolved, or null. Old class files
// cannot pass it. Call this outside any session.
jclass ClassResolvedByCaller(jvmtiEnv* jvmti, JNIEnv* jni, std::string_view name) {
  constexpr jint kCallerFrame = 2;  // Below the slow path and its probe.
  jmethodID method = nullptr;
  jlocation at = 0;
  if (jvmti->GetFrameLocation(nullptr, kCallerFrame, &method, &at) != JVMTI_ERROR_NONE)
    return nullptr;
  jclass caller = DeclaringClassOf(jvmti, method);
  if (ClassName::Of(jvmti, caller).name == name) return caller;
  jobject loader = nullptr;
  JvmtiArray<jclass> resolved(jvmti);
  jni->EnsureLocalCapacity(kMostLocalReferences);
  Check(jvmti->GetClassLoader(caller, &loader), "GetClassLoader");
  Check(jvmti->GetClassLoaderClasses(loader, &resolved.size, &resolved.data),
        "GetClassLoaderClasses");
  const jclass* found = std::ranges::find_if(resolved, [&](jclass each) {
    const ClassName candidate = ClassName::Of(jvmti, each);
    return candidate.name == name && !candidate.is_hidden;
  });
  return found == resolved.end() ? nullptr : *found;
}

jclass JNICALL ProbeClassNamed(JNIEnv* jni, jclass probe_class, jstring name) {
  constexpr size_t kLength = instrument::kProbeClass.size();
  if (name == nullptr || jni->GetStringLength(name) != kLength) return nullptr;
  char16_t text[kLength];
  jni->GetStringRegion(name, 0, kLength, reinterpret_cast<jchar*>(text));
  return std::ranges::equal(text, DottedClassName(instrument::kProbeClass)) ? probe_class : nullptr;
}

struct SlowPaths : ProbeParts {
  // These need no lock.

  jlong Attach(JNIEnv* jni) const {
    // The probe needs its buffer even if the thread cannot be described.
    guard.Run([&] { threads.Current(jni); });
    return reinterpret_cast<jlong>(&Threads::Attached().probe_state());
  }

  jboolean Join(JNIEnv* jni, jobject thread) const {
    while (tables.recording != 0) {
      if (threads.Join(jni, thread)) return JNI_TRUE;
    }
    return JNI_FALSE;
  }

  void ReachStartingPoint(JNIEnv* jni) const {
    if (tables.awaits_start.exchange(0) != 0) start_recording(jni);
  }

  // Asking about a virtual thread's frames can hang while it is being mounted. It then allocates
  // only in upcalls.
  bool CanReadStack(const ThreadContext& thread) const {
    return !thread.runs_virtual_thread() || !upcalls.IsInterrupted(thread);
  }

  jboolean InheritStack(JNIEnv* jni, jint skipped) const {
    const ThreadContext& thread = Threads::Attached();
    if (!CanReadStack(thread)) return JNI_FALSE;
    std::vector<uint32_t> call_sites = frames.ReadSlots(jni);
    call_sites.resize(call_sites.size() - std::min<size_t>(skipped, call_sites.size()));
    thread.stack()->Inherit(jni, call_sites);
    return JNI_TRUE;
  }

  void ReadInheritedLine(JNIEnv* jni) const {
    const ThreadContext& thread = Threads::Attached();
    if (CanReadStack(thread)) thread.stack()->CorrectInheritedLine(frames.ReadSlots(jni));
  }

  jlong Refill(JNIEnv* /*jni*/) const {
    // The probe writes there whatever has happened.
    const uint32_t* room = guard.Run([] { return AttachedLog().Refill(); });
    return reinterpret_cast<jlong>(room != nullptr ? room : AttachedLog().Discard());
  }

  jint HashOfLocked(JNIEnv* jni, jobject object) const {
    return structs.HashCodeFunction()(jni, object);
  }

  void RaiseEpoch(JNIEnv* jni) const { threads.Current(jni).log().RaiseEpoch(); }

  jint TakeHandles(JNIEnv* /*jni*/) const {
    ProbeState& state = Threads::Attached().probe_state();
    guard.Run([&] { handles.Take(state); });
    // The trace has ended then, but the program still needs hashes.
    if (state.next_handle == state.handle_limit) state.next_handle = kFirstProbeHandle;
    return static_cast<jint>(state.next_handle);
  }

  void Share(JNIEnv* /*jni*/, jint holder) const {
    stores.Share(Threads::Attached().probe_state(), AttachedLog(), holder);
  }

  void AwaitStoreLock(JNIEnv* /*jni*/, jlong address) const {
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    auto& lock = *reinterpret_cast<SharedTables::StoreLock*>(address);
    stores.Lock(Threads::Attached().probe_state(), AttachedLog(), lock);
  }

  void SwitchThread(JNIEnv* jni, jint thread) const {
    threads.Switch(jni, thread < 0 ? std::nullopt : std::optional<uint32_t>(thread));
  }

  void StartVirtualThread(JNIEnv* jni, jobject thread) const { threads.StartVirtual(jni, thread); }

  void EndVirtualThread(JNIEnv* jni, jobject thread) const { threads.EndVirtual(jni, thread); }

  void BeginUpcall(JNIEnv* jni, jint why) const {
    const auto upcall = static_cast<instrument::Upcall>(why);
    const ThreadContext& thread = threads.Current(jni);
    upcalls.Begin(jni, thread,
                  upcall == instrument::Upcall::kExpected
                      ? std::vector<Hash>()
                      : HeldAcrossInterruption(jvmti, jni, thread, kInterruptedFrame));
    // Only that kind can come while a virtual thread is being mounted.
    if (upcall == instrument::Upcall::kLinking && thread.runs_virtual_thread()) return;
    // An object is registered for finalization from Object's constructor, one frame further up.
    frames.ShowInterrupted(jni, kInterruptedFrame, 2);
  }

  void EndUpcall(JNIEnv* jni) const {
    ThreadContext& thread = threads.Current(jni);
    jvmtiFrameInfo frame = {};
    if (!upcalls.End(jni, thread) && !thread.runs_virtual_thread() &&
        !ReadOwnStack(jvmti, jni, kInterruptedFrame, {&frame, 1}).empty() &&
        IsAtStore(jvmti, frame)) {
      catalog.Add(Gap{"one store", "it was loading a class as the recording began"});
    }
  }

  jlong ClaimSite(JNIEnv* jni, jobject object) const {
    const ThreadContext& thread = Threads::Attached();
    const auto [site, depth] = sites.Claim(jni, thread.log(), thread.probe_state(), object);
    return jlong{depth} << 32 | site;
  }

  jint LastSlot(JNIEnv* /*jni*/) const {
    static std::atomic<bool> is_reported = false;
    if (!is_reported.exchange(true)) {
      catalog.Add(
          Gap{"the innermost callers of some objects", "a stack was over a million frames deep"});
    }
    return kMaxStackDepth;
  }

  void DropFailedConstructors(JNIEnv* jni) const { frames.DropFailedConstructors(jni); }

  // These run in a session.

  void NoteLoader(Heap::Session& session, jobject loader) const {
    upcalls.NoteLoader(Threads::Attached(), {session.Announce(loader), &session.ClassOf(loader)});
  }

  static jint Discover(Heap::Session& session, jobject object) {
    return static_cast<jint>(session.Announce(object));
  }

  static void Adopt(Heap::Session& session, jobject object, jint site) {
    session.Announce(object, {.site = static_cast<uint32_t>(site)});
  }

  static void AddBlock(Heap::Session& session, jobject owner, jlong address, jlong bytes) {
    session.AddBlock(owner, address, bytes);
  }

  static void RemoveBlock(Heap::Session& session, jlong address) { session.RemoveBlock(address); }

  static void ScanNewborn(Heap::Session& session, jobject object) {
    session.Rescan(object, /*is_newborn=*/true);
  }

  jint ResolveSite(Heap::Session& session, jobject object, jint location) const {
    return static_cast<jint>(sites.Cache(session, object, location));
  }

  jint ResolveField(Heap::Session& session, jobject holder, jint location) const {
    const Location& at = catalog.location(location);
    const FieldInfo* field = InstanceField(session.ClassOf(holder), at);
    // The reference handler unlinks each reference that the collector has dealt with.
    const bool shows_clearing =
        field != nullptr && field->qualified_name == "java.lang.ref.Reference.discovered";
    return static_cast<jint>(Resolve(location, shows_clearing ? kEnqueued : StoreOp(field),
                                     field == nullptr ? 0 : field->offset));
  }

  jint ResolveEarlyStore(Heap::Session& session, jobject object, jint location) const {
    const ClassInfo& type = session.ClassOf(object);
    const bool is_own = InstanceField(type, catalog.location(location)) != nullptr;
    if (is_own) ResolveField(session, object, location);
    tables.AddPair(kEarlyKey | location, type.hash, is_own ? 1 : -1);
    return is_own ? 1 : -1;
  }

  jlong ResolveStatic(JNIEnv* jni, jobject owner, jint location) const {
    const Location& at = catalog.location(location);
    if (owner == nullptr) owner = ClassResolvedByCaller(jvmti, jni, at.class_name);
    Heap::Session session = threads.OpenSession(jni);
    const ClassInfo* declarer = NamedClass(session, owner, at);
    const FieldInfo* field =
        declarer == nullptr ? nullptr
                            : declarer->FindField(at.field_name, at.field_descriptor, &declarer);
    if (field == nullptr || !field->is_static) return kNotASlot;
    return static_cast<jlong>(
        Resolve(location, StoreOp(field, declarer->first_static_slot), declarer->hash));
  }

  // The first time, the instruction may not have loaded its class yet. The second time it has.
  void ResolvePrimitive(Heap::Session& session, jint location) const {
    const Location& at = catalog.location(location);
    const ClassInfo* named = NamedClass(session, nullptr, at);
    const FieldInfo* field =
        named == nullptr ? nullptr : named->FindField(at.field_name, at.field_descriptor);
    if (field == nullptr && tables.locations[location] == 0) {
      Resolve(location, 0, 1);
    } else {
      Resolve(location, field == nullptr || field->is_volatile ? 1 : kRecordBit, 0);
    }
  }

  jint ResolveOffset(Heap::Session& session, jobject base, jlong offset) const {
    const auto [owner, field, first_slot] = session.FindFieldAt(base, offset);
    const uint32_t op = field == nullptr ? kNotASlot : StoreOp(field, first_slot) | kRecordBit;
    tables.AddPair((owner->hash == session.Announce(base) ? kStaticOffsetKey : kOffsetKey) | offset,
                   owner->hash, op);
    return static_cast<jint>(op);
  }

  jint ResolveSlot(Heap::Session& session, jobject object, jint slot) const {
    const ClassInfo& type = session.ClassOf(object);
    tables.AddPair(kSlotKey | slot, type.hash, type.slots[slot]->offset);
    return static_cast<jint>(type.slots[slot]->offset);
  }

  void ResolveConstant(Heap::Session& session, jobject value, jobject owner, jint location) const {
    session.Interrupt(session.log().RecentMentions(), [&] {
      const Hash constant =
          session.Announce(value, {static_cast<uint32_t>(location), Origin::kAllocated});
      const ClassInfo* holder = NamedClass(session, owner, catalog.location(location));
      if (holder != nullptr && constant != 0) session.PinToClass(*holder, value);
    });
    Resolve(location, 1, 0);
  }

  static void Pin(Heap::Session& session, jobject owner, jobject value) {
    if (owner != nullptr) session.Pin(owner, value);
  }

  // A soft referent is cleared by now. One that awaits finalization is not.
  static void ReferenceEnqueued(Heap::Session& session, jobject reference) {
    const ClassInfo& type = session.ClassOf(reference);
    const FieldInfo& referent =
        *type.FindAncestor("java/lang/ref/Reference")->FindField("referent", "Ljava/lang/Object;");
    if (type.weak_slot == kNoIndex &&
        Local(session.jni(), session.jni()->GetObjectField(reference, referent.id)) != nullptr) {
      return;
    }
    session.log().LogStore(session.Announce(reference), referent.slot, 0, false);
  }

  void ClassInitialized(Heap::Session& session, jobject type, jint location,
                        jboolean scan_statics) const {
    const Location& at = catalog.location(location);
    index.MarkInitialized(at.loader, at.class_name);
    if (scan_statics != 0 && type != nullptr) session.RescanStatics(static_cast<jclass>(type));
    session.log().Publish();
  }

  void ReportGap(Heap::Session& /*session*/, jint location) const {
    if (tables.locations[location].exchange(1) == 0) {
      catalog.AddLasting(*catalog.location(location).gap);
    }
  }

  uint64_t Resolve(jint location, uint32_t low, uint32_t high) const {
    return tables.locations[location] = uint64_t{high} << 32 | low;
  }
};

// A native method takes no argument of the agent's own, so Native finds the parts here.
const SlowPaths* registered = nullptr;

// Gives a slow path JNI's calling convention, a guard, and a session if it asks for one.
template <auto kPath, typename Result, typename Context, typename... Arguments>
Result JNICALL Enter(JNIEnv* jni, jclass /*probe_class*/, Arguments... arguments) {
  const auto call = [&](Context context) {
    if constexpr (std::is_member_function_pointer_v<decltype(kPath)>) {
      return (registered->*kPath)(context, arguments...);
    } else {
      return kPath(context, arguments...);
    }
  };
  return registered->guard.Run([&] {
    if constexpr (std::is_same_v<Context, JNIEnv*>) {
      const AgentCalls own;
      return call(jni);
    } else {
      Heap::Session session = registered->threads.OpenSession(jni);
      return call(session);
    }
  });
}

template <auto kPath, typename Result, typename... Parameters>
auto* EntryFor(Result (* /*path*/)(Parameters...)) {
  return &Enter<kPath, Result, Parameters...>;
}

template <auto kPath, typename Result, typename... Parameters>
auto* EntryFor(Result (SlowPaths::* /*path*/)(Parameters...) const) {
  return &Enter<kPath, Result, Parameters...>;
}

template <auto kPath>
auto* Native() {
  return EntryFor<kPath>(kPath);
}

template <typename Function>
JNINativeMethod Bound(const char* name, const char* descriptor, Function* function) {
  return {const_cast<char*>(name), const_cast<char*>(descriptor),
          reinterpret_cast<void*>(function)};
}

}  // namespace

void RegisterProbeNatives(JNIEnv* jni, const ProbeParts& parts) {
  registered = new SlowPaths{parts};
#define O "Ljava/lang/Object;"
  const JNINativeMethod methods[] = {
      Bound("attach", "()J", Native<&SlowPaths::Attach>()),
      Bound("join", "(" O ")Z", Native<&SlowPaths::Join>()),
      Bound("reachStartingPoint", "()V", Native<&SlowPaths::ReachStartingPoint>()),
      Bound("inheritStack", "(I)Z", Native<&SlowPaths::InheritStack>()),
      Bound("readInheritedLine", "()V", Native<&SlowPaths::ReadInheritedLine>()),
      Bound("refill", "()J", Native<&SlowPaths::Refill>()),
      Bound("hashOfLocked", "(" O ")I", Native<&SlowPaths::HashOfLocked>()),
      Bound("raiseEpoch", "()V", Native<&SlowPaths::RaiseEpoch>()),
      Bound("takeHandles", "()I", Native<&SlowPaths::TakeHandles>()),
      Bound("share", "(I)V", Native<&SlowPaths::Share>()),
      Bound("awaitStoreLock", "(J)V", Native<&SlowPaths::AwaitStoreLock>()),
      Bound("switchThread", "(I)V", Native<&SlowPaths::SwitchThread>()),
      Bound("startVirtualThread", "(" O ")V", Native<&SlowPaths::StartVirtualThread>()),
      Bound("endVirtualThread", "(" O ")V", Native<&SlowPaths::EndVirtualThread>()),
      Bound("lastSlot", "()I", Native<&SlowPaths::LastSlot>()),
      Bound("dropFailedConstructors", "()V", Native<&SlowPaths::DropFailedConstructors>()),
      Bound("addBlock", "(" O "JJ)V", Native<&SlowPaths::AddBlock>()),
      Bound("removeBlock", "(J)V", Native<&SlowPaths::RemoveBlock>()),
      Bound("beginUpcall", "(I)V", Native<&SlowPaths::BeginUpcall>()),
      Bound("noteLoader", "(" O ")V", Native<&SlowPaths::NoteLoader>()),
      Bound("endUpcall", "()V", Native<&SlowPaths::EndUpcall>()),
      Bound("claimSite", "(" O ")J", Native<&SlowPaths::ClaimSite>()),
      Bound("probeClassNamed", "(Ljava/lang/String;)Ljava/lang/Class;", ProbeClassNamed),
      Bound("discover", "(" O ")I", Native<&SlowPaths::Discover>()),
      Bound("adopt", "(" O "I)V", Native<&SlowPaths::Adopt>()),
      Bound("scanNewborn", "(" O ")V", Native<&SlowPaths::ScanNewborn>()),
      Bound("resolveSite", "(" O "I)I", Native<&SlowPaths::ResolveSite>()),
      Bound("resolveField", "(" O "I)I", Native<&SlowPaths::ResolveField>()),
      Bound("resolveEarlyStore", "(" O "I)I", Native<&SlowPaths::ResolveEarlyStore>()),
      Bound("resolveStatic", "(" O "I)J", Native<&SlowPaths::ResolveStatic>()),
      Bound("resolvePrimitive", "(I)V", Native<&SlowPaths::ResolvePrimitive>()),
      Bound("resolveSlot", "(" O "I)I", Native<&SlowPaths::ResolveSlot>()),
      Bound("resolveOffset", "(" O "J)I", Native<&SlowPaths::ResolveOffset>()),
      Bound("resolveConstant", "(" O O "I)V", Native<&SlowPaths::ResolveConstant>()),
      Bound("reportGap", "(I)V", Native<&SlowPaths::ReportGap>()),
      Bound("pin", "(" O O ")V", Native<&SlowPaths::Pin>()),
      Bound("referenceEnqueued", "(" O ")V", Native<&SlowPaths::ReferenceEnqueued>()),
      Bound("classInitialized", "(" O "IZ)V", Native<&SlowPaths::ClassInitialized>()),
  };
#undef O
  const Local probe_class(
      jni, Found(jni->FindClass(instrument::kProbeClass.data()), jni, "the probe class"));
  if (jni->RegisterNatives(probe_class, methods, std::size(methods)) != JNI_OK) {
    jni->ExceptionClear();
    throw std::runtime_error("cannot bind the probes' native methods");
  }
}

}  // namespace qtrtrace::agent
