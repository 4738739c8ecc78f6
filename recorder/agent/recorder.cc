#include "recorder/agent/recorder.h"

#include "recorder/agent/reports.h"
#include "recorder/hotspot/probe_class.h"

namespace qtrtrace::agent {
namespace {

std::optional<Definitions> Drain(DefinitionQueue& definitions, instrument::Catalog& catalog) {
  // In this order, since a site names a method.
  Definitions added = definitions.Drain();
  catalog.Drain(added);
  if (added.empty()) return std::nullopt;
  return added;
}

}  // namespace

Recorder::Recorder(JavaVM* java_vm, jvmtiEnv* jvmti, Options given)
    : java_vm(java_vm),
      jvmti(jvmti),
      options(std::move(given)),
      structs(jvmti),
      vm(VmSettings::Apply(jvmti, structs)),
      layout(structs, vm),
      headers(vm),
      tables(SharedTables::Map()),
      clock(tables.epoch),
      pool(options.buffer_budget),
      output(options.max_size, pool,
             [this](const absl::Status& reason) {
               const std::string message =
                   "recording has stopped: " + std::string(reason.message());
               if (!absl::IsAborted(reason)) return ReportError(options, message);
               Report(message);
               ReportEnded(options, trace_path);
             }),
      guard(output),
      sequencer(clock, pool, output, [this] { return Drain(definitions, catalog); }),
      classes(jvmti, layout, definitions),
      heap(jvmti, headers, gate, classes, tables, catalog, definitions),
      frames(jvmti, catalog, code, options.has_stacks),
      sites(jvmti, heap, frames, tables, catalog),
      handles(tables, options.handles, [this] { service.RequestRecycling(); }),
      stores(tables, catalog),
      threads(jvmti, sequencer, definitions, heap, handles, stores, options.has_stacks),
      roots(java_vm, jvmti, code, frames, threads),
      snapshots({jvmti, vm, catalog, index, gate, clock, sequencer, heap, threads, roots}),
      service({java_vm, jvmti, catalog, output, guard, handles, threads, snapshots},
              options.snapshot_seconds,
              [this](bool at_max_size) {
                ReportEnded(options, trace_path);
                if (at_max_size) Report("recording has ended: the trace is near its maximum size");
              }),
      pauses(structs, clock, sequencer, definitions),
      out_of_memory(jvmti, vm, layout, code, definitions, frames, threads),
      class_hook(java_vm, guard,
                 {{options.detail, vm.unsafe_class(), options.has_stacks}, catalog, index}, code,
                 LinkProbeClass(vm, SharedConstants(tables, options.detail, options.has_stacks))),
      probe_parts{jvmti,   structs, tables, catalog, index,   guard,
                  handles, frames,  sites,  stores,  threads, upcalls},
      native_parts{jvmti,  vm,      headers,   gate,       guard,      heap,
                   frames, threads, snapshots, class_hook, probe_parts} {}

}  // namespace qtrtrace::agent
