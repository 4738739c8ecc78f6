#include "libtrace/event_codec.h"

#include <cstring>

#include "libtrace/message.h"
#include "qtrtrace/trace_writer.h"
#include "schema/trace.capnp.h"

namespace qtrtrace {
namespace {

template <typename T>
capnp::Data::Reader DataOf(std::span<const T> values) {
  return {reinterpret_cast<const kj::byte*>(values.data()), values.size_bytes()};
}

void CopyWords(capnp::Data::Reader data, std::vector<uint32_t>& words) {
  words.resize(data.size() / sizeof(uint32_t));
  if (!words.empty()) std::memcpy(words.data(), data.begin(), words.size() * sizeof(uint32_t));
}

// One more than the highest operand that an event of this kind may have.
uint32_t OperandLimit(EventKind kind, const DefinitionCounts& defined) {
  switch (kind) {
    case EventKind::kBirth:
    case EventKind::kSizedBirth:
      return defined.sites;
    case EventKind::kEnter:
    case EventKind::kEnterStatic:
    case EventKind::kExit:
    case EventKind::kUnwind:
    case EventKind::kThrow:
    case EventKind::kCatch:
      return defined.methods;
    case EventKind::kRoot:
    case EventKind::kUnroot:
    case EventKind::kHeld:
      return static_cast<uint32_t>(RootKind::kVm) + 1;
    case EventKind::kCollection:
      return defined.pauses;
    default:
      return static_cast<int>(kind) < kEventKindCount ? kMaxOperand + 1 : 0;
  }
}

}  // namespace

struct EventEncoder::State {};

EventEncoder::EventEncoder() : state_(std::make_unique<State>()) {}
EventEncoder::~EventEncoder() = default;

absl::StatusOr<EncodedChunk> EventEncoder::Encode(const EventColumns& events) {
  if (events.ops.size() > kMaxChunkEvents) {
    return absl::OutOfRangeError("a chunk holds at most 2^24 events; write smaller batches");
  }
  capnp::MallocMessageBuilder message;
  auto out = message.initRoot<schema::Events>();
  out.setOps(DataOf(events.ops));
  out.setObjects(DataOf(events.objects));
  out.setNumbers(DataOf(events.numbers));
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
  return EncodeMessage(ChunkKind::kEvents, events.ops.size(), message);
}

absl::Status DecodeEvents(std::span<const uint64_t> message, uint32_t event_count,
                          const DefinitionCounts& defined, EventBatch& batch) {
  return ReadMessage<schema::Events>(message, [&](schema::Events::Reader in) {
    CopyWords(in.getOps(), batch.ops);
    CopyWords(in.getObjects(), batch.objects);
    CopyWords(in.getNumbers(), batch.numbers);
    const auto threads = in.getRunThreads();
    const auto lengths = in.getRunLengths();
    const auto time_events = in.getTimeEvents();
    const auto time_nanos = in.getTimeNanos();
    if (threads.size() != lengths.size() || time_events.size() != time_nanos.size()) {
      return absl::DataLossError("its columns disagree");
    }
    batch.runs.clear();
    uint64_t covered = 0;
    for (unsigned i = 0; i < threads.size(); ++i) {
      if (lengths[i] == 0) continue;
      if (threads[i] >= defined.threads) return absl::DataLossError("a thread is not defined");
      batch.runs.push_back({threads[i], lengths[i]});
      covered += lengths[i];
    }
    batch.times.clear();
    for (unsigned i = 0; i < time_events.size(); ++i) {
      batch.times.push_back({std::min(time_events[i], event_count), time_nanos[i]});
    }
    std::array<uint32_t, 1 << kKindBits> limits{};
    std::array<uint64_t, 1 << kKindBits> operands{};
    for (size_t i = 0; i < limits.size(); ++i) {
      const auto kind = static_cast<EventKind>(i);
      limits[i] = OperandLimit(kind, defined);
      operands[i] = ObjectCount(kind) | static_cast<uint64_t>(NumberCount(kind)) << 32;
    }
    uint64_t taken = 0;
    for (const Op op : batch.ops) {
      const auto kind = static_cast<size_t>(KindOf(op));
      if (OperandOf(op) >= limits[kind]) {
        return absl::DataLossError(absl::StrCat("an event of kind ", kind, " names ", OperandOf(op),
                                                ", which is not defined"));
      }
      taken += operands[kind];
    }
    if (batch.size() != event_count || covered != event_count ||
        (taken & UINT32_MAX) != batch.objects.size() || taken >> 32 != batch.numbers.size()) {
      return absl::DataLossError("its columns disagree");
    }
    return absl::OkStatus();
  });
}

}  // namespace qtrtrace
