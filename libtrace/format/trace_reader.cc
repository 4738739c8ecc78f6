#include "qtrtrace/trace_reader.h"

#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "libtrace/format/definitions_codec.h"
#include "libtrace/format/event_codec.h"
#include "libtrace/format/frame.h"
#include "libtrace/format/message.h"
#include "libtrace/platform/file.h"
#include "libtrace/support/read_ahead.h"
#include "qtrtrace/status_macros.h"
#include "schema/trace.capnp.h"

namespace qtrtrace {
namespace {

uint64_t EndOf(const ChunkInfo& chunk) {
  return chunk.offset + sizeof(FrameHeader) + chunk.stored_size;
}

absl::Status CheckFileHeader(const File& file) {
  const FileHeader ours;
  FileHeader header{.magic = {}};
  if (file.size() >= sizeof header) QTR_RETURN_IF_ERROR(file.Read(0, BytesOf(header)));
  if (header.magic != ours.magic) {
    return absl::FailedPreconditionError(absl::StrCat(
        file.path().string(), file.size() == 0 ? " is empty" : " is not a qtrtrace trace",
        "; record one with qtr-record, or convert another tool's file with qtr-replay import"));
  }
  if (header.major_version == 0 || header.major_version > ours.major_version) {
    return absl::UnimplementedError(absl::StrCat(
        file.path().string(), " has format version ", header.major_version,
        ", but this qtrtrace reads versions 1 to ", ours.major_version, "; upgrade it"));
  }
  return absl::OkStatus();
}

uint64_t NextReaderId() {
  static std::atomic<uint64_t> count = 0;
  return ++count;
}

}  // namespace

struct TraceReader::State {
  // The frame stays valid until this thread reads another.
  absl::StatusOr<std::string_view> ReadFrame(const ChunkInfo& chunk) const {
    if (chunk.offset > file.size() || EndOf(chunk) > file.size() ||
        chunk.stored_size > 2 * uint64_t{kMaxMessageBytes}) {
      return absl::DataLossError("it runs past the end of the file");
    }
    thread_local std::string frame;
    frame.resize(EndOf(chunk) - chunk.offset);
    QTR_RETURN_IF_ERROR(file.Read(chunk.offset, std::as_writable_bytes(std::span(frame))));
    return frame;
  }

  // Calls `decode` with the chunk's message.
  absl::Status Decode(const ChunkInfo& chunk,
                      absl::FunctionRef<absl::Status(std::span<const uint64_t>)> decode) const {
    thread_local std::vector<uint64_t> buffer;
    QTR_ASSIGN_OR_RETURN(const std::string_view frame, ReadFrame(chunk));
    QTR_ASSIGN_OR_RETURN(const std::span<const uint64_t> message, DecodeFrame(frame, buffer));
    return decode(message);
  }

  absl::Status NamingChunk(const ChunkInfo& chunk, const absl::Status& status) const {
    if (status.ok()) return status;
    return absl::DataLossError(absl::StrCat(file.path().string(), ": the chunk at byte ",
                                            chunk.offset, " is damaged: ", status.message()));
  }

  absl::StatusOr<ChunkInfo> ChunkAt(uint64_t offset) const {
    FrameHeader header;
    QTR_RETURN_IF_ERROR(file.Read(offset, BytesOf(header)));
    return ChunkInfo{header.kind, header.label, offset, header.stored_size};
  }

  absl::Status Accept(ChunkInfo chunk) {
    chunk.first_event = event_count;
    if (chunk.kind == ChunkKind::kDefinitions) {
      QTR_RETURN_IF_ERROR(
          Decode(chunk, [&](auto message) { return DecodeDefinitions(message, definitions); }));
    } else if (chunk.kind == ChunkKind::kEvents) {
      if (chunk.label > kMaxChunkEvents) return absl::DataLossError("it has too many events");
      event_count += chunk.label;
    }
    chunks[chunk.kind].push_back(chunk);
    return absl::OkStatus();
  }

  // Accepts chunks up to the index, or up to the first that is not intact.
  void Scan() {
    uint64_t offset = sizeof(FileHeader);
    std::string fault = "was cut short, or is still being written";
    while (true) {
      const absl::StatusOr<ChunkInfo> chunk = ChunkAt(offset);
      if (!chunk.ok() || EndOf(*chunk) > file.size()) break;
      const absl::StatusOr<std::string_view> frame = ReadFrame(*chunk);
      absl::Status status = frame.ok() ? CheckFrame(*frame).status() : frame.status();
      if (status.ok()) status = Accept(*chunk);
      if (!status.ok()) {
        fault = absl::StrCat("has a damaged chunk at byte ", offset, " (", status.message(), ")");
        break;
      }
      if (chunk->kind == ChunkKind::kIndex) return;
      offset = EndOf(*chunk);
    }
    losses = {.complete = false, .unread_bytes = file.size() - offset};
    losses.reason = absl::StrCat("The trace ", fault, ": results cover its first ", event_count,
                                 " events, and ", losses.unread_bytes, " bytes are unread.");
  }

  absl::Status LoadIndex() {
    FileTrailer trailer;
    QTR_RETURN_IF_ERROR(file.Read(file.size() - sizeof trailer, BytesOf(trailer)));
    if (trailer.magic != FileTrailer().magic) return absl::DataLossError("there is no index");
    QTR_ASSIGN_OR_RETURN(const ChunkInfo index, ChunkAt(trailer.index_offset));
    std::vector<ChunkInfo> listed;
    uint64_t offset = sizeof(FileHeader);
    QTR_RETURN_IF_ERROR(Decode(index, [&](auto message) {
      return qtrtrace::ReadMessage<schema::Index>(message, [&](schema::Index::Reader in) {
        for (const auto entry : in.getChunks()) {
          listed.push_back({static_cast<ChunkKind>(entry.getKind()), entry.getLabel(), offset,
                            entry.getStoredSize()});
          offset = EndOf(listed.back());
        }
        return absl::OkStatus();
      });
    }));
    if (index.kind != ChunkKind::kIndex || offset != index.offset) {
      return absl::DataLossError("the index does not fit the file");
    }
    for (const ChunkInfo& chunk : listed) QTR_RETURN_IF_ERROR(Accept(chunk));
    return Accept(index);
  }

