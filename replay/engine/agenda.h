#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "qtrtrace/event_batch.h"
#include "replay/engine/foresight/kind_tables.h"

namespace qtrtrace {

// An event that the forward pass must look at.
struct Task {
  uint32_t event;  // Index into the chunk.
  Op op;
  Cursor before;
};

// A chunk with its last mentions. Most events are calls and releases that change nothing; Select
// skips them without a branch for the processor to mispredict.
struct Agenda {
  bool IsLastMention(uint32_t object) const {
    return (marks[object / 64] >> (object % 64) & 1) != 0;
  }

  // Makes Select list the last mentions, and at least each object's last event of the given kinds.
  void Want(uint32_t latest_kinds) {
    wanted.clear();
    if (latest_kinds == 0 || batch.objects.empty()) return;
    wanted = marks;
    constexpr uint32_t kRemembered = 1 << 13;
    std::vector<Handle> named_later(kRemembered + 1);  // The last absorbs the other kinds.
    size_t entry = batch.objects.size();
    for (auto op = batch.ops.rbegin(); op != batch.ops.rend(); ++op) {
      if (KindOf(*op) == EventKind::kRecycle) std::ranges::fill(named_later, 0);
      const uint32_t objects = Cursor{StepOf(*op)}.objects();
      entry -= objects;
      const Handle object = batch.objects[std::min(entry, batch.objects.size() - 1)];
      const uint32_t counts = latest_kinds >> static_cast<int>(KindOf(*op)) & objects & 1;
      const uint32_t place = kRemembered - counts * (kRemembered - object % kRemembered);
      const uint32_t is_new = std::exchange(named_later[place], object) != object ? 1 : 0;
      wanted[entry / 64] |= uint64_t{counts & is_new} << (entry % 64);
    }
  }

  // Lists the events in [begin, end) that are of the given kinds or are wanted. `out` must have
  // room for them all. Moves the cursor from `begin` to `end`.
  std::span<const Task> Select(uint32_t begin, uint32_t end, uint32_t kinds, Cursor& cursor,
                               Task* out) const {
    const uint64_t* const bits = wanted.empty() ? marks.data() : wanted.data();
    Task* next = out;
    Cursor at = cursor;
    for (uint32_t event = begin; event < end; ++event) {
      const Op op = batch.ops[event];
      const uint64_t step = StepOf(op);
      *next = {event, op, at};
      const uint64_t last = bits[at.objects() / 64] >> (at.objects() % 64) & step;
      next += (kinds >> static_cast<int>(KindOf(op)) | last) & 1;
      at.word += step;
    }
    cursor = at;
    return {out, next};
  }

  EventBatch batch;
  std::vector<uint64_t> marks;   // Each has a bit for each entry of the objects column.
  std::vector<uint64_t> wanted;  // Empty if it would equal `marks`.
};

}  // namespace qtrtrace
