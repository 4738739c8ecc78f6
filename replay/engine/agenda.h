#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "qtrtrace/event_batch.h"
#include "replay/engine/kind_tables.h"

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

  // Lists the events in [begin, end) that are of the given kinds or hold a last mention. `out` must
  // have room for them all. Moves the cursor from `begin` to `end`.
  std::span<const Task> Select(uint32_t begin, uint32_t end, uint32_t kinds, Cursor& cursor,
                               Task* out) const {
    Task* next = out;
    Cursor at = cursor;
    for (uint32_t event = begin; event < end; ++event) {
      const Op op = batch.ops[event];
      const uint64_t step = StepOf(op);
      *next = {event, op, at};
      const uint64_t last = marks[at.objects() / 64] >> (at.objects() % 64) & step;
      next += (kinds >> static_cast<int>(KindOf(op)) | last) & 1;
      at.word += step;
    }
    cursor = at;
    return {out, next};
  }

  EventBatch batch;
  std::vector<uint64_t> marks;
};

}  // namespace qtrtrace
