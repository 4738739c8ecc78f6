#include "libtrace/import/jfr/samples.h"

#include <array>
#include <span>
#include <utility>

#include "libtrace/support/java_names.h"

namespace qtrtrace::import::jfr {
namespace {

using telemetry::SampleKind;

constexpr std::array<std::pair<std::string_view, SampleKind>, 14> kSampleEvents = {{
    {"ExecutionSample", SampleKind::kExecution},
    {"vm/prof/execution_sample", SampleKind::kExecution},
    {"NativeMethodSample", SampleKind::kNative},
    {"profiler.WallClockSample", SampleKind::kWall},
    {"CPUTimeSample", SampleKind::kCpuTime},
    {"ObjectAllocationInNewTLAB", SampleKind::kNewTlab},
    {"java/object_alloc_in_new_TLAB", SampleKind::kNewTlab},
    {"java/object_alloc_in_new_tla", SampleKind::kNewTlab},
    {"ObjectAllocationOutsideTLAB", SampleKind::kOutsideTlab},
    {"java/object_alloc_outside_TLAB", SampleKind::kOutsideTlab},
    {"java/object_alloc_outside_tla", SampleKind::kOutsideTlab},
    {"ObjectAllocationSample", SampleKind::kAllocationSample},
    {"OldObjectSample", SampleKind::kOldObject},
    {"profiler.LiveObject", SampleKind::kOldObject},
}};

}  // namespace

std::optional<SampleLayout> SampleLayout::Of(const Type& type) {
  for (const auto& [name, kind] : kSampleEvents) {
    if (type.name != name) continue;
    return SampleLayout{
        .kind = kind,
        .time = type.Find({"startTime", "endTime"}),
        .thread = type.Find({"sampledThread", "eventThread", "thread"}),
        .stack = type.Find({"stackTrace", "stacktrace"}),
        .subject = type.Find({"objectClass", "class", "object.class", "object", "state"}),
        .size = type.Find({"allocationSize", "object.size", "objectSize"}),
        .weight = type.Find({"tlabSize", "tlaSize", "weight", "samples"}),
    };
  }
  return std::nullopt;
}

SampleReader::SampleReader(Chunk& chunk, LogBuilder& log)
    : chunk_(chunk), log_(log), converter_of_pool_(chunk.types.size()) {
  if (chunk.java_thread_pool == kNoIndex) return;
  const Type& pool = chunk.types[chunk.java_thread_pool];
  Chunk::Values entry;
  for (const auto& [java_id, place] : pool.entries) {
    chunk.ReadEntry(pool, place, entry);
    // The lowest wins: DestroyJavaVM takes over the thread of main.
    uint64_t& known = java_thread_ids_[entry[pool.Find({"thread"})]];
    if (known == 0 || java_id < known) known = java_id;
  }
}

template <SampleReader::Converter convert>
uint32_t SampleReader::Imported(uint32_t pool, PoolEntry* entry, uint64_t key, uint32_t absent) {
  if (entry == nullptr) return absent;
  // Odd metadata could use one pool for two purposes, whose indices must not be mixed up.
  if (converter_of_pool_[pool] != convert) {
    if (converter_of_pool_[pool] != nullptr) return absent;
    converter_of_pool_[pool] = convert;
  }
  if (entry->imported == kNoIndex) [[unlikely]] {
    Chunk::Values fields;
    chunk_.ReadEntry(chunk_.types[pool], *entry, fields);
    entry->imported = (this->*convert)(chunk_.types[pool], fields, {key, *entry});
  }
  return entry->imported;
}

template <SampleReader::Converter convert>
uint32_t SampleReader::Resolve(const Type& type, const Chunk::Values& values, size_t index,
                               uint32_t absent) {
  const uint32_t pool = type.PoolOf(index);
  return Imported<convert>(pool, chunk_.Lookup(pool, values[index], ticks_), values[index], absent);
}

void SampleReader::AddStacks() {
  constexpr size_t kPrefetchedBytes = 1024;
  constexpr size_t kCacheLineBytes = 64;
  for (AwaitedStack& stack : awaited_) {
    stack.entry = chunk_.Lookup(stack.pool, stack.key, stack.ticks);
    if (stack.entry == nullptr || stack.entry->imported != kNoIndex) continue;
    const std::string_view bytes =
        chunk_.bytes.substr(0, stack.entry->end).substr(stack.entry->offset, kPrefetchedBytes);
    for (size_t i = 0; i < bytes.size(); i += kCacheLineBytes) __builtin_prefetch(&bytes[i]);
  }
  auto sample = log_.added().samples.end() - std::ssize(awaited_);
  for (const AwaitedStack& stack : awaited_) {
    ticks_ = stack.ticks;
    (sample++)->stack =
        Imported<&SampleReader::ConvertStack>(stack.pool, stack.entry, stack.key, kNoIndex);
  }
  awaited_.clear();
  log_.FlushIfFull();
}

void SampleReader::Add(const Type& type, const SampleLayout& layout, const Chunk::Values& values) {
  ticks_ = static_cast<int64_t>(values[layout.time]);
  const uint32_t stack_pool = type.PoolOf(layout.stack);
  if (stack_pool != kNoIndex) chunk_.types[stack_pool].Prefetch(values[layout.stack]);
  AwaitedStack& stack = awaited_.emplace_back();
  stack.pool = stack_pool;
  stack.key = values[layout.stack];
  stack.ticks = ticks_;
  telemetry::Sample& sample = log_.added().samples.emplace_back();
  sample.time = chunk_.SinceOrigin(ticks_);
  sample.size = values[layout.size];
  sample.weight = values[layout.weight];
  sample.thread = Resolve<&SampleReader::ConvertThread>(type, values, layout.thread, kNoIndex);
  sample.kind = layout.kind;
  if (!IsAllocation(layout.kind)) {
    sample.subject = NameIn(type, values, layout.subject);
  } else if (layout.kind == SampleKind::kOldObject && layout.subject == type.Find({"object"})) {
    sample.subject = Resolve<&SampleReader::ConvertOldObject>(type, values, layout.subject, 0);
  } else {
    sample.subject = Resolve<&SampleReader::ConvertClass>(type, values, layout.subject, 0);
  }

  if (awaited_.size() == kAwaitedStacks) AddStacks();
}

telemetry::Name SampleReader::NameIn(const Type& type, const Chunk::Values& values, size_t index) {
  if (index < type.fields.size() && type.fields[index].pool == kNoIndex) {
    return log_.AddName(chunk_.Text(type, values, index, ticks_));
  }
  return Resolve<&SampleReader::ConvertText>(type, values, index, 0);
}

uint32_t SampleReader::ConvertText(const Type& pool, const Chunk::Values& entry, Found /*found*/) {
  return log_.AddName(chunk_.Text(pool, entry, 0, ticks_));
}

uint32_t SampleReader::ConvertClass(const Type& pool, const Chunk::Values& entry, Found /*found*/) {
  return log_.AddName(JavaClassName(chunk_.Text(pool, entry, pool.Find({"name"}), ticks_)));
}

uint32_t SampleReader::ConvertOldObject(const Type& pool, const Chunk::Values& entry,
                                        Found /*found*/) {
  return Resolve<&SampleReader::ConvertClass>(pool, entry, pool.Find({"type"}), 0);
}

uint32_t SampleReader::ConvertMethod(const Type& pool, const Chunk::Values& entry,
                                     Found /*found*/) {
  return log_.AddMethod({
      Resolve<&SampleReader::ConvertClass>(pool, entry, pool.Find({"type", "class"}), 0),
      NameIn(pool, entry, pool.Find({"name"})),
      NameIn(pool, entry, pool.Find({"descriptor", "signature"})),
  });
}

uint32_t SampleReader::ConvertThread(const Type& pool, const Chunk::Values& entry, Found found) {
  if (chunk_.legacy) {
    return log_.AddThread(
        {ConvertText(pool, entry, found), java_thread_ids_[found.key], found.key});
  }
  std::string name = chunk_.Text(pool, entry, pool.Find({"javaName"}), ticks_);
  if (name.empty()) name = chunk_.Text(pool, entry, pool.Find({"osName"}), ticks_);
  return log_.AddThread(
      {log_.AddName(name), entry[pool.Find({"javaThreadId"})], entry[pool.Find({"osThreadId"})]});
}

uint32_t SampleReader::ReadFrame(const Type& type, Cursor& cursor) {
  if (std::exchange(frame_type_, &type) != &type) {
    frame_fields_ = {type.Find({"method"}), type.Find({"lineNumber", "line"}), type.Find({"type"})};
    frame_cache_.Clear();
  }
  const auto [method_field, line_field, kind_field] = frame_fields_;
  chunk_.Read(type, cursor, frame_values_);
  uint32_t method =
      Resolve<&SampleReader::ConvertMethod>(type, frame_values_, method_field, kNoIndex);
  if (method == kNoIndex) method = log_.AddMethod({0, log_.AddName("[unknown]")});
  return log_.AddFrame({method, static_cast<int32_t>(frame_values_[line_field]),
                        NameIn(type, frame_values_, kind_field)});
}

uint32_t SampleReader::ConvertStack(const Type& pool, const Chunk::Values& entry, Found found) {
  std::vector<uint32_t>& frames = log_.added().stack_frames;
  const size_t first_frame = frames.size();
  const size_t array = pool.Find({"frames"});
  if (array < pool.fields.size() && pool.fields[array].encoding == Encoding::kStruct) {
    const Type& type = chunk_.types[pool.fields[array].type];
    Cursor cursor = chunk_.At(entry[array]);
    frames.resize(first_frame + (type.fields.empty() ? 0 : cursor.Count()));
    const std::span<uint32_t> added = std::span(frames).subspan(first_frame);
    const auto read = [&](Cursor& at) { return ReadFrame(type, at); };
    if (type.all_integers && &type == frame_type_ && array + 1 == pool.fields.size()) {
      const std::string_view bytes =
          chunk_.bytes.substr(0, found.place.end).substr(chunk_.OffsetOf(cursor));
      frame_cache_.ReadAll(cursor, bytes, type.fields.size(), added, read);
    } else {
      for (uint32_t& frame : added) frame = read(cursor);
    }
  }
  return log_.AddStack(first_frame, entry[pool.Find({"truncated"})] != 0);
}

}  // namespace qtrtrace::import::jfr
