#include "recorder/hotspot/heap_gauge.h"

#include <initializer_list>
#include <map>
#include <string>
#include <string_view>

namespace qtrtrace::agent {
namespace {

// The layout of an hsperfdata file, version 2.
struct PerfPrologue {
  uint64_t magic_and_version;
  uint64_t used_and_overflow;
  uint64_t modified;
  uint32_t first_entry;
  uint32_t entries;
};
struct PerfEntry {
  uint32_t size;
  uint32_t name_offset;
  uint32_t vector_length;
  uint32_t type_and_units;
  uint32_t data_offset;
};

std::map<std::string, const char*> PerfCounters(const VmStructs& structs) {
  std::map<std::string, const char*> counters;
  const void* start = structs.StaticAddress("PerfMemory", "_start");
  const char* at = start != nullptr ? ReadAt<const char*>(start) : nullptr;
  if (at == nullptr) return counters;
  const auto prologue = ReadAt<PerfPrologue>(at);
  at += prologue.first_entry;
  for (uint32_t i = 0; i < prologue.entries; ++i) {
    const auto entry = ReadAt<PerfEntry>(at);
    if (entry.size == 0) break;  // Another thread is still adding it.
    counters[at + entry.name_offset] = at + entry.data_offset;
    at += entry.size;
  }
  return counters;
}

// The address of a field whose class or name depends on the JDK; null if there is none.
const char* FieldOf(const VmStructs& structs, const char* object,
                    std::initializer_list<std::pair<const char*, const char*>> candidates) {
  for (const auto& [type, field] : candidates) {
    const std::optional<uint64_t> offset = structs.FieldOffset(type, field);
    if (object != nullptr && offset) return object + *offset;
  }
  return nullptr;
}

const char* Follow(const void* pointer) {
  return pointer != nullptr ? ReadAt<const char*>(pointer) : nullptr;
}

std::optional<uint64_t> SumOfCounters(const std::vector<const void*>& counters) {
  uint64_t sum = 0;
  for (const void* counter : counters) sum += ReadAt<uint64_t>(counter);
  return counters.empty() ? std::nullopt : std::optional(sum);
}

}  // namespace

HeapGauge::HeapGauge(const VmStructs& structs) {
  std::map<std::string, const char*> counters = PerfCounters(structs);
  for (const auto& [name, value] : counters) {
    if (!name.starts_with("sun.gc.generation.")) continue;
    if (name.ends_with(".used")) used_.push_back(value);
    if (name.ends_with(".capacity") && name.find(".space.") == std::string::npos) {
      capacities_.push_back(value);
    }
  }
  for (const std::string prefix :
       {"sun.gc.collector.2.", "sun.gc.collector.0.", "sun.gc.collector.1."}) {
    const Collector collector = {counters[prefix + "name"], counters[prefix + "invocations"]};
    if (collector.name != nullptr && collector.invocations != nullptr)
      collectors_.push_back(collector);
  }
  cause_ = counters["sun.gc.cause"];
  last_cause_ = counters["sun.gc.lastCause"];
  if (const char* policy = counters["sun.gc.policy.name"]; policy != nullptr && !used_.empty()) {
    const std::string_view name = policy;
    FindEden(structs, name.starts_with("Copy:") || name.starts_with("ParNew:"));
  }
}

void HeapGauge::FindEden(const VmStructs& structs, bool is_serial) {
  if (is_serial) {
    const char* young =
        Follow(FieldOf(structs, Follow(structs.StaticAddress("Universe", "_collectedHeap")),
                       {{"SerialHeap", "_young_gen"},
                        {"GenCollectedHeap", "_young_gen"},
                        {"GenCollectedHeap", "_gens"}}));
    const char* eden = Follow(FieldOf(structs, young, {{"DefNewGeneration", "_eden_space"}}));
    eden_bottom_ = FieldOf(structs, eden, {{"ContiguousSpace", "_bottom"}, {"Space", "_bottom"}});
    eden_top_ = FieldOf(structs, eden, {{"ContiguousSpace", "_top"}});
  } else {
    const char* young = Follow(structs.StaticAddress("ParallelScavengeHeap", "_young_gen"));
    const char* eden = Follow(FieldOf(structs, young, {{"PSYoungGen", "_eden_space"}}));
    eden_bottom_ =
        FieldOf(structs, eden, {{"MutableSpace", "_bottom"}, {"ImmutableSpace", "_bottom"}});
    eden_top_ = FieldOf(structs, eden, {{"MutableSpace", "_top"}});
  }
}

std::optional<uint64_t> HeapGauge::Used() const {
  const std::optional<uint64_t> used = SumOfCounters(used_);
  if (eden_bottom_ == nullptr || eden_top_ == nullptr) return used;
  return *used - ReadAt<uint64_t>(used_.front()) + (Follow(eden_top_) - Follow(eden_bottom_));
}

void HeapGauge::Start(Pause& pause) {
  pause.used_before = Used();
  for (Collector& collector : collectors_) {
    collector.invocations_at_start = ReadAt<uint64_t>(collector.invocations);
  }
}

void HeapGauge::Finish(Pause& pause) const {
  pause.used_after = Used();
  pause.capacity = SumOfCounters(capacities_);
  for (const Collector& collector : collectors_) {
    if (ReadAt<uint64_t>(collector.invocations) != collector.invocations_at_start) {
      pause.collector = collector.name;
    }
  }
  if (cause_ == nullptr || last_cause_ == nullptr) return;
  // Depending on the collector, the cause has been reset by now. Other pauses have none.
  const char* cause = std::string_view(cause_) != "No GC" ? cause_ : last_cause_;
  if (!pause.collector.empty() && std::string_view(cause) != "No GC") pause.cause = cause;
}

}  // namespace qtrtrace::agent
