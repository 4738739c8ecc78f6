#include "recorder/agent/probe_natives.h"

#include <chrono>
#include <thread>

#include "recorder/agent/construction.h"
#include "recorder/agent/recorder.h"
#include "recorder/agent/thread_context.h"

namespace qtrtrace::agent {
namespace {

using instrument::Location;

ThreadLog& AttachedLog() { return ThreadContext::Attached().log(); }

uint32_t StoreOp(const FieldInfo* field, uint32_t first_slot = 0) {
  if (field == nullptr || field->slot == kNoIndex) return kNotASlot;
  const uint32_t op = RecordOp(EventKind::kFieldStore, first_slot + field->slot);
  return field->is_volatile ? op & ~kRecordBit : op;
}

uint64_t Resolve(jint location, uint32_t low, uint32_t high) {
  return Recorder::Get().tables.locations[location] = uint64_t{high} << 32 | low;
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

// These need no lock.

jlong Attach(JNIEnv* jni) {
  // The probe needs its buffer even if the thread cannot be described.
  Guarded([&] { ThreadContext::Current(jni); });
  return reinterpret_cast<jlong>(&AttachedLog().probe_state());
}

jlong Refill(JNIEnv* /*jni*/) { return reinterpret_cast<jlong>(AttachedLog().Refill()); }

void RaiseEpoch(JNIEnv* jni) { ThreadContext::Current(jni).log().RaiseEpoch(); }

jint TakeHandles(JNIEnv* /*jni*/) {
  ProbeState& state = AttachedLog().probe_state();
  Recorder::Get().handles.Take(state);
  return static_cast<jint>(state.next_handle);
}

// The lock only orders records. If an exception has left it held, it is taken over.
void AwaitStoreLock(JNIEnv* /*jni*/, jlong address) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  auto& holder = reinterpret_cast<SharedTables::StoreLock*>(address)->holder;
  const auto self = reinterpret_cast<uintptr_t>(&AttachedLog().probe_state());
  constexpr int kSpins = 64;
  constexpr int kYields = 16;
  constexpr int kNaps = 10'000;
  for (int attempt = 0; attempt < kSpins + kYields + kNaps; ++attempt) {
    uintptr_t found = holder.load(std::memory_order_relaxed);
    if (found == self || (found == 0 && holder.compare_exchange_strong(found, self))) return;
    if (attempt < kSpins) {
      __builtin_ia32_pause();
    } else if (attempt < kSpins + kYields) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
      AttachedLog().Refill();  // Waits out a snapshot, which may have halted the holder.
    }
  }
  holder = self;
}

void SwitchThread(JNIEnv* /*jni*/, jint thread) {
  thread < 0 ? ThreadContext::Attached().SwitchToCarrier() : AttachedLog().SwitchThread(thread);
}

jint StartVirtualThread(JNIEnv* jni, jobject thread) {
  return static_cast<jint>(ThreadContext::Attached().StartVirtualThread(jni, thread));
}

void EndVirtualThread(JNIEnv* jni, jobject thread) {
  ThreadContext::Current(jni).EndVirtualThread(jni, thread);
}

void BeginUpcall(JNIEnv* jni) {
  constexpr jint kInterruptedFrame = 3;  // Below this method, its probe and the upcall.
  Recorder::Get().upcalls.Begin(ThreadContext::Current(jni).log(),
                                HeldAcrossInterruption(jni, kInterruptedFrame));
}

void EndUpcall(JNIEnv* jni) { Recorder::Get().upcalls.End(ThreadContext::Current(jni).log()); }

jint ClaimSiteOf(JNIEnv* jni, jobject object) { return static_cast<jint>(ClaimSite(jni, object)); }

jclass JNICALL ProbeClassNamed(JNIEnv* jni, jclass probe_class, jstring name) {
  constexpr std::u16string_view kName = u"java.lang.QtrProbe";
  if (name == nullptr || jni->GetStringLength(name) != std::ssize(kName)) return nullptr;
  char16_t text[kName.size()];
  jni->GetStringRegion(name, 0, kName.size(), reinterpret_cast<jchar*>(text));
  return std::u16string_view(text, kName.size()) == kName ? probe_class : nullptr;
}

// These run in a session.

jint Discover(Heap::Session& session, jobject object) {
  return static_cast<jint>(session.Announce(object));
}

void Adopt(Heap::Session& session, jobject object, jint site) {
  session.Announce(object, {.site = static_cast<uint32_t>(site)});
}

void ScanNewborn(Heap::Session& session, jobject object) {
  session.Rescan(object, /*is_newborn=*/true);
}

jint ResolveSite(Heap::Session& session, jobject object, jint location) {
  return static_cast<jint>(CacheSite(session, object, location));
}

jint ResolveField(Heap::Session& session, jobject holder, jint location) {
  const Location& at = Recorder::Get().catalog.location(location);
  const FieldInfo* field = InstanceField(session.ClassOf(holder), at);
  // The reference handler unlinks each reference that the collector has dealt with.
  const bool shows_clearing =
      field != nullptr && field->qualified_name == "java.lang.ref.Reference.discovered";
  return static_cast<jint>(Resolve(location, shows_clearing ? kEnqueued : StoreOp(field),
                                   field == nullptr ? 0 : field->offset));
}

jint ResolveEarlyStore(Heap::Session& session, jobject object, jint location) {
  Recorder& recorder = Recorder::Get();
  const ClassInfo& type = session.ClassOf(object);
  const bool is_own = InstanceField(type, recorder.catalog.location(location)) != nullptr;
  if (is_own) ResolveField(session, object, location);
  recorder.tables.AddPair(kEarlyKey | location, type.handle, is_own ? 1 : -1);
  return is_own ? 1 : -1;
}

jlong ResolveStatic(Heap::Session& session, jobject owner, jint location) {
  const Location& at = Recorder::Get().catalog.location(location);
  const ClassInfo* declarer = NamedClass(session, owner, at);
  const FieldInfo* field = declarer == nullptr
                               ? nullptr
                               : declarer->FindField(at.field_name, at.field_descriptor, &declarer);
  if (field == nullptr || !field->is_static) return kNotASlot;
  return static_cast<jlong>(
      Resolve(location, StoreOp(field, declarer->first_static_slot), declarer->handle));
}

// The first time, the instruction may not have loaded its class yet. The second time it has.
void ResolvePrimitive(Heap::Session& session, jint location) {
  Recorder& recorder = Recorder::Get();
  const Location& at = recorder.catalog.location(location);
  const ClassInfo* named = NamedClass(session, nullptr, at);
  const FieldInfo* field =
      named == nullptr ? nullptr : named->FindField(at.field_name, at.field_descriptor);
  if (field == nullptr && recorder.tables.locations[location] == 0) {
    Resolve(location, 0, 1);
  } else {
    Resolve(location, field == nullptr || field->is_volatile ? 1 : kRecordBit, 0);
  }
}

jint ResolveOffset(Heap::Session& session, jobject base, jlong offset) {
  const auto op_at = [&](const std::vector<const FieldInfo*>& fields, uint32_t first_slot) {
    const auto found = std::ranges::find(fields, offset, &FieldInfo::offset);
    return found == fields.end() ? kNotASlot : StoreOp(*found, first_slot) | kRecordBit;
  };
  const ClassInfo* type = &session.ClassOf(base);
  uint32_t op = op_at(type->slots, 0);
  uint32_t key = kOffsetKey;
  if (type->name == "java/lang/Class") {
    type = &session.AnnounceClass(static_cast<jclass>(base));
    key = kStaticOffsetKey;
    if (op == kNotASlot) op = op_at(type->statics, type->first_static_slot);
  }
  Recorder::Get().tables.AddPair(key | offset, type->handle, op);
  return static_cast<jint>(op);
}

void ResolveConstant(Heap::Session& session, jobject value, jobject owner, jint location) {
  session.Interrupt(session.log().RecentMentions(), [&] {
    const Handle constant =
        session.Announce(value, {static_cast<uint32_t>(location), Origin::kAllocated});
    const ClassInfo* holder =
        NamedClass(session, owner, Recorder::Get().catalog.location(location));
    if (holder != nullptr && constant != 0) session.PinToClass(*holder, constant);
  });
  Resolve(location, 1, 0);
}

void Pin(Heap::Session& session, jobject owner, jobject value) {
  if (owner != nullptr) session.Pin(owner, session.Announce(value));
}

// A soft referent is cleared by now. One that awaits finalization is not.
void ReferenceEnqueued(Heap::Session& session, jobject reference) {
  const ClassInfo& type = session.ClassOf(reference);
  const FieldInfo& referent =
      *type.FindAncestor("java/lang/ref/Reference")->FindField("referent", "Ljava/lang/Object;");
  if (type.weak_slot == kNoIndex &&
      Local(session.jni(), session.jni()->GetObjectField(reference, referent.id)) != nullptr) {
    return;
  }
  session.log().LogStore(session.Announce(reference), referent.slot, 0, false);
}

void ClassInitialized(Heap::Session& session, jobject type, jint location, jboolean scan_statics) {
  Recorder& recorder = Recorder::Get();
  const Location& at = recorder.catalog.location(location);
  recorder.index.MarkInitialized(at.loader, at.class_name);
  if (scan_statics != 0 && type != nullptr) session.RescanStatics(static_cast<jclass>(type));
  session.log().Publish();
}

void ReportGap(Heap::Session& /*session*/, jint location) {
  Recorder& recorder = Recorder::Get();
  if (recorder.tables.locations[location].exchange(1) == 0) {
    recorder.catalog.Add(*recorder.catalog.location(location).gap);
  }
}

// Gives a function JNI's calling convention, a guard, and a session if it asks for one.
template <auto kFunction>
struct Native;

template <typename Result, typename... Arguments, Result (*kFunction)(JNIEnv*, Arguments...)>
struct Native<kFunction> {
  static Result JNICALL Call(JNIEnv* jni, jclass /*probe_class*/, Arguments... arguments) {
    const AgentCalls own;
    return Guarded([&] { return kFunction(jni, arguments...); });
  }
};

template <typename Result, typename... Arguments, Result (*kFunction)(Heap::Session&, Arguments...)>
struct Native<kFunction> {
  static Result JNICALL Call(JNIEnv* jni, jclass /*probe_class*/, Arguments... arguments) {
    return Guarded([&] {
      Heap::Session session(Recorder::Get().heap, jni, ThreadContext::Current(jni).log());
      return kFunction(session, arguments...);
    });
  }
};

template <typename Function>
JNINativeMethod Bound(const char* name, const char* descriptor, Function* function) {
  return {const_cast<char*>(name), const_cast<char*>(descriptor),
          reinterpret_cast<void*>(function)};
}

}  // namespace

