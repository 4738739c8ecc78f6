// Raw events: a chunk's packed columns, spread out to a row an event.

#include <array>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "python/native/bindings.h"
#include "qtrtrace/filter.h"
#include "qtrtrace/object_ids.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace::python {
namespace {

// Left unset, so that the pages that a filter leaves unused cost nothing.
template <typename T>
using RawColumn = std::unique_ptr<T[]>;

struct EventRows {
  explicit EventRows(size_t capacity)
      : positions(new uint64_t[capacity]), kinds(new uint8_t[capacity]) {
    for (RawColumn<ObjectId>& column : objects) column.reset(new ObjectId[capacity]);
    for (RawColumn<uint32_t>& column : words) column.reset(new uint32_t[capacity]);
  }

  void Append(const Event& event, const ObjectIds& ids) {
    positions[count] = event.position;
    kinds[count] = static_cast<uint8_t>(event.kind);
    words[0][count] = event.thread;
    words[1][count] = event.operand;
    for (size_t i = 0; i < 2; ++i) objects[i][count] = ids.Of(event.objects[i], event.position);
    for (size_t i = 0; i < 3; ++i) words[2 + i][count] = event.numbers[i];
    ++count;
  }

  size_t count = 0;
  RawColumn<uint64_t> positions;
  RawColumn<uint8_t> kinds;
  std::array<RawColumn<ObjectId>, 2> objects;
  std::array<RawColumn<uint32_t>, 5> words;  // The thread, the operand and the numbers.
};

// Read once for each reader, since Dask makes a selection for each chunk. Valid while it lives.
absl::StatusOr<const ObjectIds*> IdsOf(const SharedReader& reader) {
  static std::mutex mutex;
  static std::map<std::weak_ptr<TraceReader>, ObjectIds, std::owner_less<>> known;
  const std::lock_guard lock(mutex);
  std::erase_if(known, [](const auto& entry) { return entry.first.expired(); });
  if (!known.contains(reader)) {
    QTR_ASSIGN_OR_RETURN(ObjectIds ids, ObjectIds::Read(*reader));
    known.emplace(reader, std::move(ids));
  }
  return &known.at(reader);
}

// The latest is kept, for the same reason.
absl::StatusOr<Window> WindowOf(const TraceReader& reader, const std::optional<std::string>& span) {
  if (!span) return Window();
  static std::mutex mutex;
  static std::optional<std::pair<uint64_t, std::string>> key;
  static Window latest;
  const std::lock_guard lock(mutex);
  if (key != std::pair(reader.id(), *span)) {
    QTR_ASSIGN_OR_RETURN(latest, Window::Find(reader, {.span = span}));
    key.emplace(reader.id(), *span);
  }
  return latest;
}

class EventSelection {
 public:
  EventSelection(SharedReader reader, const std::vector<std::string>& kinds,
                 std::vector<std::string> threads, uint64_t since, uint64_t until,
                 const std::optional<std::string>& span)
      : reader_(std::move(reader)),
        filter_(reader_->definitions(),
                {.threads = std::move(threads), .from = since, .until = until},
                ValueOrRaise(WithoutGil([&] { return WindowOf(*reader_, span); }))),
        kinds_(kinds.empty() ? kAllKinds : 0) {
    for (const std::string& kind : kinds) kinds_ |= KindMask({ParseEventKind(kind)});
  }

  // Those that overlap the range.
  std::vector<size_t> Chunks() const {
    std::vector<size_t> chosen;
    for (size_t i = 0; const ChunkInfo& chunk : reader_->chunks(ChunkKind::kEvents)) {
      if (chunk.first_event < filter_.spec().until &&
          chunk.first_event + chunk.label > filter_.spec().from) {
        chosen.push_back(i);
      }
      ++i;
    }
    return chosen;
  }

  absl::StatusOr<std::shared_ptr<EventRows>> Read(size_t chunk) const {
    const std::span<const ChunkInfo> chunks = reader_->chunks(ChunkKind::kEvents);
    if (chunk >= chunks.size()) return absl::OutOfRangeError("no such chunk");
    EventBatch batch;
    QTR_RETURN_IF_ERROR(reader_->ReadEvents(chunks[chunk], batch));
    QTR_ASSIGN_OR_RETURN(const ObjectIds* ids, IdsOf(reader_));
    auto rows = std::make_shared<EventRows>(batch.size());
    for (const Event& event : batch) {
      if ((kinds_ & KindMask({event.kind})) != 0 &&
          filter_.HasEvent(event.thread, event.position)) {
        rows->Append(event, *ids);
      }
    }
    return rows;
  }

 private:
  SharedReader reader_;
  Filter filter_;
  uint32_t kinds_;
};

// The number of rows, and a buffer for each column of EventRows.
std::pair<size_t, std::vector<Buffer>> ReadChunk(const EventSelection& selection, size_t chunk) {
  const auto rows = ValueOrRaise(WithoutGil([&] { return selection.Read(chunk); }));
  std::vector<Buffer> buffers;
  const auto add = [&](const auto& column) {
    buffers.emplace_back(rows, std::span(column.get(), rows->count));
  };
  add(rows->positions);
  add(rows->kinds);
  for (const RawColumn<uint32_t>& column : std::span(rows->words).first(2)) add(column);
  for (const RawColumn<ObjectId>& column : rows->objects) add(column);
  for (const RawColumn<uint32_t>& column : std::span(rows->words).subspan(2)) add(column);
  return {rows->count, std::move(buffers)};
}

}  // namespace

void BindEvents(py::module_& module) {
  py::list kinds;
  py::dict definitions;
  for (const EventKindInfo& info : kEventKinds) {
    kinds.append(info.name);
    if (info.operand == OperandKind::kSite) definitions[py::str(info.name)] = "site";
    if (info.operand == OperandKind::kMethod) definitions[py::str(info.name)] = "method";
  }
  module.attr("event_kinds") = kinds;
  module.attr("operand_definitions") = definitions;
  py::class_<EventSelection>(module, "EventSelection")
      .def(py::init<SharedReader, const std::vector<std::string>&, std::vector<std::string>,
                    uint64_t, uint64_t, const std::optional<std::string>&>())
      .def("chunks", &EventSelection::Chunks)
      .def("read", ReadChunk);
}

}  // namespace qtrtrace::python
