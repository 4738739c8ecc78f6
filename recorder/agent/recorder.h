#pragma once

#include "recorder/agent/options.h"
#include "recorder/agent/trace_file.h"
#include "recorder/control/service_thread.h"
#include "recorder/hooks/natives/native_call.h"
#include "recorder/hooks/out_of_memory.h"
#include "recorder/hooks/pauses.h"

namespace qtrtrace::agent {

// The parts of the agent, wired together. Each uses only those before it. Only the entry points in
// this folder see the whole.
struct Recorder {
  // Throws if the JVM is not supported.
  Recorder(JavaVM* java_vm, jvmtiEnv* jvmti, Options options);
  ~Recorder() = delete;  // Daemon threads run probes until the process ends.

  JavaVM* const java_vm;
  jvmtiEnv* const jvmti;
  const Options options;
  TraceFiles files;
  const VmStructs structs;
  const VmSettings vm;
  ObjectLayout layout;
  Headers headers;
  SharedTables& tables;
  SuspensionGate gate;

  instrument::Catalog catalog;
  instrument::ClassIndex index;
  instrument::MethodPatterns spans;
  instrument::MethodPatterns starting_points;
  CodeStore code;
  DefinitionQueue definitions;

  EventClock clock;
  BlockPool pool;
  Output output;
  Guard guard;
  Sequencer sequencer;

  ClassTable classes;
  Heap heap;
  Frames frames;
  Sites sites;
  HandleSpace handles;
  StoreOrder stores;
  Threads threads;
  Upcalls upcalls;

  RootFinder roots;
  Snapshots snapshots;
  ProbeSwitch probes;
  Recordings recordings;
  Marks marks;
  ServiceThread service;

  PauseLog pauses;
  OutOfMemoryLog out_of_memory;
  ClassHook class_hook;
  const ProbeParts probe_parts;
  const NativeParts native_parts;
};

// The process's one, for the entry points. It exists once the agent has been loaded.
inline Recorder* recorder = nullptr;

}  // namespace qtrtrace::agent
