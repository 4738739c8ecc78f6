// The command registry, from which generate_commands.py writes a method for each command.

#include "python/native/bindings.h"
#include "python/native/job.h"
#include "qtrtrace/command.h"

namespace qtrtrace::python {
namespace {

// Text may be a number, as in `at=1000`, or a path that is not UTF-8.
std::string ToText(py::handle value) {
  if (py::isinstance<py::int_>(value) || py::hasattr(value, "__index__")) return py::str(value);
  return py::module_::import("os").attr("fsencode")(value).cast<std::string>();
}

OptionValue ToOptionValue(OptionType type, py::handle value) {
  switch (type) {
    case OptionType::kFlag:
      return value.cast<bool>();
    case OptionType::kInteger:
      return value.cast<int64_t>();
    case OptionType::kReal:
      return value.cast<double>();
    case OptionType::kText:
    case OptionType::kPath:
      return ToText(value);
    case OptionType::kTexts:
    case OptionType::kPaths:
      break;
  }
  if (py::isinstance<py::str>(value) || !py::isinstance<py::iterable>(value)) {
    return std::vector{ToText(value)};
  }
  std::vector<std::string> texts;
  for (const py::handle item : value) texts.push_back(ToText(item));
  return texts;
}

std::unique_ptr<Job> StartCommand(const std::string& name, SharedReader reader,
                                  const py::dict& values) {
  const Command* command = FindCommand(name);
  if (command == nullptr) throw py::value_error("no command " + name);
  Arguments arguments;
  for (const Option& option : command->options) {
    const py::object value = values.attr("get")(option.name);
    try {
      if (!value.is_none()) arguments[option.name] = ToOptionValue(option.type, value);
    } catch (const py::cast_error&) {
      throw py::type_error(name + "(): " + option.name + " cannot be " +
                           std::string(py::repr(value)));
    }
  }
  return std::make_unique<Job>(
      [command, reader = std::move(reader), arguments = std::move(arguments)](
          TableSink& sink, const Progress& progress) {
        return RunCommand(*command, reader.get(), arguments, sink, progress);
      });
}

}  // namespace

void BindCommands(py::module_& module) {
  py::enum_<OptionType>(module, "OptionType")
      .value("flag", OptionType::kFlag)
      .value("integer", OptionType::kInteger)
      .value("real", OptionType::kReal)
      .value("text", OptionType::kText)
      .value("path", OptionType::kPath)
      .value("texts", OptionType::kTexts)
      .value("paths", OptionType::kPaths);
  py::class_<Option>(module, "Option")
      .def_readonly("name", &Option::name)
      .def_readonly("type", &Option::type)
      .def_readonly("help", &Option::help)
      .def_readonly("default", &Option::default_value)
      .def_readonly("choices", &Option::choices)
      .def_readonly("required", &Option::required)
      .def_readonly("positional", &Option::positional);
  py::class_<Command>(module, "Command")
      .def_readonly("name", &Command::name)
      .def_readonly("summary", &Command::summary)
      .def_readonly("description", &Command::description)
      .def_readonly("options", &Command::options)
      .def_readonly("takes_trace", &Command::takes_trace);
  module.def("commands", Commands, py::return_value_policy::reference);
  module.def("start", StartCommand);
}

}  // namespace qtrtrace::python
