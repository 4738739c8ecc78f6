// qtrtrace._native: thin bindings, which the package's Python code turns into the public API.

#include "python/native/bindings.h"

namespace qtrtrace::python {

void RaiseIfError(const absl::Status& status) {
  if (status.ok()) return;
  const py::object exception = py::module_::import("qtrtrace.errors")
                                   .attr("from_status")(absl::StatusCodeToString(status.code()),
                                                        py::bytes(std::string(status.message())));
  py::set_error(py::type::handle_of(exception), exception);
  throw py::error_already_set();
}

PYBIND11_MODULE(_native, module) {
  module.attr("version") = QTRTRACE_VERSION;
  BindTables(module);
  BindReader(module);
  BindCommands(module);
  BindEvents(module);
  BindHeap(module);
  BindWriter(module);
  BindRecording(module);
}

}  // namespace qtrtrace::python
