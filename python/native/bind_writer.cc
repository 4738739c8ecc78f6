// TraceBuilder, for making traces.

#include "python/native/bindings.h"
#include "qtrtrace/names.h"
#include "qtrtrace/trace_builder.h"

namespace qtrtrace::python {
namespace {

std::unique_ptr<TraceBuilder> CreateBuilder(const std::filesystem::path& path, bool force,
                                            std::string_view detail, std::string program,
                                            uint32_t chunk_events) {
  RunInfo run{.detail = ParseName<Detail>(detail, static_cast<int>(Detail::kUses) + 1,
                                          [](Detail level) { return NameOf(level); }),
              .producer = "qtrtrace.Writer " QTRTRACE_VERSION,
              .program = std::move(program)};
  return ValueOrRaise(TraceBuilder::Create(path, std::move(run),
                                           {.overwrite = force, .chunk_events = chunk_events}));
}

uint32_t DefineType(TraceBuilder& builder, std::string name, uint32_t size, uint32_t element_size,
                    bool holds_references, std::vector<std::string> fields,
                    std::optional<uint32_t> weak_slot) {
  const TypeKind array = holds_references ? TypeKind::kReferenceArray : TypeKind::kPrimitiveArray;
  return builder.Define(Type{.name = std::move(name),
                             .kind = element_size == 0 ? TypeKind::kInstance : array,
                             .base_size = size,
                             .element_size = element_size,
                             .fields = std::move(fields),
                             .weak_slot = weak_slot.value_or(kNoIndex)});
}

void AddEvent(TraceBuilder& builder, std::string_view name, uint32_t operand,
              const std::vector<Handle>& objects, const std::vector<uint32_t>& numbers) {
  const EventKind kind = ParseEventKind(name);
  if (std::ssize(objects) != ObjectCount(kind) || std::ssize(numbers) != NumberCount(kind)) {
    throw py::value_error(std::string(name) + " takes " + std::to_string(ObjectCount(kind)) +
                          " objects and " + std::to_string(NumberCount(kind)) + " numbers");
  }
  if (operand > kMaxOperand) {
    throw py::value_error("an operand is at most " + std::to_string(kMaxOperand));
  }
  Event event;
  std::ranges::copy(objects, event.objects.begin());
  std::ranges::copy(numbers, event.numbers.begin());
  builder.Add(kind, operand, event.objects, event.numbers);
  RaiseIfError(builder.status());
}

}  // namespace

void BindWriter(py::module_& module) {
  module.attr("vm_root") = static_cast<int>(RootKind::kVm);
  py::class_<TraceBuilder>(module, "Builder")
      .def(py::init(&CreateBuilder))
      .def("define_type", DefineType)
      .def("define_method",
           [](TraceBuilder& builder, std::string class_name, std::string name,
              std::string descriptor, std::string source_file) {
             return builder.Define(Method{std::move(class_name), std::move(name),
                                          std::move(descriptor), std::move(source_file)});
           })
      .def("define_site",
           [](TraceBuilder& builder, uint32_t type, std::optional<uint32_t> method, uint32_t line) {
             return builder.Define(Site{type, method.value_or(kNoIndex), line});
           })
      .def("define_thread",
           [](TraceBuilder& builder, std::string name) {
             return builder.Define(Thread{std::move(name)});
           })
      .def("set_thread", &TraceBuilder::SetThread)
      .def("set_time", &TraceBuilder::SetTime)
      .def("add", AddEvent)
      .def_property_readonly("position", &TraceBuilder::position)
      .def("flush", [](TraceBuilder& builder) { RaiseIfError(builder.Flush()); })
      .def("finish", [](TraceBuilder& builder) { RaiseIfError(builder.Finish()); });
}

}  // namespace qtrtrace::python
