// The launching logic of qtr-record. Python starts and awaits the process.

#include "python/native/bindings.h"
#include "tools/record/recording.h"

namespace qtrtrace::python {
namespace {

// Arguments and the environment need not be UTF-8.
py::list CommandOf(const Recording& recording) {
  py::list words;
  for (const std::string& word : recording.command()) words.append(py::bytes(word));
  return words;
}

py::dict EnvironmentOf(const Recording& recording) {
  py::dict variables;
  for (const auto& [name, value] : recording.environment()) {
    variables[py::bytes(name)] = py::bytes(value);
  }
  return variables;
}

py::tuple OutcomeOf(const Recording& recording) {
  const RecordOutcome outcome = recording.Outcome();
  return py::make_tuple(outcome.traces, py::bytes(std::string(outcome.status.message())),
                        outcome.notes);
}

}  // namespace

void BindRecording(py::module_& module) {
  py::enum_<Reach>(module, "Reach")
      .value("launched", Reach::kLaunched)
      .value("direct", Reach::kDirect)
      .value("embedded", Reach::kEmbedded);
  py::class_<RecordOptions>(module, "RecordOptions")
      .def(py::init())
      .def_readwrite("command", &RecordOptions::command)
      .def_readwrite("environment", &RecordOptions::environment)
      .def_readwrite("library_dir", &RecordOptions::library_dir)
      .def_readwrite("output", &RecordOptions::output)
      .def_readwrite("force", &RecordOptions::force)
      .def_readwrite("reach", &RecordOptions::reach)
      .def_readwrite("detail", &RecordOptions::detail)
      .def_readwrite("stacks", &RecordOptions::stacks)
      .def_readwrite("spans", &RecordOptions::spans)
      .def_readwrite("paused", &RecordOptions::is_paused)
      .def_readwrite("start_at", &RecordOptions::start_at)
      .def_readwrite("duration", &RecordOptions::duration)
      .def_readwrite("snapshot_every", &RecordOptions::snapshot_every_seconds)
      .def_readwrite("max_size", &RecordOptions::max_size_bytes)
      .def_readwrite("logs", &RecordOptions::with)
      .def_readwrite("buffer_budget", &RecordOptions::buffer_budget_bytes);
  py::class_<Recording>(module, "Recording")
      .def(py::init(
          [](const RecordOptions& options) { return ValueOrRaise(Recording::Prepare(options)); }))
      .def_property_readonly("command", CommandOf)
      .def_property_readonly("environment", EnvironmentOf)
      .def("outcome", OutcomeOf)
      .def("close", &Recording::Close);
}

}  // namespace qtrtrace::python
