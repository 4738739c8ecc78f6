#include "libtrace/import/jfr/jfr.h"

#include <algorithm>
#include <future>
#include <memory>
#include <optional>
#include <vector>

#include "absl/strings/str_cat.h"
#include "libtrace/import/common/worker.h"
#include "libtrace/import/jfr/collections.h"
#include "libtrace/import/jfr/jfr_chunk.h"
#include "libtrace/import/jfr/samples.h"
#include "libtrace/support/java_names.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace::import {
namespace jfr {
namespace {

// What to do with the events of one type.
struct Route {
  uint64_t type_id = 0;
  const Type* type = nullptr;
  std::optional<SampleLayout> sample;
  CollectionReader::Handler collection = nullptr;
};

// Finds the route of a type id. Ids are mostly small, which spares events a hash lookup.
class Router {
 public:
  explicit Router(const Chunk& chunk) {
    for (const auto& [id, index] : chunk.type_of_id) {
      const Type& type = chunk.types[index];
      const Route route = {id, &type, SampleLayout::Of(type), CollectionReader::HandlerOf(type)};
      if (route.sample || route.collection != nullptr || type.name == "JVMInformation" ||
          type.name == "vm/info") {
        routes_[id] = route;
      }
    }
    for (const auto& [id, route] : routes_) {
      if (id < small_.size()) small_[id] = &route;
    }
  }

  const Route* Find(uint64_t type_id) const {
    if (type_id < small_.size()) return small_[type_id];
    const auto found = routes_.find(type_id);
    return found == routes_.end() ? nullptr : &found->second;
  }

