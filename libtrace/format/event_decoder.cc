#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "libtrace/format/event_codec.h"
#include "libtrace/format/handle_codec.h"
#include "libtrace/format/message.h"
#include "libtrace/format/op_tally.h"
#include "qtrtrace/status_macros.h"
#include "schema/trace.capnp.h"

namespace qtrtrace {
namespace {

absl::Status ColumnsDisagree() { return absl::DataLossError("its columns disagree"); }

std::span<const uint32_t> WordsOf(capnp::Data::Reader data) {
  return {reinterpret_cast<const uint32_t*>(data.begin()), data.size() / sizeof(uint32_t)};
}

absl::Status GetOps(schema::Events::Reader in, const DefinitionCounts& defined, EventBatch& batch,
                    uint64_t& births) {
  std::array<uint64_t, 1 << kKindBits> limits{};
  for (size_t kind = 0; kind < limits.size(); ++kind) {
    limits[kind] = uint64_t{OperandLimit(static_cast<EventKind>(kind), defined)} << kKindBits;
  }
  uint64_t objects = 0;
  uint64_t numbers = 0;
  batch.ops.clear();
  batch.ops.reserve(WordsOf(in.getOps()).size());
  for (std::span<const Op> rest = WordsOf(in.getOps()); !rest.empty();) {
    const std::span<const Op> block = rest.first(std::min(rest.size(), OpTally::kMaxOps));
    rest = rest.subspan(block.size());
    batch.ops.insert(batch.ops.end(), block.begin(), block.end());
    OpTally tally;
#pragma GCC unroll 4
    for (const Op op : block) {
      if (op >= limits[static_cast<size_t>(KindOf(op))]) [[unlikely]] {
        return absl::DataLossError(absl::StrCat("an event of kind ", static_cast<int>(KindOf(op)),
                                                " names ", OperandOf(op),
                                                ", which is not defined"));
      }
      tally.Add(op);
    }
    objects += tally.objects();
    numbers += tally.numbers();
    births += tally.births();
  }
  const bool agree = objects == in.getObjectCodes().size() && numbers == in.getNumbers().size();
  return agree ? absl::OkStatus() : ColumnsDisagree();
}

absl::Status GetObjects(schema::Events::Reader in, std::vector<Handle>& objects) {
  const std::span<const uint8_t> codes(in.getObjectCodes().begin(), in.getObjectCodes().size());
  std::span<const Handle> literals = WordsOf(in.getObjectLiterals());
  const auto entries = in.getJumpEntries();
  const auto handles = in.getJumpHandles();
  if (entries.size() != handles.size()) return ColumnsDisagree();
  objects.resize(codes.size());
  HandleCodec codec;
  for (size_t jump = 0, begin = 0; jump <= entries.size(); ++jump) {
    const size_t end = jump < entries.size() ? entries[jump] : codes.size();
    if (jump != 0) codec.MoveFrontier(handles[jump - 1]);
    if (end < begin || end > codes.size() ||
        !codec.Decode(codes.subspan(begin, end - begin), literals, objects.data() + begin)) {
      return ColumnsDisagree();
    }
    begin = end;
  }
  return literals.empty() ? absl::OkStatus() : ColumnsDisagree();
}

absl::Status GetNumbers(schema::Events::Reader in, std::vector<uint32_t>& numbers) {
  std::span<const uint32_t> large = WordsOf(in.getLargeNumbers());
  numbers.assign(in.getNumbers().begin(), in.getNumbers().end());
  for (uint32_t& number : numbers) {
    if (number != kLargeNumber) continue;
    if (large.empty()) return ColumnsDisagree();
    number = large.front();
    large = large.subspan(1);
  }
  return large.empty() ? absl::OkStatus() : ColumnsDisagree();
}

absl::Status GetRunsAndTimes(schema::Events::Reader in, const DefinitionCounts& defined,
                             EventBatch& batch) {
  const auto threads = in.getRunThreads();
  const auto lengths = in.getRunLengths();
  const auto events = in.getTimeEvents();
  const auto nanos = in.getTimeNanos();
  if (threads.size() != lengths.size() || events.size() != nanos.size()) return ColumnsDisagree();
  batch.runs.clear();
  uint64_t covered = 0;
  for (unsigned i = 0; i < threads.size(); ++i) {
    if (lengths[i] == 0) continue;
    if (threads[i] >= defined.threads) return absl::DataLossError("a thread is not defined");
    batch.runs.push_back({threads[i], lengths[i]});
    covered += lengths[i];
  }
  batch.times.clear();
  for (unsigned i = 0; i < events.size(); ++i) {
    batch.times.push_back({std::min<uint32_t>(events[i], batch.size()), nanos[i]});
  }
  return covered == batch.size() ? absl::OkStatus() : ColumnsDisagree();
}

absl::Status GetStackSteps(schema::Events::Reader in, const DefinitionCounts& defined,
                           uint64_t births, std::vector<StackStep>& steps) {
  const auto* first = reinterpret_cast<const StackStep*>(in.getStackSteps().begin());
  steps.assign(first, first + in.getStackSteps().size() / sizeof(StackStep));
  const std::array<uint32_t, 4> limits = {UINT32_MAX, defined.call_sites, defined.threads, 0};
  uint64_t covered = 0;
  bool is_defined = true;
  for (const StackStep step : steps) {
    is_defined &= step.value() < limits[step.action()];
    covered += step.births();
  }
  if (!is_defined) return absl::DataLossError("a stack names what is not defined");
  return steps.empty() || covered == births ? absl::OkStatus() : ColumnsDisagree();
}

}  // namespace

absl::Status DecodeEvents(std::span<const uint64_t> message, uint32_t event_count,
                          const DefinitionCounts& defined, EventBatch& batch) {
  return ReadMessage<schema::Events>(message, [&](schema::Events::Reader in) {
    if (in.getOps().size() != event_count * sizeof(Op)) return ColumnsDisagree();
    uint64_t births = 0;
    QTR_RETURN_IF_ERROR(GetOps(in, defined, batch, births));
    QTR_RETURN_IF_ERROR(GetStackSteps(in, defined, births, batch.stack_steps));
    QTR_RETURN_IF_ERROR(GetObjects(in, batch.objects));
    QTR_RETURN_IF_ERROR(GetNumbers(in, batch.numbers));
    return GetRunsAndTimes(in, defined, batch);
  });
}

}  // namespace qtrtrace
