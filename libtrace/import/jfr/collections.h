#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <vector>

#include "libtrace/import/common/log_builder.h"
#include "libtrace/import/jfr/jfr_chunk.h"

namespace qtrtrace::import::jfr {

// Joins the events about each collection by GC id. They may lie in different chunks.
class CollectionReader {
 public:
  using Handler = void (CollectionReader::*)(Chunk& chunk, const Type& type,
                                             const Chunk::Values& values);

  explicit CollectionReader(LogBuilder& log) : log_(log) {}

  // Null if events of this type say nothing about collections.
  static Handler HandlerOf(const Type& type);

  void EndChunk();
  // Adds the collections to the log.
  void Finish();

 private:
  telemetry::Collection& CollectionOf(const Chunk& chunk, const Type& type,
                                      const Chunk::Values& values);
  void OnCollection(Chunk& chunk, const Type& type, const Chunk::Values& values);
  void OnReferences(Chunk& chunk, const Type& type, const Chunk::Values& values);
  void OnHeapSummary(Chunk& chunk, const Type& type, const Chunk::Values& values);
  void OnHeapConfiguration(Chunk& chunk, const Type& type, const Chunk::Values& values);

  LogBuilder& log_;
  std::map<uint64_t, telemetry::Collection> of_chunk_;
  std::vector<telemetry::Collection> of_file_;
  absl::flat_hash_map<uint64_t, size_t> latest_with_id_;
  telemetry::Count max_capacity_;
};

}  // namespace qtrtrace::import::jfr