  File file;
  uint64_t id = NextReaderId();
  LossReport losses;
  Definitions definitions;
  uint64_t event_count = 0;
  std::map<ChunkKind, std::vector<ChunkInfo>> chunks;
};

absl::StatusOr<std::unique_ptr<TraceReader>> TraceReader::Open(const std::filesystem::path& path) {
  return Open(path, {});
}

absl::StatusOr<std::unique_ptr<TraceReader>> TraceReader::Open(const std::filesystem::path& path,
                                                               Options options) {
  QTR_ASSIGN_OR_RETURN(File file, File::Open(path));
  QTR_RETURN_IF_ERROR(CheckFileHeader(file));
  std::unique_ptr<State> state(new State{std::move(file)});
  if (options.check_chunks) {
    state->Scan();
  } else if (!state->LoadIndex().ok()) {
    return Open(path);
  }
  if (!state->definitions.run) state->definitions.run.emplace();
  return std::unique_ptr<TraceReader>(new TraceReader(std::move(state)));
}

TraceReader::TraceReader(std::unique_ptr<State> state) : state_(std::move(state)) {}
TraceReader::~TraceReader() = default;

uint64_t TraceReader::id() const { return state_->id; }
const std::filesystem::path& TraceReader::path() const { return state_->file.path(); }
uint64_t TraceReader::file_size() const { return state_->file.size(); }
const LossReport& TraceReader::losses() const { return state_->losses; }
const Definitions& TraceReader::definitions() const { return state_->definitions; }
uint64_t TraceReader::event_count() const { return state_->event_count; }

std::span<const ChunkInfo> TraceReader::chunks(ChunkKind kind) const {
  const auto found = state_->chunks.find(kind);
  return found == state_->chunks.end() ? std::span<const ChunkInfo>() : found->second;
}

absl::Status TraceReader::ReadEvents(const ChunkInfo& chunk, EventBatch& batch) const {
  batch.first_event = chunk.first_event;
  const absl::Status status = state_->Decode(chunk, [&](auto message) {
    return DecodeEvents(message, chunk.label, CountsOf(definitions()), batch);
  });
  if (!status.ok()) batch.Clear();
  return state_->NamingChunk(chunk, status);
}

absl::StatusOr<SnapshotPart> TraceReader::ReadSnapshotPart(const ChunkInfo& chunk) const {
  SnapshotPart part;
  const absl::Status status = state_->Decode(chunk, [&](auto message) -> absl::Status {
    QTR_ASSIGN_OR_RETURN(part, DecodeSnapshotPart(message));
    const auto defined = [&](uint32_t type) { return type < definitions().types.size(); };
    return std::all_of(part.types.begin(), part.types.end(), defined)
               ? absl::OkStatus()
               : absl::DataLossError("a type is not defined");
  });
  QTR_RETURN_IF_ERROR(state_->NamingChunk(chunk, status));
  return part;
}

absl::StatusOr<std::vector<FrameRoot>> TraceReader::ReadFrameRoots(const ChunkInfo& chunk) const {
  std::vector<FrameRoot> roots;
  const absl::Status status = state_->Decode(chunk, [&](auto message) -> absl::Status {
    QTR_ASSIGN_OR_RETURN(roots, DecodeFrameRoots(message, CountsOf(definitions())));
    return absl::OkStatus();
  });
  QTR_RETURN_IF_ERROR(state_->NamingChunk(chunk, status));
  return roots;
}

absl::StatusOr<std::vector<uint64_t>> TraceReader::ReadMessage(const ChunkInfo& chunk) const {
  std::vector<uint64_t> words;
  const absl::Status status = state_->Decode(chunk, [&](auto message) {
    words.assign(message.begin(), message.end());
    return absl::OkStatus();
  });
  QTR_RETURN_IF_ERROR(state_->NamingChunk(chunk, status));
  return words;
}

absl::Status TraceReader::CopyTo(TraceWriter& writer) const {
  std::map<uint64_t, ChunkInfo> by_offset;
  for (const auto& [kind, chunks] : state_->chunks) {
    if (kind == ChunkKind::kIndex) continue;
    for (const ChunkInfo& chunk : chunks) by_offset[chunk.offset] = chunk;
  }
  for (const auto& [offset, chunk] : by_offset) {
    QTR_ASSIGN_OR_RETURN(const std::string_view frame, state_->ReadFrame(chunk));
    QTR_RETURN_IF_ERROR(writer.Write(EncodedChunk{std::string(frame)}));
  }
  return absl::OkStatus();
}

absl::Status TraceReader::ForEachBatch(BatchVisitor visit) const {
  return ForEachBatch(chunks(ChunkKind::kEvents), visit);
}

absl::Status TraceReader::ForEachBatch(std::span<const ChunkInfo> chunks,
                                       BatchVisitor visit) const {
  std::vector<EventBatch> batches(ReadAheadDepth());
  return ReadAhead(
      chunks.size(), [&](size_t i) { return ReadEvents(chunks[i], batches[i % batches.size()]); },
      [&](size_t i) { return visit(batches[i % batches.size()]); });
}

}  // namespace qtrtrace
