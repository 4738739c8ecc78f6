#include "recorder/heap/sites.h"

#include "recorder/heap/shadow_stack.h"
#include "recorder/hotspot/names.h"

namespace qtrtrace::agent {

// The frame below the constructors of the object's own class.
Sites::Caller Sites::CallerOfConstructor(JNIEnv* jni, jobject object) {
  frames_.DropFailedConstructors(jni);
  const ShadowStack* stack = ShadowStack::Current();
  Caller caller = {.depth = stack == nullptr ? 0 : stack->top(jni).depth};
  const Local type(jni, jni->GetObjectClass(object));
  bool has_met_own = false;
  jvmtiFrameInfo room[24];
  for (const jvmtiFrameInfo& frame : ReadOwnStack(jvmti_, jni, 0, room)) {
    const bool is_own =
        jni->IsSameObject(Local(jni, DeclaringClassOf(jvmti_, frame.method)), type) != 0 &&
        MethodName::Of(jvmti_, jni, frame.method).name == "<init>";
    if (has_met_own && !is_own) return {frames_.LocationOf(jni, frame), caller.depth};
    has_met_own = is_own;
    if (caller.depth > 0 && frames_.ListingOf(jni, frame.method) == instrument::Listing::kWithSlot)
      --caller.depth;
  }
  return caller;
}

uint32_t Sites::Cache(Heap::Session& session, jobject object, uint32_t location) {
  ClassInfo& type = session.ClassOf(object);
  const uint32_t site = session.SiteOf(object, type, {location, Origin::kAllocated});
  if (tables_.locations[location] == 0) {
    tables_.locations[location] = uint64_t{type.hash} << 32 | site;
  } else {
    tables_.AddPair(location, type.hash, site + 1);
  }
  return site;
}

Sites::Claimed Sites::Claim(JNIEnv* jni, ThreadLog& log, ProbeState& state, jobject object) {
  constexpr uint32_t kDeepestSearch = 8;
  {
    Heap::Session session(heap_, jni, log);
    const ClassInfo& type = session.ClassOf(object);
    for (uint32_t depth = 0; depth < kDeepestSearch; ++depth) {
      const auto [entry, stack_depth] =
          state.pending[(state.pending_top - depth) % ProbeState::kPendingSize];
      if (entry == 0 || depth == state.pending_top) break;
      const std::string& expected = catalog_.location(entry / 2).class_name;
      if (entry % 2 == 0 && (expected.empty() ? depth == 0 : expected == type.name)) {
        state.pending_top -= depth + 1;
        return {Cache(session, object, entry / 2), stack_depth};
      }
    }
  }
  // Outside the session, as reading a stack may wait for other threads.
  const Caller caller = CallerOfConstructor(jni, object);
  Heap::Session session(heap_, jni, log);
  return {session.SiteOf(object, session.ClassOf(object), {caller.location, Origin::kAllocated}),
          caller.depth};
}

}  // namespace qtrtrace::agent
