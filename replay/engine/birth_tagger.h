// Follows what calls each birth, and sums that up in a tag, without keeping a tree of contexts.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <utility>
#include <vector>

#include "qtrtrace/replay.h"
#include "replay/engine/agenda.h"
#include "replay/engine/call_stacks.h"

namespace qtrtrace {

// Where a trace tells of callers.
enum class CallerSource : uint8_t {
  kNone,
  kStacks,  // A frame is a call site. The allocating one is not among them.
  kCalls,   // A frame is a method. The allocating one is the innermost.
};

inline CallerSource BestCallerSource(const RunInfo& run) {
  if (run.has_stacks) return CallerSource::kStacks;
  return run.detail >= Detail::kCalls ? CallerSource::kCalls : CallerSource::kNone;
}

// Reads a chunk for a BirthTagger outside a replay, which has no use for last mentions.
inline absl::Status ReadUnmarked(const TraceReader& trace, const ChunkInfo& chunk, Agenda& agenda) {
  absl::Status status = trace.ReadEvents(chunk, agenda.batch);
  agenda.marks.resize(agenda.batch.objects.size() / 64 + 1);
  return status;
}

// Gives each frame's mark.
struct MarkFold {
  StackMark operator()(StackMark stack, uint32_t frame) const {
    return MarkWithin(stack, marks[frame]);
  }

  std::span<const StackMark> marks;
};

inline MarkFold FoldOf(const FrameMarks& marks, CallerSource source) {
  return {source == CallerSource::kStacks ? marks.call_sites : marks.methods};
}

// A stack's tag is fold(the tag of its callers, its innermost frame), and 0 if it is empty. The tag
// of a birth whose origin is not Origin::kAllocated means nothing.
template <typename Fold>
class BirthTagger {
 public:
  using Tag = std::invoke_result_t<Fold, uint32_t, uint32_t>;

  BirthTagger(const Definitions& definitions, CallerSource source, Fold fold)
      : fold_(std::move(fold)), has_call_sites_(!definitions.call_sites.empty()) {
    if (source == CallerSource::kStacks) stacks_.resize(definitions.threads.size());
    if (source != CallerSource::kCalls) return;
    calls_.emplace(definitions, Hooks{.tag_frame = [this](uint64_t caller, uint32_t method) {
                     return fold_(static_cast<Tag>(caller), method);
                   }});
  }
  BirthTagger(const BirthTagger&) = delete;
  BirthTagger& operator=(const BirthTagger&) = delete;

  // Takes the chunks in order. `tags` then begins with one for each birth.
  void Follow(const Agenda& agenda, std::vector<Tag>& tags) {
    const EventBatch& batch = agenda.batch;
    tags.resize(std::max(tags.size(), batch.size() + kBurst));
    if (calls_) {
      calls_->Follow(agenda, frames_);
      std::ranges::transform(frames_.births, tags.begin(), &AllocatingFrame::tag);
    } else if (batch.stack_steps.empty() || stacks_.empty() || !has_call_sites_) {
      std::fill_n(tags.begin(), batch.size(), 0);
    } else {
      const StackStep* step = batch.stack_steps.data();
      const StackStep* const end = step + batch.stack_steps.size();
      for (Tag* out = tags.data(); step != end;) {
        const uint32_t thread = step->action() == StackStep::kThread ? step->value() : 0;
        step = FollowThread(step, end, StackOf(thread), out);
      }
    }
  }

  // Makes the frames that are running get new tags before their next use.
  void Retag() {
    ++generation_;
    if (calls_) calls_->Retag();
  }

 private:
  // Writing so many tags for each step is faster than counting them.
  static constexpr size_t kBurst = StackStep::kMaxBirths + 1;
  // A fold without effects may as well run for every step, which saves a branch on the action.
  static constexpr bool kFoldsAlways = std::is_same_v<Fold, MarkFold>;

  struct Entry {
    uint32_t call_site = 0;
    Tag tag = 0;
  };
  struct Stack {
    std::vector<Entry> entries;  // The first stands for none, and there is room above `depth`.
    size_t depth = 0;
    uint64_t generation = 0;
  };

  Stack& StackOf(uint32_t thread) {
    Stack& stack = stacks_[thread];
    if (stack.entries.empty()) stack.entries.resize(4);
    if (std::exchange(stack.generation, generation_) == generation_) return stack;
    for (size_t i = 1; i <= stack.depth; ++i) {
      stack.entries[i].tag = fold_(stack.entries[i - 1].tag, stack.entries[i].call_site);
    }
    return stack;
  }

  // Returns the next step that chooses a thread.
  const StackStep* FollowThread(const StackStep* step, const StackStep* end, Stack& stack,
                                Tag*& next_tag) {
    Entry* entries = stack.entries.data();
    size_t room = stack.entries.size() - 1;
    size_t depth = stack.depth;
    Tag* out = next_tag;
    do {
      const StackStep now = *step;
      const uint32_t pushes = now.action() & StackStep::kPush;
      const uint32_t call_site = now.value() * pushes;
      if (kFoldsAlways || pushes != 0) {
        entries[depth + 1] = {call_site, fold_(entries[depth].tag, call_site)};
      }
      const uint32_t pops = now.value() * static_cast<uint32_t>(now.action() == StackStep::kPop);
      depth = depth + pushes - std::min<size_t>(pops, depth);
      if (depth == room) [[unlikely]] {
        stack.entries.resize(2 * stack.entries.size());
        entries = stack.entries.data();
        room = stack.entries.size() - 1;
      }
      std::fill_n(out, kBurst, Tag{entries[depth].tag});
      out += now.births();
    } while (++step != end && step->action() != StackStep::kThread);
    stack.depth = depth;
    next_tag = out;
    return step;
  }

  Fold fold_;
  bool has_call_sites_;
  std::vector<Stack> stacks_;  // By thread.
  uint64_t generation_ = 0;
  std::optional<CallStacks> calls_;
  ChunkFrames frames_;
};

}  // namespace qtrtrace