void RegisterProbeNatives(JNIEnv* jni) {
#define O "Ljava/lang/Object;"
  const JNINativeMethod methods[] = {
      Bound("attach", "()J", Native<Attach>::Call),
      Bound("refill", "()J", Native<Refill>::Call),
      Bound("raiseEpoch", "()V", Native<RaiseEpoch>::Call),
      Bound("takeHandles", "()I", Native<TakeHandles>::Call),
      Bound("awaitStoreLock", "(J)V", Native<AwaitStoreLock>::Call),
      Bound("switchThread", "(I)V", Native<SwitchThread>::Call),
      Bound("startVirtualThread", "(" O ")I", Native<StartVirtualThread>::Call),
      Bound("endVirtualThread", "(" O ")V", Native<EndVirtualThread>::Call),
      Bound("beginUpcall", "()V", Native<BeginUpcall>::Call),
      Bound("endUpcall", "()V", Native<EndUpcall>::Call),
      Bound("claimSite", "(" O ")I", Native<ClaimSiteOf>::Call),
      Bound("probeClassNamed", "(Ljava/lang/String;)Ljava/lang/Class;", ProbeClassNamed),
      Bound("discover", "(" O ")I", Native<Discover>::Call),
      Bound("adopt", "(" O "I)V", Native<Adopt>::Call),
      Bound("scanNewborn", "(" O ")V", Native<ScanNewborn>::Call),
      Bound("resolveSite", "(" O "I)I", Native<ResolveSite>::Call),
      Bound("resolveField", "(" O "I)I", Native<ResolveField>::Call),
      Bound("resolveEarlyStore", "(" O "I)I", Native<ResolveEarlyStore>::Call),
      Bound("resolveStatic", "(" O "I)J", Native<ResolveStatic>::Call),
      Bound("resolvePrimitive", "(I)V", Native<ResolvePrimitive>::Call),
      Bound("resolveOffset", "(" O "J)I", Native<ResolveOffset>::Call),
      Bound("resolveConstant", "(" O O "I)V", Native<ResolveConstant>::Call),
      Bound("reportGap", "(I)V", Native<ReportGap>::Call),
      Bound("pin", "(" O O ")V", Native<Pin>::Call),
      Bound("referenceEnqueued", "(" O ")V", Native<ReferenceEnqueued>::Call),
      Bound("classInitialized", "(" O "IZ)V", Native<ClassInitialized>::Call),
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
