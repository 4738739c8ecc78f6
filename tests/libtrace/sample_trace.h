#pragma once

#include <random>
#include <vector>

#include "tests/support/scratch_trace.h"

namespace qtrtrace {

inline constexpr uint32_t kSampleDefinitions = 7;

// Events of every kind, with operands below kSampleDefinitions and numbers of every width.
inline std::vector<Event> RandomEvents(uint64_t seed, size_t count) {
  std::mt19937_64 random(seed);
  const auto any_width = [&](int bits) {
    return static_cast<uint32_t>(random() >> (63 - random() % bits));
  };
  std::vector<Event> events;
  uint32_t thread = 0;
  for (uint64_t position = 0; position < count; ++position) {
    if (random() % 9 == 0) thread = random() % kSampleDefinitions;
    Event event{.kind = static_cast<EventKind>(random() % kEventKindCount),
                .operand = static_cast<uint32_t>(random() % 6),
                .thread = thread,
                .position = position};
    if (event.kind == EventKind::kFieldStore) event.operand = any_width(27);
    for (int i = 0; i < ObjectCount(event.kind); ++i) event.objects[i] = any_width(31);
    for (int i = 0; i < NumberCount(event.kind); ++i) event.numbers[i] = any_width(32);
    events.push_back(event);
  }
  return events;
}

inline void AddSample(TraceBuilder& builder, const std::vector<Event>& events) {
  for (uint32_t i = 0; i < kSampleDefinitions; ++i) {
    builder.Define(Site{builder.Define(Type{"T"}), builder.Define(Method{"C", "m"})});
    builder.Define(Thread{"t"});
    builder.Define(Pause{});
    builder.Define(Incident{});
    builder.Define(Label{});
  }
  for (const Event& event : events) {
    builder.SetThread(event.thread);
    builder.Add(event.kind, event.operand, event.objects, event.numbers);
  }
}

inline std::vector<Event> AllEvents(const TraceReader& trace) {
  std::vector<Event> events;
  Must(trace.ForEachBatch([&](const EventBatch& batch) {
    for (const Event& event : batch) events.push_back(event);
    return absl::OkStatus();
  }));
  return events;
}

}  // namespace qtrtrace
