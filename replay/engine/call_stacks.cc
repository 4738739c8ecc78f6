#include "replay/engine/call_stacks.h"

#include <algorithm>
#include <array>

namespace qtrtrace {
namespace {

// An instance is born inside its constructors, so its frame may be a few below the top.
constexpr size_t kMaxConstructors = 32;
constexpr size_t kFewestFrames = 16;

constexpr auto kDepthSteps = [] {
  std::array<int, 1 << kKindBits> steps{};
  for (const EventKindInfo& info : kEventKinds) {
    if (info.effect == EventEffect::kCall) steps[static_cast<size_t>(info.kind)] = 1;
    if (info.effect == EventEffect::kReturn) steps[static_cast<size_t>(info.kind)] = -1;
  }
  return steps;
}();

}  // namespace

CallStacks::CallStacks(const Definitions& definitions, Hooks hooks)
    : definitions_(definitions), hooks_(std::move(hooks)), stacks_(definitions.threads.size()) {
  for (const Method& method : definitions.methods)
    is_constructor_.push_back(method.name == "<init>");
}

void CallStacks::Follow(const Agenda& agenda, ChunkFrames& out) {
  agenda_ = &agenda;
  out_ = &out;
  cursor_ = {};
  out.places.clear();
  out.births.clear();
  out.lasting_exits.clear();
  uint32_t begin = 0;
  for (const auto [thread, events] : agenda.batch.runs) {
    Stack& stack = stacks_[thread];
    if (stack.frames.empty()) stack.frames.resize(kFewestFrames);
    hooks_.tags_every_frame ? FollowRun<true>(begin, begin + events, stack)
                            : FollowRun<false>(begin, begin + events, stack);
    begin += events;
  }
  out.places.push_back({UINT32_MAX, kNoIndex, 0});

  for (const ThreadRun& run : agenda.batch.runs) {
    Stack& stack = stacks_[run.thread];
    for (size_t depth = 1; stack.has_births && depth <= stack.depth; ++depth) {
      Frame& frame = stack.frames[depth];
      if ((frame.key & kWatched) == 0 || frame.last_birth == 0) continue;
      if (frame.lasting == kNoIndex) frame.lasting = lasting_count_++;
      SetExit(frame, ChunkFrames::kLasting | frame.lasting);
    }
    stack.has_births = false;
  }
}

// Entries and exits alternate too irregularly to branch on.
template <bool kTagsEveryFrame>
void CallStacks::FollowRun(uint32_t begin, uint32_t end, Stack& stack) {
  constexpr uint32_t kUnusualKinds = ~kPassiveKinds | KindMask({EventKind::kCatch});
  const Op* const ops = agenda_->batch.ops.data();
  const uint64_t* const marks = agenda_->marks.data();
  Cursor at = cursor_;
  for (uint32_t event = begin; event < end;) {
    Frame* const bottom = stack.frames.data();
    const Frame* const ceiling = &stack.frames.back() - 1;
    Frame* top = bottom + stack.depth;
    Frame* tagged = bottom + stack.tagged;
    uint64_t can_end_a_life = 0;
    for (; event < end; ++event) {
      const Op op = ops[event];
      const uint64_t step = StepOf(op);
      const int64_t depth_step = kDepthSteps[static_cast<size_t>(KindOf(op))];
      const uint64_t last = marks[at.objects() / 64] >> (at.objects() % 64) & step;
      at.word += step;
      can_end_a_life = (kUnusualKinds >> static_cast<int>(KindOf(op)) | last) & 1;
      const uint64_t stray_exit = (top->key ^ OperandOf(op)) & (depth_step >> 1);
      if ((can_end_a_life | stray_exit | static_cast<uint64_t>(top >= ceiling)) != 0) break;
      top[1].key = OperandOf(op);
      if (kTagsEveryFrame && depth_step > 0) top[1].tag = hooks_.tag_frame(top->tag, OperandOf(op));
      top += depth_step;
      tagged = kTagsEveryFrame ? top : std::min(tagged, top);
    }
    stack.depth = top - bottom;
    stack.tagged = tagged - bottom;
    if (event < end) FollowUnusual(event++, can_end_a_life != 0, stack);
  }
  cursor_ = at;
}

void CallStacks::FollowUnusual(uint32_t event, bool can_end_a_life, Stack& stack) {
  const Op op = agenda_->batch.ops[event];
  const EventKind kind = KindOf(op);
  const uint64_t position = agenda_->batch.first_event + event;
  const int depth_step = kDepthSteps[static_cast<size_t>(kind)];
  if (IsBirth(kind)) {
    NoteBirth(definitions_.sites[OperandOf(op)], position, stack);
  } else if (depth_step > 0) {
    stack.frames[++stack.depth].key = OperandOf(op);
    if (stack.depth + 2 >= stack.frames.size()) stack.frames.resize(2 * stack.frames.size());
    if (hooks_.tags_every_frame) Tag(stack.depth, stack);
  } else if (depth_step < 0 || kind == EventKind::kCatch) {
    size_t depth = stack.depth;
    while (depth != 0 && stack.frames[depth].method() != OperandOf(op)) --depth;
    if (depth != 0) PopTo(depth + depth_step, position, stack);
  } else if (kind == EventKind::kThreadEnd) {
    PopTo(0, position, stack);
    stack.frames = std::vector<Frame>(2);  // There may be millions of threads.
  }
  if (!can_end_a_life) return;
  const Frame& top = stack.frames[stack.depth];
  out_->places.push_back({event, top.method(), hooks_.tags_every_frame ? top.tag : 0});
}

size_t CallStacks::AllocatingDepth(const Site& site, const Stack& stack) const {
  const size_t lowest = stack.depth - std::min(stack.depth - 1, kMaxConstructors);
  const auto find = [&](size_t depth, auto matches) -> size_t {
    while (depth >= lowest && !matches(stack.frames[depth].method())) --depth;
    return depth >= lowest ? depth : 0;
  };
  const auto is_site = [&](uint32_t method) { return method == site.method; };
  const auto is_constructor = [&](uint32_t method) { return is_constructor_[method]; };
  const size_t depth = find(stack.depth, is_site);
  if (depth == 0) return stack.depth;
  if (!is_constructor(site.method)) return depth;
  // That may be one of the new object's own constructors, as in a tree that builds itself.
  const size_t own = find(stack.depth, [&](uint32_t method) {
    return is_constructor(method) &&
           definitions_.methods[method].class_name == definitions_.types[site.type].name;
  });
  const size_t outer = own != 0 && own <= depth ? find(own - 1, is_site) : 0;
  return outer != 0 ? outer : depth;
}

void CallStacks::NoteBirth(const Site& site, uint64_t position, Stack& stack) {
  // An object that was only discovered here may have been made anywhere.
  if (stack.depth == 0 || site.origin != Origin::kAllocated) {
    out_->births.emplace_back();
    return;
  }
  const size_t depth = AllocatingDepth(site, stack);
  if (hooks_.tag_frame) Tag(depth, stack);
  Frame& frame = stack.frames[depth];
  if ((frame.key & kWatched) == 0) {
    frame = {.key = frame.key | kWatched, .id = position, .tag = frame.tag};
  }
  out_->births.push_back({frame.id, frame.last_birth, frame.tag});
  frame.last_birth = out_->births.size();
  stack.has_births = true;
}

void CallStacks::PopTo(size_t depth, uint64_t position, Stack& stack) {
  for (; stack.depth > depth; --stack.depth) {
    Frame& frame = stack.frames[stack.depth];
    if ((frame.key & kWatched) == 0) continue;
    SetExit(frame, position);
    if (frame.lasting != kNoIndex) out_->lasting_exits.emplace_back(frame.lasting, position);
  }
  stack.tagged = std::min(stack.tagged, depth);
}

void CallStacks::SetExit(Frame& frame, uint64_t exit) {
  while (frame.last_birth != 0) {
    frame.last_birth = std::exchange(out_->births[frame.last_birth - 1].exit, exit);
  }
}

void CallStacks::Tag(size_t depth, Stack& stack) const {
  for (; stack.tagged < depth; ++stack.tagged) {
    Frame& callee = stack.frames[stack.tagged + 1];
    callee.tag = hooks_.tag_frame(stack.frames[stack.tagged].tag, callee.method());
  }
}

}  // namespace qtrtrace
