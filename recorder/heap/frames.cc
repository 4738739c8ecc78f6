#include "recorder/heap/frames.h"

#include <algorithm>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "libtrace/support/java_names.h"
#include "recorder/heap/shadow_stack.h"
#include "recorder/hotspot/names.h"
#include "recorder/instrument/effects/jdk_methods.h"

namespace qtrtrace::agent {
namespace {

using instrument::Listing;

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
  JvmtiArray<char> source(jvmti);
  jvmti->GetSourceFileName(Local(jni, DeclaringClassOf(jvmti, method)), &source.data);
  return {DottedClassName(name.owner), CleanUtf8(name.name), CleanUtf8(name.descriptor),
          source.data == nullptr ? "" : CleanUtf8(source.data)};
}

}  // namespace

template <typename Map, typename Compute>
typename Map::mapped_type Frames::Cached(Map& map, const typename Map::key_type& key,
                                         Compute compute) {
  {
    const std::lock_guard lock(mutex_);
    if (const auto found = map.find(key); found != map.end()) return found->second;
  }
  const typename Map::mapped_type value = compute();
  const std::lock_guard lock(mutex_);
  return map.try_emplace(key, value).first->second;
}

void Frames::Forget() {
  const std::lock_guard lock(mutex_);
  listings_.clear();
  call_sites_.clear();
  locations_.clear();
}

Listing Frames::ListingOf(JNIEnv* jni, jmethodID method) {
  if (!has_stacks_) return Listing::kNever;
  return Cached(listings_, method, [&] {
    const Local type(jni, DeclaringClassOf(jvmti_, method));
    const auto [name, is_hidden] = ClassName::Of(jvmti_, type);
    if (is_hidden || !instrument::IsListedInStacks(name, LoaderOf(jvmti_, jni, type),
                                                   catalog_.CodeSourceOf(DottedClassName(name)))) {
      return Listing::kNever;
    }
    if (const auto rewritten = code_.Find(jvmti_, jni, method)) return rewritten->listing;
    jboolean is_native = 0;
    Check(jvmti_->IsMethodNative(method, &is_native), "IsMethodNative");
    return is_native != 0 ? Listing::kWithSlot : Listing::kNever;  // Its wrapper takes one.
  });
}

uint32_t Frames::MethodOf(JNIEnv* jni, jmethodID method) {
  return Cached(methods_, method,
                [&] { return catalog_.Add(DescribeMethod(jvmti_, jni, method)); });
}

uint32_t Frames::CallSiteOf(JNIEnv* jni, const jvmtiFrameInfo& frame) {
  return Cached(call_sites_, {frame.method, frame.location}, [&] {
    return catalog_.Add(
        CallSite{MethodOf(jni, frame.method), LineAt(jvmti_, frame.method, frame.location)});
  });
}

uint32_t Frames::LocationOf(JNIEnv* jni, const jvmtiFrameInfo& frame) {
  return Cached(locations_, {frame.method, frame.location}, [&] {
    return catalog_.Add(
        instrument::Location{.method = MethodOf(jni, frame.method),
                             .line = LineAt(jvmti_, frame.method, frame.location),
                             .has_stack_slot = ListingOf(jni, frame.method) == Listing::kWithSlot});
  });
}

void Frames::ShowInterrupted(JNIEnv* jni, jint skipped, size_t count) {
  const ShadowStack* stack = ShadowStack::Current();
  if (stack == nullptr) return;
  absl::InlinedVector<jvmtiFrameInfo, 16> room(count);
  for (const jvmtiFrameInfo& frame : ReadOwnStack(jvmti_, jni, skipped, room)) {
    const Listing listing = ListingOf(jni, frame.method);
    if (listing == Listing::kNever) continue;
    const uint32_t call_site = CallSiteOf(jni, frame);
    const ShadowStack::Top top = stack->top(jni);
    if (top.depth > 0 && top.call_site == call_site) return;  // By an outer interruption.
    return listing == Listing::kWithSlot ? stack->SetTop(jni, call_site)
                                         : stack->Push(jni, call_site);
  }
}

void Frames::DropFailedConstructors(JNIEnv* jni) {
  const ShadowStack* stack = ShadowStack::Current();
  if (stack == nullptr) return;
  if (const auto [depth, call_site] = stack->top(jni);
      depth == 0 || !catalog_.IsSuperCall(call_site))
    return;
  stack->Truncate(jni, std::ranges::count_if(ReadWholeStack(jni), [&](const jvmtiFrameInfo& frame) {
                    return ListingOf(jni, frame.method) != Listing::kNever;
                  }));
}

std::vector<uint32_t> Frames::ReadSlots(JNIEnv* jni) {
  std::vector<uint32_t> call_sites;
  for (const jvmtiFrameInfo& frame : ReadWholeStack(jni)) {
    if (frame.location >= 0 && ListingOf(jni, frame.method) == Listing::kWithSlot)
      call_sites.push_back(CallSiteOf(jni, frame));
  }
  std::ranges::reverse(call_sites);
  return call_sites;
}

std::vector<jvmtiFrameInfo> Frames::ReadWholeStack(JNIEnv* jni) const {
  jint count = 0;
  jvmti_->GetFrameCount(nullptr, &count);
  std::vector<jvmtiFrameInfo> frames(count);
  frames.resize(ReadOwnStack(jvmti_, jni, 0, frames).size());
  return frames;
}

}  // namespace qtrtrace::agent
