#include "recorder/agent/construction.h"

#include "libtrace/java_names.h"
#include "recorder/agent/recorder.h"
#include "recorder/agent/thread_context.h"
#include "recorder/classfile/descriptor.h"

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

// The frame below the constructors of the object's own class.
uint32_t CallerOfConstructor(JNIEnv* jni, jobject object) {
  jvmtiEnv* jvmti = Recorder::Get().jvmti;
  jthread thread = nullptr;
  jvmtiFrameInfo frames[24];
  jint count = 0;
  Check(jvmti->GetCurrentThread(&thread), "GetCurrentThread");
  if (jvmti->GetStackTrace(Local(jni, thread), 0, std::size(frames), frames, &count) !=
      JVMTI_ERROR_NONE) {
    return 0;
  }
  const Local type(jni, jni->GetObjectClass(object));
  bool has_met_own = false;
  for (const jvmtiFrameInfo& frame : std::span(frames, count)) {
    jclass owner = nullptr;
    Check(jvmti->GetMethodDeclaringClass(frame.method, &owner), "GetMethodDeclaringClass");
    const bool is_own = jni->IsSameObject(Local(jni, owner), type) != 0 &&
                        MethodName::Of(jvmti, jni, frame.method).name == "<init>";
    if (has_met_own && !is_own) return LocationOfFrame(jni, frame.method, frame.location);
    has_met_own = is_own;
  }
  return 0;
}

}  // namespace

uint32_t CacheSite(Heap::Session& session, jobject object, uint32_t location) {
  SharedTables& tables = Recorder::Get().tables;
  ClassInfo& type = session.ClassOf(object);
  const uint32_t site = session.SiteOf(object, type, {location, Origin::kAllocated});
  if (tables.locations[location] == 0) {
    tables.locations[location] = uint64_t{type.handle} << 32 | site;
  } else {
    tables.AddPair(location, type.handle, site + 1);
  }
  return site;
}

uint32_t ClaimSite(JNIEnv* jni, jobject object) {
  constexpr uint32_t kDeepestSearch = 8;
  Recorder& recorder = Recorder::Get();
  ThreadLog& log = ThreadContext::Attached().log();
  ProbeState& state = log.probe_state();
  {
    Heap::Session session(recorder.heap, jni, log);
    const ClassInfo& type = session.ClassOf(object);
    for (uint32_t depth = 0; depth < kDeepestSearch; ++depth) {
      uint32_t& entry = state.pending[(state.pending_top - depth) % ProbeState::kPendingSize];
      if (entry == 0 || depth == state.pending_top) break;
      const std::string& expected = recorder.catalog.location(entry / 2).class_name;
      if (entry % 2 == 0 && (expected.empty() ? depth == 0 : expected == type.name)) {
        state.pending_top -= depth + 1;
        return CacheSite(session, object, entry / 2);
      }
    }
  }
  // Outside the session, as reading a stack may wait for other threads.
  const uint32_t location = CallerOfConstructor(jni, object);
  Heap::Session session(recorder.heap, jni, log);
  return session.SiteOf(object, session.ClassOf(object), {location, Origin::kAllocated});
}

uint32_t LocationOfFrame(JNIEnv* jni, jmethodID method, jlocation bytecode_index) {
  static auto& mutex = *new std::mutex();
  static auto& known = *new absl::flat_hash_map<std::pair<jmethodID, jlocation>, uint32_t>();
  {
    const std::lock_guard lock(mutex);
    if (const auto found = known.find({method, bytecode_index}); found != known.end())
      return found->second;
  }
  Recorder& recorder = Recorder::Get();
  const uint32_t location = recorder.catalog.Add(instrument::Location{
      .method = recorder.catalog.Add(DescribeMethod(recorder.jvmti, jni, method)),
      .line = LineAt(recorder.jvmti, method, bytecode_index)});
  const std::lock_guard lock(mutex);
  return known.try_emplace({method, bytecode_index}, location).first->second;
}

}  // namespace qtrtrace::agent
