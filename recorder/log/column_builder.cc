#include "recorder/log/column_builder.h"

#include <algorithm>
#include <utility>

#include "libtrace/platform/cpu.h"

namespace qtrtrace::agent {
namespace {

constexpr uint32_t kRememberedHashes = 1 << 15;

constexpr uint32_t KindsWithAtLeast(int least, int (*count)(EventKind)) {
  uint32_t kinds = 0;
  for (int kind = 0; kind < kEventKindCount; ++kind) {
    if (count(static_cast<EventKind>(kind)) >= least) kinds |= uint32_t{1} << kind;
  }
  return kinds;
}
constexpr uint32_t kKindsWithObjects = KindsWithAtLeast(1, ObjectCount);
constexpr uint32_t kKindsWithTwoObjects = KindsWithAtLeast(2, ObjectCount);
constexpr uint32_t kKindsWithNumbers = KindsWithAtLeast(1, NumberCount);
static_assert(KindsWithAtLeast(3, ObjectCount) == 0 &&
                  (kKindsWithNumbers & ~kKindsWithObjects) == 0,
              "Prepend takes at most two objects, and numbers only with an object");

// Nearly every hash takes one turn of HandleOfHash, which a group can take together.
QTR_WIDE_VECTORS void ReplaceByHandles(std::span<uint32_t> objects) {
  constexpr size_t kGroup = 16;
  for (; objects.size() >= kGroup; objects = objects.subspan(kGroup)) {
    uint32_t handles[kGroup];
    uint32_t unfinished = 0;
    for (size_t i = 0; i < kGroup; ++i) {
      const auto is_mixed = -static_cast<uint32_t>(objects[i] >= kFirstMixed);
      handles[i] = (Unmix(objects[i]) & is_mixed) | (objects[i] & ~is_mixed);
      unfinished |= is_mixed & static_cast<uint32_t>(handles[i] < kFirstMixed);
    }
    for (size_t i = 0; unfinished != 0 && i < kGroup; ++i) {
      if (handles[i] < kFirstMixed) handles[i] = HandleOfHash(objects[i]);
    }
    std::ranges::copy(handles, objects.begin());
  }
  for (uint32_t& object : objects) object = HandleOfHash(object);
}

}  // namespace

inline void ColumnBuilder::Heads::PrependStep(StackStep::Action action, uint32_t value) {
  for (; births > StackStep::kMaxBirths; births -= StackStep::kMaxBirths) {
    *--step = {StackStep::kPop, 0, StackStep::kMaxBirths};
  }
  *--step = {action, value, std::exchange(births, 0)};
}

EventColumns ColumnBuilder::Build(std::span<const Segment> segments) {
  size_t words = 1;
  for (const Segment& segment : segments) words += segment.words.size();
  if (ops_.size() < words) {
    for (std::vector<uint32_t>* column : {&ops_, &objects_, &numbers_}) column->resize(words);
  }
  if (has_stacks_ && steps_.size() < words + segments.size())
    steps_.resize(words + segments.size());
  mentioned_.assign(kRememberedHashes, 0);
  runs_.clear();
  times_.clear();

  const Heads ends = {ops_.data() + words, objects_.data() + words, numbers_.data() + words,
                      steps_.data() + steps_.size()};
  Heads heads = ends;
  const StackStep* last_switch = ends.step;
  for (auto segment = segments.rbegin(); segment != segments.rend(); ++segment) {
    const Op* after = heads.op;
    heads = Prepend(segment->words, heads);
    const bool starts_run = segment + 1 == segments.rend() || segment[1].thread != segment->thread;
    if (has_stacks_ && starts_run && (heads.births != 0 || heads.step != last_switch)) {
      heads.PrependStep(StackStep::kThread, segment->thread);
      last_switch = heads.step;
    }
    if (segment->nanos != 0) {
      times_.push_back({static_cast<uint32_t>(ends.op - heads.op), segment->nanos});
    }
    if (heads.op == after) continue;
    if (runs_.empty() || runs_.back().thread != segment->thread) runs_.push_back({segment->thread});
    runs_.back().events += after - heads.op;
  }
  ReplaceByHandles({heads.object, ends.object});
  std::ranges::reverse(runs_);
  std::ranges::reverse(times_);
  for (TimeSample& time : times_) time.event = ends.op - heads.op - time.event;
  return {{heads.op, ends.op},
          {heads.object, ends.object},
          {heads.number, ends.number},
          runs_,
          times_,
          {heads.step, ends.step}};
}

ColumnBuilder::Heads ColumnBuilder::Prepend(std::span<const uint32_t> words, Heads heads) {
  Hash* const mentioned = mentioned_.data();
  const uint32_t* at = words.data() + words.size();
  const auto take_object = [&] {
    const Hash object = *--at;
    *--heads.object = mentioned[object % kRememberedHashes] = object;
  };
  while (at != words.data()) {
    const uint32_t word = *--at;
    if ((word & kRecordBit) == 0) {
      Hash& remembered = mentioned[word % kRememberedHashes];
      if (remembered == word) continue;
      *--heads.object = remembered = word;
      *--heads.op = MakeOp(EventKind::kRelease);
      continue;
    }
    const EventKind kind = KindOf(word);
    if (kind >= kPopFrames) {
      heads.PrependStep(kind == kPopFrames ? StackStep::kPop : StackStep::kPush,
                        OperandOf(word & ~kRecordBit));
      continue;
    }
    *--heads.op = word & ~kRecordBit;
    heads.births += IsBirth(kind) ? 1 : 0;
    // Tests of a bit rather than a switch, whose indirect jump predicts badly.
    const uint32_t bit = uint32_t{1} << static_cast<int>(kind);
    if ((bit & kKindsWithObjects) == 0 && kind != EventKind::kRecycle) continue;
    if (kind == EventKind::kUse) {
      *--heads.object = *--at;  // The releases alone still give every death.
    } else if (kind == EventKind::kRecycle) {
      std::ranges::fill(mentioned_, 0);
    } else {
      if ((bit & kKindsWithNumbers) != 0) {
        for (int left = NumberCount(kind); left > 0; --left) *--heads.number = *--at;
      }
      take_object();
      if ((bit & kKindsWithTwoObjects) != 0) take_object();
    }
  }
  return heads;
}

}  // namespace qtrtrace::agent
