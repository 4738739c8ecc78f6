#include "qtrtrace/trace_writer.h"

#include <cstring>
#include <utility>
#include <vector>

#include "libtrace/format/definitions_codec.h"
#include "libtrace/format/frame.h"
#include "libtrace/format/message.h"
#include "libtrace/platform/file.h"
#include "qtrtrace/status_macros.h"
#include "schema/trace.capnp.h"

namespace qtrtrace {

struct TraceWriter::State {
  // After a failed write the file may end inside a chunk, so nothing more is appended.
  absl::Status Append(std::span<const std::byte> bytes) {
    if (status.ok()) status = file.Append(bytes);
    return status;
  }

  absl::Status AppendFrame(const EncodedChunk& chunk) {
    FrameHeader header;
    if (chunk.bytes.size() < sizeof header) return absl::InvalidArgumentError("this is no chunk");
    std::memcpy(&header, chunk.bytes.data(), sizeof header);
    QTR_RETURN_IF_ERROR(Append(std::as_bytes(std::span(chunk.bytes))));
    frames.push_back(header);
    return absl::OkStatus();
  }

  File file;
  absl::Status status;
  uint64_t max_bytes = UINT64_MAX;
  std::vector<FrameHeader> frames;
  DefinitionCounts defined;
  EventEncoder encoder;
};

absl::StatusOr<std::unique_ptr<TraceWriter>> TraceWriter::Create(const std::filesystem::path& path,
                                                                 Options options) {
  QTR_ASSIGN_OR_RETURN(File file, File::Create(path, options.overwrite));
  std::unique_ptr<State> state(new State{std::move(file)});
  FileHeader header;
  QTR_RETURN_IF_ERROR(state->Append(BytesOf(header)));
  return std::unique_ptr<TraceWriter>(new TraceWriter(std::move(state)));
}

TraceWriter::TraceWriter(std::unique_ptr<State> state) : state_(std::move(state)) {}
TraceWriter::~TraceWriter() = default;

absl::Status TraceWriter::Write(const Definitions& added) {
  DefinitionCounts defined = state_->defined;
  QTR_RETURN_IF_ERROR(CheckDefinitions(added, defined));
  QTR_ASSIGN_OR_RETURN(const EncodedChunk chunk, EncodeDefinitions(added));
  QTR_RETURN_IF_ERROR(Write(chunk));
  state_->defined = defined;
  return absl::OkStatus();
}

absl::Status TraceWriter::Write(const EventColumns& events) {
  QTR_ASSIGN_OR_RETURN(const EncodedChunk chunk, state_->encoder.Encode(events));
  return Write(chunk);
}

absl::Status TraceWriter::Write(const SnapshotPart& part) {
  QTR_ASSIGN_OR_RETURN(const EncodedChunk chunk, EncodeSnapshotPart(part));
  return Write(chunk);
}

absl::Status TraceWriter::Write(uint32_t snapshot, std::span<const FrameRoot> roots) {
  QTR_ASSIGN_OR_RETURN(const EncodedChunk chunk, EncodeFrameRoots(snapshot, roots));
  return Write(chunk);
}

absl::Status TraceWriter::Write(const EncodedChunk& chunk) {
  // Enough for the index and the trailer, even if nothing compresses.
  const uint64_t ending = 256 + 17 * state_->frames.size();
  if (bytes_written() + chunk.bytes.size() + ending > state_->max_bytes) {
    return absl::AbortedError("the trace has reached its maximum size");
  }
  return state_->AppendFrame(chunk);
}

absl::Status TraceWriter::Finish() {
  capnp::MallocMessageBuilder message;
  auto entries = message.initRoot<schema::Index>().initChunks(state_->frames.size());
  for (unsigned i = 0; i < entries.size(); ++i) {
    entries[i].setKind(static_cast<uint32_t>(state_->frames[i].kind));
    entries[i].setLabel(state_->frames[i].label);
    entries[i].setStoredSize(state_->frames[i].stored_size);
  }
  FileTrailer trailer{.index_offset = bytes_written()};
  QTR_ASSIGN_OR_RETURN(const EncodedChunk index, EncodeMessage(ChunkKind::kIndex, 0, message));
  QTR_RETURN_IF_ERROR(state_->AppendFrame(index));
  QTR_RETURN_IF_ERROR(state_->Append(BytesOf(trailer)));
  state_->status = absl::FailedPreconditionError("the trace is already finished");
  return state_->file.Close();
}

uint64_t TraceWriter::bytes_written() const { return state_->file.size(); }

void TraceWriter::LimitSize(uint64_t bytes) { state_->max_bytes = bytes; }

}  // namespace qtrtrace
