#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "qtrtrace/api.h"
#include "qtrtrace/chunk.h"
#include "qtrtrace/definitions.h"
#include "qtrtrace/event_batch.h"
#include "qtrtrace/snapshot.h"
#include "qtrtrace/trace_writer.h"

namespace qtrtrace {

// What a cut or damaged file lacks. Reading stops before the first chunk that is not intact.
struct LossReport {
  bool complete = true;
  uint64_t unread_bytes = 0;
  std::string reason;  // A sentence for the user; empty if complete.
};

// Reads a trace as it was when opened, even if it is still being written. Thread-safe.
class QTR_API TraceReader {
 public:
  struct Options {
    // Checks every chunk on opening, so that damage shortens the trace. Otherwise a complete trace
    // is opened through its index, and damage fails the read that meets it.
    bool check_chunks = true;
  };

  // Fails if the file is missing, is no trace, or has a newer major version.
  static absl::StatusOr<std::unique_ptr<TraceReader>> Open(const std::filesystem::path& path);
  static absl::StatusOr<std::unique_ptr<TraceReader>> Open(const std::filesystem::path& path,
                                                           Options options);
  ~TraceReader();

  // No other reader of this process has it, not even a later one at the same address.
  uint64_t id() const;
  const std::filesystem::path& path() const;
  uint64_t file_size() const;
  const LossReport& losses() const;

  // All instalments together. `run` is always set, and every index in them is in range.
  const Definitions& definitions() const;
  uint64_t event_count() const;

  // The intact chunks of one kind, in file order.
  std::span<const ChunkInfo> chunks(ChunkKind kind) const;

  // The batch's columns agree with each other, and all that they name is defined.
  absl::Status ReadEvents(const ChunkInfo& chunk, EventBatch& batch) const;
  absl::StatusOr<SnapshotPart> ReadSnapshotPart(const ChunkInfo& chunk) const;
  absl::StatusOr<std::vector<FrameRoot>> ReadFrameRoots(const ChunkInfo& chunk) const;
  // The Cap'n Proto message of a chunk of any kind.
  absl::StatusOr<std::vector<uint64_t>> ReadMessage(const ChunkInfo& chunk) const;

  // Appends every intact chunk as it is, to a writer that has no definitions or events yet.
  absl::Status CopyTo(TraceWriter& writer) const;

  // Calls `visit` on this thread for each event chunk in turn, while other threads decode ahead.
  // Stops at the first error, which may be one that `visit` returns.
  using BatchVisitor = absl::FunctionRef<absl::Status(const EventBatch&)>;
  absl::Status ForEachBatch(BatchVisitor visit) const;
  absl::Status ForEachBatch(std::span<const ChunkInfo> chunks, BatchVisitor visit) const;

 private:
  struct State;
  explicit TraceReader(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

}  // namespace qtrtrace
