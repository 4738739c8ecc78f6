// The parts of the agent, wired together.
#pragma once

#include <atomic>
#include <exception>
#include <string>
#include <type_traits>

#include "recorder/agent/block_pool.h"
#include "recorder/agent/class_table.h"
#include "recorder/agent/definition_queue.h"
#include "recorder/agent/event_clock.h"
#include "recorder/agent/frame_liveness.h"
#include "recorder/agent/handle_space.h"
#include "recorder/agent/heap.h"
#include "recorder/agent/interruptions.h"
#include "recorder/agent/options.h"
#include "recorder/agent/output.h"
#include "recorder/agent/roots.h"
#include "recorder/agent/sequencer.h"
#include "recorder/agent/service_thread.h"
#include "recorder/agent/snapshots.h"
#include "recorder/agent/vm_settings.h"
#include "recorder/instrument/class_rewriter.h"
#include "recorder/probes/probes.h"

namespace qtrtrace::agent {

// There is one, and it is never destroyed: daemon threads run probes until the process ends.
class Recorder {
 public:
  // Throws if the JVM is not supported or the trace cannot be created.
  static Recorder& Create(JavaVM* java_vm, jvmtiEnv* jvmti, Options options);
  static Recorder& Get() { return *instance_; }
  static bool Exists() { return instance_ != nullptr; }

  std::optional<std::string> Rewrite(const instrument::ClassRewriter::Input& input);

  JavaVM* const java_vm;
  jvmtiEnv* const jvmti;
  const Options options;
  const VmStructs structs;
  const VmSettings vm;
  SharedTables& tables;
  std::atomic<bool> is_recording = false;  // From the initial heap on.

  instrument::Catalog catalog;
  instrument::ClassIndex index;
  CodeStore code;
  DefinitionQueue definitions;

  EventClock clock;
  BlockPool pool;
  Output output;
  Sequencer sequencer;

  ClassTable classes;
  Heap heap;
  HandleSpace handles;
  Upcalls upcalls;
  RootFinder roots;
  Snapshots snapshots;
  ServiceThread service;

 private:
  Recorder(JavaVM* java_vm, jvmtiEnv* jvmti, Options options);

  static inline Recorder* instance_ = nullptr;
};

// Runs code that the JVM has called. If it fails, recording stops and the program carries on.
template <typename Body>
auto Guarded(Body body) noexcept -> std::invoke_result_t<Body> {
  try {
    return body();
  } catch (const std::exception& error) {
    Recorder::Get().output.Stop(absl::InternalError(error.what()));
    return std::invoke_result_t<Body>();
  }
}

}  // namespace qtrtrace::agent