 private:
  absl::flat_hash_map<uint64_t, Route> routes_;
  std::vector<const Route*> small_ = std::vector<const Route*>(4096);
};

void ReadJvmInformation(Chunk& chunk, const Type& type, const Chunk::Values& values,
                        telemetry::Source& source) {
  // The version goes on to say who built it, and when.
  const std::string version = chunk.Text(type, values, type.Find({"jvmVersion"}), 0);
  source.jvm = CleanUtf8(version.substr(0, std::min<size_t>(version.find(" for "), 200)));
  source.process = values[type.Find({"pid"})];
}

absl::Status ReadEvents(Chunk& chunk, LogBuilder& log, CollectionReader& collections) {
  const Router router(chunk);
  SampleReader samples(chunk, log);
  Chunk::Values values;
  for (size_t offset = chunk.first_record; offset < chunk.bytes.size();) {
    Cursor cursor = chunk.At(offset);
    const uint64_t size = cursor.Integer(4);
    const uint64_t type_id = cursor.Integer(chunk.legacy ? 4 : 8);
    const size_t payload = chunk.OffsetOf(cursor);
    if (cursor.failed() || size < payload - offset || size > chunk.bytes.size() - offset) {
      return Damaged("event", chunk.file_offset + offset);
    }
    if (const Route* route = router.Find(type_id)) {
      cursor = Cursor({cursor.position(), offset + size - payload}, chunk.compressed);
      chunk.Read(*route->type, cursor, values);
      if (cursor.failed()) return Damaged("event", chunk.file_offset + offset);
      if (route->sample) {
        samples.Add(*route->type, *route->sample, values);
      } else if (route->collection != nullptr) {
        (collections.*route->collection)(chunk, *route->type, values);
      } else {
        ReadJvmInformation(chunk, *route->type, values, log.added().source);
      }
    }
    offset += size;
  }
  samples.AddStacks();
  collections.EndChunk();
  return log.status();
}

struct Extent {
  size_t bytes = 0;
  bool legacy = false;
  bool still_open = false;  // Its header describes the last flush.
};

// Makes the next chunk available. OutOfRange means that the file has no further whole chunk.
absl::StatusOr<Extent> PeekChunk(Input& input) {
  const auto missing = [&](const char* why) {
    return absl::OutOfRangeError(absl::StrCat("the chunk at byte ", input.offset(), " ", why));
  };
  const std::string_view start = input.Peek(kHeaderBytes);
  if (start.size() < kHeaderBytes) return missing("is cut off");
  Cursor header(start, false);
  if (header.Bytes(kJfrMagic.size()) != kJfrMagic) return missing("has no JFR header");
  const uint64_t major = header.Fixed(2);
  const uint64_t minor = header.Fixed(2);
  if (major > 2 || (major == 0 && minor != 9)) {
    return absl::UnimplementedError(absl::StrCat("the chunk at byte ", input.offset(),
                                                 " has JFR version ", major, ".", minor,
                                                 "; versions 0.9, 1.0 and 2.x are supported"));
  }
  Extent extent = {.bytes = header.Fixed(8), .legacy = major == 0};
  if (extent.legacy) {
    // That was the offset of the metadata, which is the last record.
    if (extent.bytes < kLegacyHeaderBytes) return missing("was never finished");
    if (extent.bytes <= kMaxChunkBytes) {
      const std::string_view bytes = input.Peek(extent.bytes + 4);
      if (bytes.size() < extent.bytes + 4) return missing("is cut off");
      extent.bytes += Cursor(bytes.substr(extent.bytes), false).Fixed(4);
    }
  } else {
    header.Fixed(8);
    if (header.Fixed(8) == 0) return missing("was never finished");
    if (extent.bytes < kHeaderBytes) return Damaged("chunk header", input.offset());
    extent.still_open = major == 2 && minor > 0 && start[64] != 0;
  }
  if (extent.bytes > kMaxChunkBytes) {
    return absl::ResourceExhaustedError(
        absl::StrCat("the chunk at byte ", input.offset(), " claims more than 2 GiB"));
  }
  if (input.Peek(extent.bytes).size() < extent.bytes) return missing("is cut off");
  return extent;
}

// What follows an open chunk was written after its last flush, and has no pools.
void SkipToNextChunk(Input& input) {
  constexpr std::string_view kStart("FLR\0\0\2", 6);
  while (true) {
    const std::string_view bytes = input.Peek(kStart.size());
    if (bytes.size() < kStart.size()) return input.Skip(bytes.size());
    if (const size_t at = bytes.find(kStart); at != std::string_view::npos) return input.Skip(at);
    input.Skip(bytes.size() - kStart.size() + 1);
  }
}

// The next chunk with its metadata and pools; null if there is none.
absl::StatusOr<std::unique_ptr<Chunk>> NextChunk(Input& input, Losses& losses) {
  if (input.Peek(1).empty()) return nullptr;
  const uint64_t offset = input.offset();
  const absl::StatusOr<Extent> extent = PeekChunk(input);
  if (absl::IsOutOfRange(extent.status())) {
    if (offset == 0) {
      return absl::DataLossError(
          absl::StrCat(extent.status().message(), ", and a part of a chunk cannot be decoded"));
    }
    losses.push_back(absl::StrCat(extent.status().message(), "; those before it were read"));
    return nullptr;
  }
  if (!extent.ok()) return extent.status();

  auto chunk = std::make_unique<Chunk>();
  chunk->file_offset = offset;
  chunk->bytes = input.Peek(extent->bytes).substr(0, extent->bytes);
  chunk->storage = input.Detach(extent->bytes);
  QTR_RETURN_IF_ERROR(extent->legacy ? ReadLegacyChunk(*chunk) : ReadChunk(*chunk));
  if (extent->still_open) {
    losses.push_back(absl::StrCat("the chunk at byte ", offset,
                                  " was still being written; it was read up to its last flush"));
    SkipToNextChunk(input);
  }
  return chunk;
}

}  // namespace
}  // namespace jfr

absl::Status ImportJfr(Input& input, const LogSink& sink, Losses& losses) {
  LogBuilder log(telemetry::Format::kJfr, sink);
  jfr::CollectionReader collections(log);
  QTR_ASSIGN_OR_RETURN(std::unique_ptr<jfr::Chunk> chunk, jfr::NextChunk(input, losses));
  if (chunk != nullptr) log.added().source.start_unix_nanos = chunk->start_unix_nanos;
  Worker reader;
  while (chunk != nullptr) {
    auto next = reader.Start([&] { return jfr::NextChunk(input, losses); });
    chunk->origin_unix_nanos = log.added().source.start_unix_nanos;
    QTR_RETURN_IF_ERROR(jfr::ReadEvents(*chunk, log, collections));
    QTR_ASSIGN_OR_RETURN(chunk, next.get());
  }
  collections.Finish();
  return log.Finish();
}

}  // namespace qtrtrace::import
