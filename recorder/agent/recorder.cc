#include "recorder/agent/recorder.h"

#include "recorder/agent/reports.h"

namespace qtrtrace::agent {
namespace {

std::optional<Definitions> Drain(DefinitionQueue& definitions, instrument::Catalog& catalog) {
  // In this order, since a site names a method.
  Definitions added = definitions.Drain();
  catalog.Drain(added);
  if (added.empty()) return std::nullopt;
  return added;
}

// The first word of the command, or a jar, which is then the class path and may have spaces.
std::string ProgramOf(jvmtiEnv* jvmti) {
  const std::string command = SystemProperty(jvmti, "sun.java.command") + " ";
  std::string class_path = SystemProperty(jvmti, "java.class.path");
  if (command.starts_with(class_path + " ")) return class_path;
  return command.substr(0, command.find(' '));
}

RunInfo DescribeRun(const Recorder& parts) {
  return {.detail = parts.options.detail,
          .producer = "qtr-record " QTRTRACE_VERSION,
          .jvm = SystemProperty(parts.jvmti, "java.vm.name") + " " +
                 SystemProperty(parts.jvmti, "java.vm.version"),
          .program = ProgramOf(parts.jvmti),
          .vm_flags = parts.vm.changed_flags,
          .object_alignment = parts.vm.object_alignment,
          .has_stacks = parts.options.has_stacks};
}

absl::StatusOr<std::unique_ptr<TraceWriter>> CreateTrace(Recorder& parts) {
  auto writer = parts.files.Create();
  if (writer.ok()) ReportTrace(parts.options, parts.files.latest(), ProgramOf(parts.jvmti));
  return writer;
}

void StartOrReport(Recorder& parts, JNIEnv* jni) {
  if (const absl::Status status = parts.recordings.Start(jni);
      !status.ok() && !parts.recordings.is_closing())
    ReportError(parts.options, "recording cannot start: " + std::string(status.message()));
}

}  // namespace

Recorder::Recorder(JavaVM* java_vm, jvmtiEnv* jvmti, Options given)
    : java_vm(java_vm),
      jvmti(jvmti),
      options(std::move(given)),
      files(options),
      structs(jvmti),
      vm(VmSettings::Apply(jvmti, structs)),
      layout(structs, vm),
      headers(vm),
      tables(SharedTables::Map()),
      spans(options.spans),
      starting_points(options.starting_points),
      clock(tables.epoch),
      pool(options.buffer_budget),
      output(options.max_size, options.has_stacks, pool,
             [this](const absl::Status& reason) {
               const std::string message =
                   "recording has stopped: " + std::string(reason.message());
               if (!absl::IsAborted(reason)) return ReportError(options, message);
               Report(message);
               ReportEnded(options, files.latest());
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
      snapshots({jvmti, vm, catalog, index, gate, clock, sequencer, heap, stores, threads, roots}),
      probes(jvmti, vm, SharedConstants(tables, options.detail, options.has_stacks), threads,
             options.begins_paused() ? ProbeForm::kPaused : ProbeForm::kRecording),
      recordings({tables, catalog, definitions, clock, output, guard, sequencer, handles, stores,
                  threads, upcalls, snapshots, probes, [this] { return CreateTrace(*this); },
                  [this] { return DescribeRun(*this); },
                  [this](Recordings::Ending ending) {
                    ReportEnded(options, files.latest());
                    if (ending == Recordings::Ending::kMaxSize)
                      Report("recording has ended: the trace is near its maximum size");
                  }}),
      marks(catalog, heap, threads),
      service(
          {java_vm, jvmti, output, guard, heap, handles, threads, snapshots, recordings, marks,
           [this](JNIEnv* jni) { StartOrReport(*this, jni); }, [this] { return files.latest(); }},
          {options.start_seconds, options.duration_seconds, options.snapshot_seconds}),
      pauses(structs, clock, sequencer, definitions),
      out_of_memory(jvmti, vm, layout, code, definitions, frames, threads),
      class_hook(java_vm, guard,
                 {{options.detail, vm.unsafe_class(), options.has_stacks, &spans, &starting_points},
                  catalog,
                  index},
                 code, [this] { return probes.ClassBytes(); }),
      probe_parts{jvmti,
                  structs,
                  tables,
                  catalog,
                  index,
                  guard,
                  handles,
                  frames,
                  sites,
                  stores,
                  threads,
                  upcalls,
                  [this](JNIEnv* jni) { StartOrReport(*this, jni); }},
      native_parts{jvmti,  vm,      headers,   gate,       guard,      heap,
                   frames, threads, snapshots, class_hook, probe_parts} {}

}  // namespace qtrtrace::agent
