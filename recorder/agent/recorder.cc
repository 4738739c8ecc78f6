#include "recorder/agent/recorder.h"

#include "recorder/agent/reports.h"
#include "recorder/agent/trace_file.h"

namespace qtrtrace::agent {

Recorder& Recorder::Create(JavaVM* java_vm, jvmtiEnv* jvmti, Options options) {
  return *(instance_ = new Recorder(java_vm, jvmti, std::move(options)));
}

Recorder::Recorder(JavaVM* java_vm, jvmtiEnv* jvmti, Options given)
    : java_vm(java_vm),
      jvmti(jvmti),
      options(std::move(given)),
      structs(jvmti),
      vm(VmSettings::Apply(jvmti, structs)),
      tables(SharedTables::Map()),
      definitions(catalog),
      clock(tables.epoch),
      pool(options.buffer_budget),
      output(CreateTrace(options), options.max_size, pool,
             [this](const absl::Status& reason) {
               const std::string message =
                   "recording has stopped: " + std::string(reason.message());
               absl::IsAborted(reason) ? Report(message) : ReportError(options, message);
             }),
      sequencer(clock, pool, output, [this] { return definitions.Drain(); }),
      classes(jvmti, structs, vm, definitions),
      heap(jvmti, classes, tables, catalog, definitions),
      handles(tables, options.handles, [this] { service.RequestRecycling(); }),
      roots(java_vm, jvmti, code),
      snapshots(*this),
      service(*this) {}

std::optional<std::string> Recorder::Rewrite(const instrument::ClassRewriter::Input& input) {
  return instrument::ClassRewriter({options.detail, vm.unsafe_class()}, catalog, index)
      .Rewrite(input, [this](const auto& method, auto attribute) { code.Add(method, attribute); });
}

}  // namespace qtrtrace::agent
