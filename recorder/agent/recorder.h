#pragma once

#include "recorder/agent/options.h"
#include "recorder/hooks/natives/native_call.h"
#include "recorder/hooks/out_of_memory.h"
#include "recorder/hooks/pauses.h"
#include "recorder/snapshot/service_thread.h"

namespace qtrtrace::agent {

// The parts of the agent, wired together. Each uses only those before it. Only the entry points in
// this folder see the whole.
struct Recorder {
  // Throws if the JVM is not supported or the trace cannot be created.
  Recorder(JavaVM* java_vm, jvmtiEnv* jvmti, Options options);
  ~Recorder() = delete;  // Daemon threads run probes until the process ends.

  JavaVM* const java_vm;
  jvmtiEnv* const jvmti;
  const Options options;
  std::string trace_path;  // Once the recording has begun.
  const VmStructs structs;
  const VmSettings vm;
  ObjectLayout layout;
  Headers headers;
  SharedTables& tables;
  SuspensionGate gate;

  instrument::Catalog catalog;
  instrument::ClassIndex index;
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
  ServiceThread service;

  PauseLog pauses;
  OutOfMemoryLog out_of_memory;
  ClassHook class_hook;
  const ProbeParts probe_parts;
  const NativeParts native_parts;
};

}  // namespace qtrtrace::agent
