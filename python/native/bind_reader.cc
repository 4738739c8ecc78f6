// Opening a trace, and what it says without a replay.

#include "python/native/bindings.h"
#include "python/native/job.h"
#include "qtrtrace/locate.h"
#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"

namespace qtrtrace::python {
namespace {

std::optional<uint32_t> IndexOrNull(uint32_t index) {
  return index == kNoIndex ? std::nullopt : std::optional(index);
}

// Writes a row for each item: its index, then the `columns` that `add` gives it.
template <typename Item, typename AddCells>
absl::Status WriteIndexed(const std::vector<Item>& items, std::vector<Column> columns,
                          TableSink& sink, AddCells add) {
  columns.insert(columns.begin(), {"index"});
  TableBuilder table({std::move(columns)}, sink);
  for (uint32_t index = 0; index < items.size(); ++index) {
    table.Add(index);
    add(table, items[index], index);
  }
  return table.Finish();
}

absl::Status WriteDefinitions(const Definitions& all, const std::string& kind, TableSink& sink) {
  constexpr ColumnType kName = ColumnType::kName;
  const Names names(all);
  if (kind == "types") {
    return WriteIndexed(all.types, {{"type", kName}, {"base_size"}, {"element_size"}}, sink,
                        [](TableBuilder& table, const Type& type, uint32_t /*index*/) {
                          table.AddRow(type.name, type.base_size, type.element_size);
                        });
  }
  if (kind == "methods") {
    return WriteIndexed(
        all.methods,
        {{"method", kName}, {"descriptor", kName}, {"source_file", kName}, {"code_source", kName}},
        sink, [&](TableBuilder& table, const Method& method, uint32_t index) {
          table.AddRow(names.Method(index), method.descriptor, method.source_file,
                       method.code_source);
        });
  }
  if (kind == "sites") {
    return WriteIndexed(
        all.sites, {{"site", kName}, {"type", kName}, {"type_index"}, {"method_index"}, {"line"}},
        sink, [&](TableBuilder& table, const Site& site, uint32_t index) {
          table.AddRow(names.Site(index), all.types[site.type].name, site.type,
                       IndexOrNull(site.method), site.line);
        });
  }
  if (kind == "call_sites") {
    return WriteIndexed(all.call_sites, {{"call_site", kName}, {"method_index"}, {"line"}}, sink,
                        [&](TableBuilder& table, const CallSite& frame, uint32_t /*index*/) {
                          table.AddRow(names.Frame(frame), frame.method, frame.line);
                        });
  }
  if (kind == "threads") {
    return WriteIndexed(all.threads,
                        {{"thread", kName}, {"java_id"}, {"virtual", ColumnType::kBool}}, sink,
                        [](TableBuilder& table, const Thread& thread, uint32_t /*index*/) {
                          table.AddRow(thread.name, thread.java_id, thread.is_virtual);
                        });
  }
  return absl::InvalidArgumentError("'" + kind +
                                    "' is not one of: types, methods, sites, call_sites, threads");
}

std::unique_ptr<Job> StartDefinitions(SharedReader reader, std::string kind) {
  return std::make_unique<Job>(
      [reader = std::move(reader), kind = std::move(kind)](
          TableSink& sink, const Progress& /*progress*/) -> absl::StatusOr<bool> {
        QTR_RETURN_IF_ERROR(WriteDefinitions(reader->definitions(), kind, sink));
        return true;
      });
}

std::unique_ptr<Job> StartLocate(SharedReader reader, std::string moment) {
  return std::make_unique<Job>(
      [reader = std::move(reader), moment = std::move(moment)](
          TableSink& sink, const Progress& progress) -> absl::StatusOr<bool> {
        QTR_ASSIGN_OR_RETURN(const uint64_t position, Locate(*reader, moment, progress));
        TableBuilder table({{{"position"}}}, sink);
        table.AddRow(position);
        QTR_RETURN_IF_ERROR(table.Finish());
        return true;
      });
}

SharedReader OpenReader(const std::filesystem::path& path) {
  auto reader = WithoutGil([&] { return TraceReader::Open(path); });
  // Python has one exception for a file that is no trace and for one that is damaged.
  if (absl::IsFailedPrecondition(reader.status())) {
    reader = absl::DataLossError(reader.status().message());
  }
  return ValueOrRaise(std::move(reader));
}

const RunInfo& RunOf(const TraceReader& reader) { return *reader.definitions().run; }

}  // namespace

void BindReader(py::module_& module) {
  py::class_<TraceReader, SharedReader>(module, "Reader")
      .def(py::init(&OpenReader))
      .def_property_readonly("event_count", &TraceReader::event_count)
      .def_property_readonly("file_size", &TraceReader::file_size)
      .def_property_readonly("loss",
                             [](const TraceReader& reader) { return reader.losses().reason; })
      .def_property_readonly("detail",
                             [](const TraceReader& reader) { return NameOf(RunOf(reader).detail); })
      .def_property_readonly("has_stacks",
                             [](const TraceReader& reader) { return RunOf(reader).has_stacks; })
      .def_property_readonly("program",
                             [](const TraceReader& reader) { return RunOf(reader).program; })
      .def_property_readonly("jvm", [](const TraceReader& reader) { return RunOf(reader).jvm; })
      .def_property_readonly(
          "start_unix_nanos",
          [](const TraceReader& reader) { return RunOf(reader).start_unix_nanos; })
      .def("definitions", StartDefinitions)
      .def("locate", StartLocate);
}

}  // namespace qtrtrace::python
