#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "qtrtrace/events.h"
#include "recorder/log/thread_log.h"

namespace qtrtrace::agent {

// Turns records into columns. It leaves out a release if it remembers a later mention of the
// object, as only the last one can decide a death.
class ColumnBuilder {
 public:
  explicit ColumnBuilder(bool has_stacks) : has_stacks_(has_stacks) {}

  // The result lasts until the next call.
  EventColumns Build(std::span<const Segment> segments);

 private:
  // Columns are filled from their ends.
  struct Heads {
    Op* op;
    Handle* object;
    uint32_t* number;
    StackStep* step;
    uint32_t births = 0;  // Those before `step`, which the next one must cover.

    void PrependStep(StackStep::Action action, uint32_t value);
  };

  Heads Prepend(std::span<const uint32_t> words, Heads heads);

  const bool has_stacks_;
  std::vector<Hash> mentioned_;  // Direct-mapped.
  std::vector<Op> ops_;
  std::vector<Handle> objects_;
  std::vector<uint32_t> numbers_;
  std::vector<StackStep> steps_;
  std::vector<ThreadRun> runs_;
  std::vector<TimeSample> times_;
};

}  // namespace qtrtrace::agent
