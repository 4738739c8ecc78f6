#include <capnp/orphan.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "libtrace/format/event_codec.h"
#include "libtrace/format/frame.h"
#include "libtrace/format/handle_codec.h"
#include "libtrace/format/message.h"
#include "libtrace/format/op_tally.h"
#include "qtrtrace/trace_writer.h"
#include "schema/trace.capnp.h"

namespace qtrtrace {

// Memory that a message can take as a segment of its own, without copying or clearing it.
template <typename T>
class ColumnBuffer {
 public:
  T* Reserve(size_t count) {
    if (words_.size() <= count * sizeof(T) / 8) words_.resize(count * sizeof(T) / 8 + 1);
    return data();
  }

  capnp::Orphan<capnp::Data> Lend(const T* end, capnp::MessageBuilder& message) {
    auto* bytes = reinterpret_cast<kj::byte*>(words_.data());
    const size_t size = (end - data()) * sizeof(T);
    if (size == 0) return {};  // Readers take an empty segment for a missing one.
    std::memset(bytes + size, 0, -size % 8);
    return message.getOrphanage().referenceExternalData({bytes, size});
  }

  capnp::Orphan<capnp::Data> LendCopy(std::span<const T> values, capnp::MessageBuilder& message) {
    return Lend(std::ranges::copy(values, Reserve(values.size())).out, message);
  }

 private:
  T* data() { return reinterpret_cast<T*>(words_.data()); }

  std::vector<uint64_t> words_;
};

namespace {

void PutRunsAndTimes(const EventColumns& events, schema::Events::Builder out) {
  auto threads = out.initRunThreads(events.runs.size());
  auto lengths = out.initRunLengths(events.runs.size());
  for (unsigned i = 0; i < threads.size(); ++i) {
    threads.set(i, events.runs[i].thread);
    lengths.set(i, events.runs[i].events);
  }
  auto time_events = out.initTimeEvents(events.times.size());
  auto time_nanos = out.initTimeNanos(events.times.size());
  for (unsigned i = 0; i < time_events.size(); ++i) {
    time_events.set(i, events.times[i].event);
    time_nanos.set(i, events.times[i].nanos);
  }
}

// Cap'n Proto's standard serialization, with each segment a section.
absl::StatusOr<EncodedChunk> EncodeSegments(capnp::MessageBuilder& message, uint32_t label,
                                            Effort effort) {
  const auto segments = message.getSegmentsForOutput();
  std::vector<uint32_t> table = {static_cast<uint32_t>(segments.size() - 1)};
  std::vector<std::span<const std::byte>> sections(1);
  for (const auto& segment : segments) {
    table.push_back(segment.size());
    sections.push_back(std::as_bytes(std::span(segment.begin(), segment.size())));
  }
  table.resize((table.size() + 1) / 2 * 2);
  sections.front() = std::as_bytes(std::span(table));
  return EncodeFrame(ChunkKind::kEvents, label, sections, effort);
}

}  // namespace

struct EventEncoder::State {
  // Finds the births whose handle does not follow the one before. False if the columns disagree.
  bool FindJumps(const EventColumns& events) {
    jump_entries.clear();
    jump_handles.clear();
    size_t object_count = 0;
    size_t number_count = 0;
    size_t births_without_step = 0;
    Handle expected = 0;
    std::array<OpTally, OpTally::kMaxOps> births;
    for (std::span<const Op> rest = events.ops; !rest.empty();) {
      const std::span<const Op> block = rest.first(std::min(rest.size(), OpTally::kMaxOps));
      rest = rest.subspan(block.size());
      OpTally tally;
      const size_t birth_count = tally.AddAndList(block, births.data());
      if (object_count + tally.objects() > events.objects.size()) return false;
      for (const OpTally& before : std::span(births).first(birth_count)) {
        const size_t entry = object_count + before.objects();
        const Handle handle = events.objects[entry];
        if (handle != expected) {
          jump_entries.push_back(entry);
          jump_handles.push_back(handle);
        }
        expected = handle + 1;
      }
      object_count += tally.objects();
      number_count += tally.numbers();
      births_without_step += birth_count;
    }
    for (const StackStep step : events.stack_steps) births_without_step -= step.births();
    if (!events.stack_steps.empty() && births_without_step != 0) return false;
    uint64_t covered = 0;
    for (const ThreadRun& run : events.runs) covered += run.events;
    return object_count == events.objects.size() && number_count == events.numbers.size() &&
           covered == events.ops.size();
  }

