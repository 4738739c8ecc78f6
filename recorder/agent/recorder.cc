#include "recorder/agent/recorder.h"

#include "recorder/agent/reports.h"
#include "recorder/agent/trace_file.h"

namespace qtrtrace::agent {
namespace {

std::optional<Definitions> Drain(DefinitionQueue& definitions, instrument::Catalog& catalog) {
  // In this order, since a site names a method.
  std::optional<Definitions> queued = definitions.Drain();
  const bool has_news = queued.has_value();
  Definitions added = std::move(queued).value_or(Definitions());
  catalog.Drain(added);
  if (!has_news && added.methods.empty() && added.gaps.empty()) return std::nullopt;
  return added;
}

}  // namespace

Recorder::Recorder(JavaVM* java_vm, jvmtiEnv* jvmti, Options given)
    : jvmti(jvmti),
      options(std::move(given)),
      structs(jvmti),
      vm(VmSettings::Apply(jvmti, structs)),
      layout(structs, vm),
      tables(SharedTables::Map()),
      clock(tables.epoch),
      pool(options.buffer_budget),
      output(CreateTrace(options), options.max_size, pool,
             [this](const absl::Status& reason) {
               const std::string message =
                   "recording has stopped: " + std::string(reason.message());
               absl::IsAborted(reason) ? Report(message) : ReportError(options, message);
             }),
      guard(output),
      sequencer(clock, pool, output, [this] { return Drain(definitions, catalog); }),
      classes(jvmti, layout, definitions),
      heap(jvmti, classes, tables, catalog, definitions),
      sites(jvmti, heap, tables, catalog),
      handles(tables, options.handles, [this] { service.RequestRecycling(); }),
      threads(jvmti, sequencer, definitions, heap, handles),
      roots(java_vm, jvmti, code, threads),
      snapshots({jvmti, vm, catalog, index, clock, sequencer, heap, threads, roots}),
      service({java_vm, jvmti, catalog, output, guard, handles, threads, snapshots},
              options.snapshot_seconds,
              [] { Report("recording has ended: the trace is near its maximum size"); }),
      pauses(structs, clock, sequencer, definitions),
      class_hook(java_vm, guard, {{options.detail, vm.unsafe_class()}, catalog, index}, code),
      probe_parts{jvmti, tables, catalog, index, guard, handles, sites, threads, upcalls},
      native_parts{jvmti, vm, guard, heap, sites, threads, class_hook, probe_parts} {}

}  // namespace qtrtrace::agent
