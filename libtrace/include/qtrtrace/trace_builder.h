#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "qtrtrace/api.h"
#include "qtrtrace/definitions.h"
#include "qtrtrace/event_batch.h"
#include "qtrtrace/trace_writer.h"

namespace qtrtrace {

// Writes a trace one definition and one event at a time. Use from one thread at a time.
// The first error is kept, later calls write nothing, and Flush and Finish return it.
class QTR_API TraceBuilder {
 public:
  struct Options {
    bool overwrite = false;
    uint32_t chunk_events = uint32_t{1} << 19;
  };

  static absl::StatusOr<std::unique_ptr<TraceBuilder>> Create(const std::filesystem::path& path,
                                                              RunInfo run, Options options);

  // Each returns the index by which events and other definitions name it.
  uint32_t Define(Type type);
  uint32_t Define(Method method);
  uint32_t Define(Site site);
  uint32_t Define(Thread thread);
  uint32_t Define(Pause pause);
  uint32_t Define(CallSite call_site);
  uint32_t Define(Incident incident);
  uint32_t Define(Label label);
  void Define(Statics statics);
  void Define(Gap gap);

  // Later events belong to this thread. At first it is thread 0, which is defined as "main" if
  // events are written while there is no thread.
  void SetThread(uint32_t thread) { thread_ = thread; }
  // The callers of this thread's later births, as call sites, outermost first. It needs
  // RunInfo::has_stacks.
  void SetStack(std::span<const uint32_t> call_sites);
  // The wall clock before the next event, since the start of the run.
  void SetTime(uint64_t nanos);

  // Appends any event; events.h lists what each kind takes. What it names must be defined.
  void Add(EventKind kind, uint32_t operand = 0, std::array<Handle, 2> objects = {},
           std::array<uint32_t, 3> numbers = {}) {
    if (operand >= OperandLimit(kind, defined_)) return RefuseOperand(kind, operand);
    if (has_stacks_ && IsBirth(kind)) CountBirth();
    events_.Append({kind, operand, thread_, objects, numbers});
    if (events_.size() >= chunk_events_) Flush().IgnoreError();
  }

  // Births that take their handles counting from 1. Do not mix them with handles of your own.
  Handle New(uint32_t site);
  Handle NewArray(uint32_t site, uint32_t length);

  void Store(Handle holder, uint32_t slot, Handle value) {
    Add(EventKind::kFieldStore, slot, {holder, value});
  }
  void StoreElement(Handle array, uint32_t index, Handle value) {
    Add(EventKind::kElementStore, 0, {array, value}, {index});
  }
  void Release(Handle object) { Add(EventKind::kRelease, 0, {object}); }
  void Root(Handle object, RootKind kind = RootKind::kVm) {
    Add(EventKind::kRoot, static_cast<uint32_t>(kind), {object});
  }
  void Unroot(Handle object, RootKind kind = RootKind::kVm) {
    Add(EventKind::kUnroot, static_cast<uint32_t>(kind), {object});
  }

  // These follow everything added so far.
  void Write(const SnapshotPart& part);
  void Write(uint32_t snapshot, std::span<const FrameRoot> roots);
  void Write(const EncodedChunk& chunk);

  // The position that the next event will have.
  uint64_t position() const { return events_.first_event + events_.size(); }
  const absl::Status& status() const { return status_; }

  absl::Status Flush();
  // Without this the trace reads as cut short.
  absl::Status Finish();

 private:
  TraceBuilder(std::unique_ptr<TraceWriter> writer, RunInfo run, uint32_t chunk_events);
  void RefuseOperand(EventKind kind, uint32_t operand);
  void AddStep(StackStep::Action action, uint32_t value);
  void CountBirth();

  std::unique_ptr<TraceWriter> writer_;
  uint32_t chunk_events_;
  bool has_stacks_;
  absl::Status status_;
  Definitions pending_;
  DefinitionCounts defined_;
  EventBatch events_;
  uint32_t thread_ = 0;
  Handle last_handle_ = 0;
  std::map<uint32_t, std::vector<uint32_t>> stacks_;  // By thread.
  uint32_t stepping_thread_ = 0;
};

}  // namespace qtrtrace
