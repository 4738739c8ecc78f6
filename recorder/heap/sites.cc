#include "recorder/heap/sites.h"

#include "libtrace/support/java_names.h"
#include "recorder/classfile/descriptor.h"
#include "recorder/hotspot/names.h"

namespace qtrtrace::agent {
namespace {

uint16_t LineAt(jvmtiEnv* jvmti, jmethodID method, jlocation bytecode_index) {
  JvmtiArray<jvmtiLineNumberEntry> table(jvmti);
  if (jvmti->GetLineNumberTable(method, &table.size, &table.data) != JVMTI_ERROR_NONE) return 0;
  jvmtiLineNumberEntry best = {-1, 0};
  for (const jvmtiLineNumberEntry& entry : table) {
    if (entry.start_location <= bytecode_index && entry.start_location > best.start_location)
      best = entry;
  }
  return best.line_number;
}

Method DescribeMethod(jvmtiEnv* jvmti, JNIEnv* jni, jmethodID method) {
  const MethodName name = MethodName::Of(jvmti, jni, method);
  jclass owner = nullptr;
  Check(jvmti->GetMethodDeclaringClass(method, &owner), "GetMethodDeclaringClass");
  JvmtiArray<char> source(jvmti);
  jvmti->GetSourceFileName(Local(jni, owner), &source.data);
  return {JavaClassName(name.owner), CleanUtf8(name.name), CleanUtf8(name.descriptor),
          source.data == nullptr ? "" : CleanUtf8(source.data)};
}

}  // namespace

// The frame below the constructors of the object's own class.
uint32_t Sites::CallerOfConstructor(JNIEnv* jni, jobject object) {
  jthread thread = nullptr;
  jvmtiFrameInfo frames[24];
  jint count = 0;
  Check(jvmti_->GetCurrentThread(&thread), "GetCurrentThread");
  if (jvmti_->GetStackTrace(Local(jni, thread), 0, std::size(frames), frames, &count) !=
      JVMTI_ERROR_NONE) {
    return 0;
  }
  const Local type(jni, jni->GetObjectClass(object));
  bool has_met_own = false;
  for (const jvmtiFrameInfo& frame : std::span(frames, count)) {
    jclass owner = nullptr;
    Check(jvmti_->GetMethodDeclaringClass(frame.method, &owner), "GetMethodDeclaringClass");
    const bool is_own = jni->IsSameObject(Local(jni, owner), type) != 0 &&
                        MethodName::Of(jvmti_, jni, frame.method).name == "<init>";
    if (has_met_own && !is_own) return LocationOfFrame(jni, frame.method, frame.location);
    has_met_own = is_own;
  }
  return 0;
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

uint32_t Sites::Claim(JNIEnv* jni, ThreadLog& log, ProbeState& state, jobject object) {
  constexpr uint32_t kDeepestSearch = 8;
  {
    Heap::Session session(heap_, jni, log);
    const ClassInfo& type = session.ClassOf(object);
    for (uint32_t depth = 0; depth < kDeepestSearch; ++depth) {
      uint32_t& entry = state.pending[(state.pending_top - depth) % ProbeState::kPendingSize];
      if (entry == 0 || depth == state.pending_top) break;
      const std::string& expected = catalog_.location(entry / 2).class_name;
      if (entry % 2 == 0 && (expected.empty() ? depth == 0 : expected == type.name)) {
        state.pending_top -= depth + 1;
        return Cache(session, object, entry / 2);
      }
    }
  }
  // Outside the session, as reading a stack may wait for other threads.
  const uint32_t location = CallerOfConstructor(jni, object);
  Heap::Session session(heap_, jni, log);
  return session.SiteOf(object, session.ClassOf(object), {location, Origin::kAllocated});
}

uint32_t Sites::LocationOfFrame(JNIEnv* jni, jmethodID method, jlocation bytecode_index) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = frame_locations_.find({method, bytecode_index});
        found != frame_locations_.end())
      return found->second;
  }
  const uint32_t location =
      catalog_.Add(instrument::Location{.method = catalog_.Add(DescribeMethod(jvmti_, jni, method)),
                                        .line = LineAt(jvmti_, method, bytecode_index)});
  const std::lock_guard lock(mutex_);
  return frame_locations_.try_emplace({method, bytecode_index}, location).first->second;
}

}  // namespace qtrtrace::agent
