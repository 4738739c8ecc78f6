#pragma once

#include <optional>
#include <utility>

#include "recorder/hotspot/heap_gauge.h"
#include "recorder/log/definition_queue.h"
#include "recorder/log/sequencer.h"

namespace qtrtrace::agent {

// Logs the pauses of the collector. Its callbacks run on one thread at a time, and may not use JNI
// or wait.
class PauseLog {
 public:
  PauseLog(const VmStructs& structs, EventClock& clock, Sequencer& sequencer,
           DefinitionQueue& definitions)
      : structs_(structs),
        clock_(clock),
        log_(sequencer.AddLog(/*may_wait=*/false)),
        definitions_(definitions) {}

  void Start() {
    current_ = {.start_nanos = clock_.NanosSinceStart()};
    is_under_way_ = true;
    Gauge().Start(current_);
  }

  void Finish() {
    if (!std::exchange(is_under_way_, false)) return;  // It began before the recording.
    current_.duration_nanos = clock_.NanosSinceStart() - current_.start_nanos;
    Gauge().Finish(current_);
    const uint32_t pause = definitions_.Add(current_);
    log_.RaiseEpoch();
    log_.Log(EventKind::kCollection, pause, {});
  }

 private:
  // The heap does not exist yet when the agent is loaded.
  HeapGauge& Gauge() { return gauge_ ? *gauge_ : gauge_.emplace(structs_); }

  const VmStructs& structs_;
  EventClock& clock_;
  ThreadLog& log_;
  DefinitionQueue& definitions_;
  std::optional<HeapGauge> gauge_;
  Pause current_;
  bool is_under_way_ = false;
};

}  // namespace qtrtrace::agent
