#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "qtrtrace/api.h"
#include "qtrtrace/chunk.h"
#include "qtrtrace/definitions.h"
#include "qtrtrace/events.h"
#include "qtrtrace/snapshot.h"

namespace qtrtrace {

// Compresses events. It keeps scratch memory, so give each thread its own.
class QTR_API EventEncoder {
 public:
  EventEncoder();
  ~EventEncoder();

  absl::StatusOr<EncodedChunk> Encode(const EventColumns& events);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

// Writes one trace. Use from one thread at a time. Each call hands its chunk to the operating
// system before it returns, so what was written survives a crash.
class QTR_API TraceWriter {
 public:
  struct Options {
    bool overwrite = false;
  };

  // Fails with AlreadyExists if the file exists and may not be overwritten.
  static absl::StatusOr<std::unique_ptr<TraceWriter>> Create(const std::filesystem::path& path,
                                                             Options options);
  ~TraceWriter();

  absl::Status Write(const Definitions& added);
  absl::Status Write(const EventColumns& events);
  absl::Status Write(const SnapshotPart& part);
  absl::Status Write(uint32_t snapshot, std::span<const FrameRoot> roots);
  absl::Status Write(const EncodedChunk& chunk);

  // Marks the trace as complete. Without this it reads as cut short.
  absl::Status Finish();

  uint64_t bytes_written() const;

  // From now on, a chunk is refused with Aborted, and the writer stays usable, if the
  // finished file could then be larger than this.
  void LimitSize(uint64_t bytes);

 private:
  struct State;
  explicit TraceWriter(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace qtrtrace