  void PutObjects(std::span<const Handle> objects, capnp::MessageBuilder& message,
                  schema::Events::Builder out) {
    uint8_t* const codes = object_codes.Reserve(objects.size());
    Handle* literal = object_literals.Reserve(objects.size());
    HandleCodec codec;
    for (size_t jump = 0, begin = 0; jump <= jump_entries.size(); ++jump) {
      const size_t end = jump < jump_entries.size() ? jump_entries[jump] : objects.size();
      if (jump != 0) codec.MoveFrontier(jump_handles[jump - 1]);
      literal = codec.Encode(objects.subspan(begin, end - begin), codes + begin, literal);
      begin = end;
    }
    out.adoptObjectCodes(object_codes.Lend(codes + objects.size(), message));
    out.adoptObjectLiterals(object_literals.Lend(literal, message));
    out.setJumpEntries(kj::arrayPtr<const uint32_t>(jump_entries.data(), jump_entries.size()));
    out.setJumpHandles(kj::arrayPtr<const uint32_t>(jump_handles.data(), jump_handles.size()));
  }

  void PutNumbers(std::span<const uint32_t> numbers, capnp::MessageBuilder& message,
                  schema::Events::Builder out) {
    uint8_t* small = small_numbers.Reserve(numbers.size());
    uint32_t* large = large_numbers.Reserve(numbers.size());
    for (const uint32_t number : numbers) {
      *small++ = std::min(number, kLargeNumber);
      *large = number;
      large += number >= kLargeNumber;
    }
    out.adoptNumbers(small_numbers.Lend(small, message));
    out.adoptLargeNumbers(large_numbers.Lend(large, message));
  }

  std::vector<uint32_t> jump_entries;
  std::vector<Handle> jump_handles;
  ColumnBuffer<Op> ops;
  ColumnBuffer<uint8_t> object_codes;
  ColumnBuffer<Handle> object_literals;
  ColumnBuffer<uint8_t> small_numbers;
  ColumnBuffer<uint32_t> large_numbers;
  ColumnBuffer<StackStep> stack_steps;
};

EventEncoder::EventEncoder() : state_(std::make_unique<State>()) {}
EventEncoder::~EventEncoder() = default;

absl::StatusOr<EncodedChunk> EventEncoder::Encode(const EventColumns& events) {
  if (std::max({events.ops.size(), events.runs.size(), events.times.size()}) > kMaxChunkEvents) {
    return absl::OutOfRangeError("a chunk holds at most 2^24 events; write smaller batches");
  }
  if (!state_->FindJumps(events)) {
    return absl::InvalidArgumentError("the objects, numbers, runs or stacks do not fit the events");
  }
  capnp::MallocMessageBuilder message;
  auto out = message.initRoot<schema::Events>();
  PutRunsAndTimes(events, out);
  out.adoptOps(state_->ops.LendCopy(events.ops, message));
  out.adoptStackSteps(state_->stack_steps.LendCopy(events.stack_steps, message));
  state_->PutObjects(events.objects, message, out);
  state_->PutNumbers(events.numbers, message, out);
  // Calls, which name few objects, are many and small: there, time counts for more than size.
  const Effort effort = events.objects.size() < events.ops.size() ? Effort::kLeast : Effort::kLow;
  return EncodeSegments(message, events.ops.size(), effort);
}

}  // namespace qtrtrace
