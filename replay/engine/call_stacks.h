// Follows each thread's frames, ahead of the forward pass and on another core. Most events are
// calls, so the forward pass gets only what they mean for the few others.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "qtrtrace/replay.h"
#include "replay/engine/agenda.h"
#include "replay/engine/graph/growing_array.h"

namespace qtrtrace {

// What the forward pass needs to know of one chunk's calls.
struct ChunkFrames {
  // The innermost frame just after an event that can end a life.
  struct Place {
    uint32_t event;  // Index into the chunk.
    uint32_t method;
    uint64_t tag;
  };

  // Marks an exit that lies beyond the chunk. The other bits number such lasting frames from 0.
  static constexpr uint64_t kLasting = uint64_t{1} << 63;

  std::vector<Place> places;                                 // Ends with one past all events.
  std::vector<AllocatingFrame> births;                       // One for each, in order.
  std::vector<std::pair<uint32_t, uint64_t>> lasting_exits;  // Number and position.
};

class CallStacks {
 public:
  CallStacks(const Definitions& definitions, Hooks hooks);

  // Takes the chunks in order.
  void Follow(const Agenda& agenda, ChunkFrames& out);
  // Forgets the tags of the running frames. Not with Hooks::tags_every_frame.
  void Retag() {
    for (Stack& stack : stacks_) stack.tagged = 0;
  }

 private:
  // In a key: the frame has allocated, so its exit must be noted.
  static constexpr uint32_t kWatched = uint32_t{1} << 31;

  struct Frame {
    uint32_t method() const { return key == kNoIndex ? kNoIndex : key & ~kWatched; }

    uint32_t key = kNoIndex;  // The method, which an exit must name to take the fast path.
    // These three are set only in a watched frame.
    uint32_t last_birth = 0;  // In this chunk, plus 1. Each birth's `exit` links to the one before.
    uint32_t lasting = kNoIndex;
    uint64_t id = 0;
    uint64_t tag = 0;
  };

  struct Stack {
    std::vector<Frame> frames;  // The first stands for none, and there is room above `depth`.
    size_t depth = 0;
    size_t tagged = 0;        // The depth up to which tags are set.
    bool has_births = false;  // In this chunk.
  };

  template <bool kTagsEveryFrame>
  void FollowRun(uint32_t begin, uint32_t end, Stack& stack);
  [[gnu::noinline]] void FollowUnusual(uint32_t event, bool can_end_a_life, Stack& stack);
  size_t AllocatingDepth(const Site& site, const Stack& stack) const;
  void NoteBirth(const Site& site, uint64_t position, Stack& stack);
  void PopTo(size_t depth, uint64_t position, Stack& stack);
  void SetExit(Frame& frame, uint64_t exit);
  void Tag(size_t depth, Stack& stack) const;

  const Definitions& definitions_;
  const Hooks hooks_;
  std::vector<Stack> stacks_;         // By thread.
  std::vector<bool> is_constructor_;  // By method.
  uint32_t lasting_count_ = 0;

  const Agenda* agenda_ = nullptr;
  ChunkFrames* out_ = nullptr;
  Cursor cursor_;
};

// The forward pass's side: the frames of the current event and of each live object.
class KnownFrames {
 public:
  void Begin(const ChunkFrames& chunk) {
    place_ = chunk.places.data();
    birth_ = chunk.births.data();
    for (const auto& [number, position] : chunk.lasting_exits) {
      if (number >= lasting_exits_.size()) lasting_exits_.resize(number + size_t{1}, UINT64_MAX);
      lasting_exits_[number] = position;
    }
  }

  const ChunkFrames::Place& At(uint32_t event) {
    while (place_->event < event) ++place_;
    return *place_;
  }

  // Takes each of the chunk's births in turn.
  void Bear(ObjectIndex object) { of_object_[object] = *birth_++; }

  AllocatingFrame Of(ObjectIndex object) const {
    AllocatingFrame frame = of_object_.Get(object);
    if (frame.exit >= ChunkFrames::kLasting) {
      const uint64_t number = frame.exit - ChunkFrames::kLasting;
      frame.exit = number < lasting_exits_.size() ? lasting_exits_[number] : UINT64_MAX;
    }
    return frame;
  }

 private:
  const ChunkFrames::Place* place_ = nullptr;
  const AllocatingFrame* birth_ = nullptr;
  std::vector<uint64_t> lasting_exits_;
  GrowingArray<AllocatingFrame> of_object_;
};

}  // namespace qtrtrace
