#include "recorder/heap/shadow_stack.h"

#include <algorithm>
#include <new>
#include <utility>

#include "libtrace/platform/memory.h"

namespace qtrtrace::agent {
namespace {

// A probe may read the slot below the first, in a frame that is older than the recording.
constexpr size_t kStackBytes = (kMaxStackDepth + 2) * sizeof(uint32_t);

thread_local ShadowStack* attached_stack = nullptr;

}  // namespace

ShadowStack::ShadowStack(ProbeState& state, ThreadLog& log) : state_(state), log_(log) {
  void* pages = ReservePages(kStackBytes);
  if (pages == nullptr) throw std::bad_alloc();
  AvoidHugePages(pages, kStackBytes);
  state.stack_slots = static_cast<uint32_t*>(pages) + 1;
}

ShadowStack::~ShadowStack() {
  attached_stack = nullptr;
  FreePages(state_.stack_slots - 1, kStackBytes);
}

ShadowStack* ShadowStack::Current() {
  const bool is_known =
      attached_stack != nullptr && attached_stack->state_.inherited != kUnreadStack;
  return is_known ? attached_stack : nullptr;
}

void ShadowStack::Attach(jweak thread, jfieldID depth, jfieldID line) {
  thread_ = thread;
  depth_ = depth;
  line_ = line;
  attached_stack = this;
}

// Also gives the top slot the line that it is due.
ShadowStack::Top ShadowStack::top(JNIEnv* jni) const {
  const auto depth = static_cast<uint32_t>(jni->GetIntField(thread_, depth_));
  if (const jint line = jni->GetIntField(thread_, line_); line != 0) {
    state_.stack_slots[depth] = line;
    jni->SetIntField(thread_, line_, 0);
  }
  return {depth, state_.stack_slots[depth] & ~kMarkedSlot};
}

void ShadowStack::SetDepth(JNIEnv* jni, uint32_t depth) const {
  jni->SetIntField(thread_, depth_, static_cast<jint>(depth));
}

void ShadowStack::Push(JNIEnv* jni, uint32_t call_site) const {
  const uint32_t depth = std::min(top(jni).depth + 1, kMaxStackDepth);
  SetDepth(jni, depth);
  state_.stack_slots[depth] = call_site | kMarkedSlot;
}

void ShadowStack::Restore(JNIEnv* jni, Top earlier) const {
  if (top(jni).depth != earlier.depth) SetDepth(jni, earlier.depth);
  uint32_t& slot = state_.stack_slots[earlier.depth];
  if ((slot & ~kMarkedSlot) != earlier.call_site) slot = earlier.call_site | kMarkedSlot;
}

void ShadowStack::Truncate(JNIEnv* jni, uint32_t depth) const {
  if (depth < top(jni).depth) SetDepth(jni, depth);
}

void ShadowStack::Swap(JNIEnv* jni, Parked& other) const {
  uint32_t* const first = state_.stack_slots + 1;
  Parked own = {{first, first + top(jni).depth}, state_.logged_depth, state_.inherited};
  std::ranges::copy(other.slots, first);
  SetDepth(jni, other.slots.size());
  state_.logged_depth = other.logged_depth;
  state_.inherited = other.inherited;
  other = std::move(own);
}

void ShadowStack::Inherit(JNIEnv* jni, std::span<const uint32_t> call_sites) const {
  const uint32_t depth = std::min<size_t>(call_sites.size(), kMaxStackDepth);
  for (uint32_t i = 0; i < depth; ++i) state_.stack_slots[i + 1] = call_sites[i] | kMarkedSlot;
  SetDepth(jni, depth);
  jni->SetIntField(thread_, line_, 0);
  state_.inherited = static_cast<int32_t>(depth);
}

void ShadowStack::CorrectInheritedLine(std::span<const uint32_t> call_sites) const {
  const uint32_t slot = std::exchange(state_.inherited, 0);
  if (slot <= call_sites.size()) state_.stack_slots[slot] = call_sites[slot - 1] | kMarkedSlot;
}

// QtrProbe.logChangedCallers does the same.
void ShadowStack::LogCallers(JNIEnv* jni, uint32_t skipped) const {
  uint32_t* const slots = state_.stack_slots;
  const uint32_t depth = std::max(top(jni).depth, skipped) - skipped;
  uint32_t kept = std::min(depth, state_.logged_depth);
  while (kept > 0 && (slots[kept] & kMarkedSlot) != 0) --kept;
  if (kept < state_.logged_depth) log_.Log(kPopFrames, state_.logged_depth - kept, {});
  while (kept < depth) log_.Log(kPushFrame, slots[++kept] &= ~kMarkedSlot, {});
  state_.logged_depth = depth;
}

}  // namespace qtrtrace::agent
