// Jobs, and their batches as the buffers of Arrow arrays.

#include <vector>

#include "python/native/bindings.h"
#include "python/native/job.h"
#include "qtrtrace/table_writers.h"

namespace qtrtrace::python {
namespace {

// The arguments of pyarrow.Array.from_buffers, and the same for the dictionary if there is one.
struct ArrayParts {
  size_t length = 0;
  size_t null_count = 0;
  std::vector<std::optional<Buffer>> buffers;
  std::shared_ptr<ArrayParts> dictionary;
};

void AddStrings(const std::shared_ptr<const void>& owner, const StringArray& strings,
                ArrayParts& parts) {
  parts.buffers.emplace_back(Buffer(owner, strings.offsets));
  parts.buffers.emplace_back(Buffer(owner, strings.bytes));
}

// Each column owns its memory, so that keeping one does not keep the rest.
ArrayParts PartsOf(ColumnData data, ColumnType type, size_t rows) {
  const auto column = std::make_shared<const ColumnData>(std::move(data));
  ArrayParts parts{.length = rows, .null_count = column->null_count, .buffers = {std::nullopt}};
  if (column->null_count != 0) parts.buffers[0].emplace(column, column->validity);
  switch (type) {
    case ColumnType::kInteger:
      parts.buffers.emplace_back(Buffer(column, column->integers));
      break;
    case ColumnType::kReal:
      parts.buffers.emplace_back(Buffer(column, column->reals));
      break;
    case ColumnType::kBool:
      parts.buffers.emplace_back(Buffer(column, column->bools));
      break;
    case ColumnType::kText:
      AddStrings(column, column->texts, parts);
      break;
    case ColumnType::kName: {
      parts.buffers.emplace_back(Buffer(column, column->codes));
      const auto names = column->dictionary ? column->dictionary : std::make_shared<StringArray>();
      parts.dictionary = std::make_shared<ArrayParts>(
          ArrayParts{.length = names->size(), .buffers = {std::nullopt}});
      AddStrings(names, *names, *parts.dictionary);
      break;
    }
  }
  return parts;
}

std::optional<std::vector<ArrayParts>> TakeBatch(Job::Update& update, const TableSchema& schema) {
  std::optional<TableBatch> batch = std::exchange(update.batch, std::nullopt);
  if (!batch) return std::nullopt;
  std::vector<ArrayParts> columns;
  for (size_t i = 0; i < batch->columns.size(); ++i) {
    columns.push_back(
        PartsOf(std::move(batch->columns[i]), schema.columns.at(i).type, batch->rows));
  }
  return columns;
}

void BindSchema(py::module_& module) {
  py::enum_<ColumnType>(module, "ColumnType")
      .value("integer", ColumnType::kInteger)
      .value("real", ColumnType::kReal)
      .value("bool", ColumnType::kBool)
      .value("dictionary", ColumnType::kName)
      .value("text", ColumnType::kText);
  py::enum_<Unit>(module, "Unit")
      .value("none", Unit::kNone)
      .value("count", Unit::kCount)
      .value("bytes", Unit::kBytes)
      .value("nanoseconds", Unit::kNanos)
      .value("percent", Unit::kPercent);
  py::class_<Column>(module, "Column")
      .def_readonly("name", &Column::name)
      .def_readonly("type", &Column::type)
      .def_readonly("unit", &Column::unit);
  py::class_<TableSchema>(module, "Schema")
      .def_readonly("columns", &TableSchema::columns)
      .def_readonly("single_row", &TableSchema::single_row);
  // bool comes first, as Python's is also an int.
  using PythonCell = std::variant<std::monostate, bool, int64_t, double, std::string_view>;
  module.def("format_cell", [](PythonCell cell, Unit unit) {
    return FormatCell(std::visit([](auto value) { return Cell(value); }, cell), unit);
  });
}

}  // namespace

void BindTables(py::module_& module) {
  BindSchema(module);
  py::class_<Buffer>(module, "Buffer", py::buffer_protocol()).def_buffer([](const Buffer& buffer) {
    const void* start = buffer.bytes.empty() ? static_cast<const void*>("") : buffer.bytes.data();
    return py::buffer_info(static_cast<const uint8_t*>(start), std::ssize(buffer.bytes));
  });
  py::class_<ArrayParts, std::shared_ptr<ArrayParts>>(module, "ArrayParts")
      .def_readonly("length", &ArrayParts::length)
      .def_readonly("null_count", &ArrayParts::null_count)
      .def_readonly("buffers", &ArrayParts::buffers)
      .def_readonly("dictionary", &ArrayParts::dictionary);
  py::class_<Job::Update>(module, "Update")
      .def_property_readonly("schema", [](const Job::Update& update) { return update.schema; })
      .def_readonly("notes", &Job::Update::notes)
      .def_readonly("stage", &Job::Update::stage)
      .def_readonly("fraction", &Job::Update::fraction)
      .def("take_batch", TakeBatch)
      .def("result", [](const Job::Update& update) {
        return update.result ? std::optional(ValueOrRaise(*update.result)) : std::nullopt;
      });
  py::class_<Job>(module, "Job")
      .def(
          "poll", [](Job& job, int millis) { return job.Poll(std::chrono::milliseconds(millis)); },
          py::call_guard<py::gil_scoped_release>())
      .def("cancel", &Job::Cancel);
}

}  // namespace qtrtrace::python
