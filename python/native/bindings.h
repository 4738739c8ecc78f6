// What the parts of the module share. Each Bind function adds one part.
#pragma once

#include <pybind11/pybind11.h>
#include <pybind11/stl.h>
#include <pybind11/stl/filesystem.h>

#include <cstddef>
#include <memory>
#include <span>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "qtrtrace/trace_reader.h"

namespace qtrtrace::python {

namespace py = pybind11;

using SharedReader = std::shared_ptr<TraceReader>;

// Memory that Python may read through the buffer protocol for as long as it holds this.
struct Buffer {
  template <typename Container>
  Buffer(std::shared_ptr<const void> keeper, const Container& items)
      : owner(std::move(keeper)), bytes(std::as_bytes(std::span(items))) {}

  std::shared_ptr<const void> owner;
  std::span<const std::byte> bytes;
};

// Raises the exception that fits the error. It needs the GIL.
void RaiseIfError(const absl::Status& status);

template <typename T>
T ValueOrRaise(absl::StatusOr<T> result) {
  RaiseIfError(result.status());
  return *std::move(result);
}

template <typename Function>
auto WithoutGil(Function function) {
  const py::gil_scoped_release released;
  return function();
}

// The enumerator below `count` that NameOf spells as `name`.
template <typename Enum, typename Speller>
Enum ParseName(std::string_view name, int count, Speller spell) {
  std::string known;
  for (int i = 0; i < count; ++i) {
    const std::string_view candidate = spell(static_cast<Enum>(i));
    if (candidate == name) return static_cast<Enum>(i);
    known.append(i == 0 ? "" : ", ").append(candidate);
  }
  throw py::value_error("'" + std::string(name) + "' is not one of: " + known);
}

inline EventKind ParseEventKind(std::string_view name) {
  return ParseName<EventKind>(name, kEventKindCount, [](EventKind kind) { return NameOf(kind); });
}

void BindTables(py::module_& module);
void BindReader(py::module_& module);
void BindCommands(py::module_& module);
void BindEvents(py::module_& module);
void BindHeap(py::module_& module);
void BindWriter(py::module_& module);
void BindRecording(py::module_& module);

}  // namespace qtrtrace::python
