#include "libtrace/import/jfr/collections.h"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

namespace qtrtrace::import::jfr {
namespace {

using telemetry::Collection;
using telemetry::Count;
using telemetry::References;

Count OptionalField(const Type& type, const Chunk::Values& values,
                    std::initializer_list<std::string_view> names) {
  const size_t index = type.Find(names);
  return index < type.fields.size() ? Count(values[index]) : std::nullopt;
}

int64_t TicksOf(const Type& type, const Chunk::Values& values) {
  return static_cast<int64_t>(values[type.Find({"startTime", "endTime"})]);
}

std::string TextField(Chunk& chunk, const Type& type, const Chunk::Values& values,
                      std::initializer_list<std::string_view> names) {
  return chunk.Text(type, values, type.Find(names), TicksOf(type, values));
}

// Adds what another chunk knows about the same collection.
void MergeInto(Collection& whole, Collection part) {
  if (part.finished) std::swap(whole, part);
  for (Count Collection::* field : {&Collection::used_before, &Collection::used_after,
                                    &Collection::capacity, &Collection::max_capacity}) {
    if (!(whole.*field)) whole.*field = part.*field;
  }
  for (Count References::* kind :
       {&References::soft, &References::weak, &References::final, &References::phantom}) {
    AddTo(whole.found.*kind, part.found.*kind);
  }
}

}  // namespace

CollectionReader::Handler CollectionReader::HandlerOf(const Type& type) {
  constexpr std::array<std::pair<std::string_view, Handler>, 10> kHandlers = {{
      {"GarbageCollection", &CollectionReader::OnCollection},
      {"vm/gc/collector/garbage_collection", &CollectionReader::OnCollection},
      {"vm/gc/garbage_collection", &CollectionReader::OnCollection},
      {"GCReferenceStatistics", &CollectionReader::OnReferences},
      {"vm/gc/reference/statistics", &CollectionReader::OnReferences},
      {"vm/gc/semiref/total", &CollectionReader::OnReferences},
      {"GCHeapSummary", &CollectionReader::OnHeapSummary},
      {"vm/gc/heap/summary", &CollectionReader::OnHeapSummary},
      {"GCHeapConfiguration", &CollectionReader::OnHeapConfiguration},
      {"vm/gc/configuration/heap", &CollectionReader::OnHeapConfiguration},
  }};
  for (const auto& [name, handler] : kHandlers) {
    if (type.name == name) return handler;
  }
  return nullptr;
}

Collection& CollectionReader::CollectionOf(const Chunk& chunk, const Type& type,
                                           const Chunk::Values& values) {
  const uint64_t gc_id = static_cast<uint32_t>(values[type.Find({"gcId"})]);
  Collection& collection = of_chunk_[gc_id];
  collection.gc_id = gc_id;
  // Until its own event arrives, the first sign of a collection stands for its start.
  if (!collection.start) collection.start = chunk.SinceOrigin(TicksOf(type, values));
  return collection;
}

void CollectionReader::OnCollection(Chunk& chunk, const Type& type, const Chunk::Values& values) {
  Collection& collection = CollectionOf(chunk, type, values);
  const auto nanos = [&](Count ticks) -> Count {
    if (!ticks || static_cast<int64_t>(*ticks) < 0) return std::nullopt;
    return chunk.Nanos(static_cast<int64_t>(*ticks));
  };
  const std::string name = TextField(chunk, type, values, {"name", "type"});
  const std::string cause = TextField(chunk, type, values, {"cause"});
  collection.name = log_.AddName(name);
  collection.cause = log_.AddName(cause);
  collection.finished = true;
  collection.is_global = !telemetry::IsYoungCollector(name);
  collection.is_requested = telemetry::IsRequestedCause(cause);
  collection.start = chunk.SinceOrigin(TicksOf(type, values));
  const Count end = OptionalField(type, values, {"endTime"});
  collection.duration_nanos = nanos(end ? *end - static_cast<uint64_t>(TicksOf(type, values))
                                        : OptionalField(type, values, {"duration"}));
  collection.pause_nanos = nanos(OptionalField(type, values, {"sumOfPauses"}));
  collection.longest_pause_nanos = nanos(OptionalField(type, values, {"longestPause"}));

  // JRockit has no heap summaries.
  if (const Count before = OptionalField(type, values, {"before.heapUsage"})) {
    collection.used_before = before;
    collection.used_after = OptionalField(type, values, {"after.heapUsage"});
    collection.capacity = OptionalField(type, values, {"after.heapSize"});
  }
}

void CollectionReader::OnReferences(Chunk& chunk, const Type& type, const Chunk::Values& values) {
  constexpr std::array<std::pair<const char*, Count References::*>, 4> kKinds = {{
      {"Soft", &References::soft},
      {"Weak", &References::weak},
      {"Final", &References::final},
      {"Phantom", &References::phantom},
  }};
  const std::string kind = TextField(chunk, type, values, {"type"});
  References& found = CollectionOf(chunk, type, values).found;
  for (const auto& [prefix, field] : kKinds) {
    if (kind.starts_with(prefix)) {
      AddTo(found.*field, OptionalField(type, values, {"count", "totalCount"}));
    }
  }
}

void CollectionReader::OnHeapSummary(Chunk& chunk, const Type& type, const Chunk::Values& values) {
  Collection& collection = CollectionOf(chunk, type, values);
  const bool before = TextField(chunk, type, values, {"when"}).starts_with("Before");
  (before ? collection.used_before : collection.used_after) =
      OptionalField(type, values, {"heapUsed"});
  if (!before || !collection.capacity) {
    collection.capacity = OptionalField(type, values, {"heapSpace.committedSize"});
    collection.max_capacity = OptionalField(type, values, {"heapSpace.reservedSize"});
  }
}

void CollectionReader::OnHeapConfiguration(Chunk& /*chunk*/, const Type& type,
                                           const Chunk::Values& values) {
  max_capacity_ = OptionalField(type, values, {"maxSize"});
}

void CollectionReader::EndChunk() {
  for (const auto& [gc_id, part] : std::exchange(of_chunk_, {})) {
    const auto [latest, is_new] = latest_with_id_.try_emplace(gc_id, of_file_.size());
    // An id that finishes twice comes from two runs in one file.
    if (is_new || (part.finished && of_file_[latest->second].finished)) {
      latest->second = of_file_.size();
      of_file_.push_back(part);
    } else {
      MergeInto(of_file_[latest->second], part);
    }
  }
}

void CollectionReader::Finish() {
  for (Collection& collection : of_file_) {
    // ZGC reserves far more address space than the heap may use.
    if (max_capacity_) collection.max_capacity = max_capacity_;
    log_.added().collections.push_back(collection);
    log_.FlushIfFull();
  }
}

}  // namespace qtrtrace::import::jfr
