#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "libtrace/import/common/log_builder.h"
#include "libtrace/import/jfr/frame_cache.h"
#include "libtrace/import/jfr/jfr_chunk.h"

namespace qtrtrace::import::jfr {

// Where an event type keeps the parts of a sample, as positions in Chunk::Values.
struct SampleLayout {
  // Empty if the type is no sample.
  static std::optional<SampleLayout> Of(const Type& type);

  telemetry::SampleKind kind;
  size_t time;
  size_t thread;
  size_t stack;
  size_t subject;
  size_t size;
  size_t weight;
};

// Imports the samples of one chunk. It decodes a pool's entry when a sample first needs it.
class SampleReader {
 public:
  SampleReader(Chunk& chunk, LogBuilder& log);

  void Add(const Type& type, const SampleLayout& layout, const Chunk::Values& values);
  // Completes the latest samples. Call it at the end of the chunk.
  void AddStacks();

 private:
  // Stacks lie all over a chunk. Fetching those of many samples at once hides the wait for memory.
  static constexpr size_t kAwaitedStacks = 32;
  struct AwaitedStack {
    uint32_t pool = kNoIndex;
    uint64_t key = 0;
    int64_t ticks = 0;
    PoolEntry* entry = nullptr;
  };

  // Where in its pool an entry was found.
  struct Found {
    uint64_t key;
    const PoolEntry& place;
  };

  // Makes an index in the log out of a pool's entry.
  using Converter = uint32_t (SampleReader::*)(const Type& pool, const Chunk::Values& entry,
                                               Found found);

  template <Converter convert>
  uint32_t Imported(uint32_t pool, PoolEntry* entry, uint64_t key, uint32_t absent);
  // What `convert` makes of the entry that field `index` refers to, or else `absent`.
  template <Converter convert>
  uint32_t Resolve(const Type& type, const Chunk::Values& values, size_t index, uint32_t absent);

  telemetry::Name NameIn(const Type& type, const Chunk::Values& values, size_t index);
  uint32_t ReadFrame(const Type& type, Cursor& cursor);
  uint32_t ConvertText(const Type& pool, const Chunk::Values& entry, Found found);
  uint32_t ConvertClass(const Type& pool, const Chunk::Values& entry, Found found);
  uint32_t ConvertOldObject(const Type& pool, const Chunk::Values& entry, Found found);
  uint32_t ConvertMethod(const Type& pool, const Chunk::Values& entry, Found found);
  uint32_t ConvertThread(const Type& pool, const Chunk::Values& entry, Found found);
  uint32_t ConvertStack(const Type& pool, const Chunk::Values& entry, Found found);

  Chunk& chunk_;
  LogBuilder& log_;
  int64_t ticks_ = 0;                                        // Of the sample at hand.
  absl::flat_hash_map<uint64_t, uint64_t> java_thread_ids_;  // Version 0.9: by the OS's id.
  std::vector<Converter> converter_of_pool_;
  std::vector<AwaitedStack> awaited_;

  const Type* frame_type_ = nullptr;
  std::array<size_t, 3> frame_fields_{};
  Chunk::Values frame_values_;
  FrameCache frame_cache_;
};

}  // namespace qtrtrace::import::jfr
