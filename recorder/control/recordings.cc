#include "recorder/control/recordings.h"

#include <chrono>

#include "qtrtrace/status_macros.h"

namespace qtrtrace::agent {

absl::Status Recordings::StartWithJvm(JNIEnv* jni) {
  const std::lock_guard lock(mutex_);
  return Begin(jni, /*is_late=*/false);
}

void Recordings::BeginPaused(JNIEnv* jni) {
  parts_.stores.Pause();
  parts_.guard.Enter(Guard::Phase::kPaused);
  parts_.probes.SetMode(jni, ProbeMode::kSwitchable);
}

absl::Status Recordings::Start(JNIEnv* jni) {
  const AgentCalls own;
  const std::lock_guard lock(mutex_);
  if (is_closing_) return absl::FailedPreconditionError("the JVM is ending");
  QTR_RETURN_IF_ERROR(parts_.guard.failure());
  if (parts_.guard.is_recording()) return absl::OkStatus();
  absl::Status status = parts_.guard.Run([&] {
    QTR_RETURN_IF_ERROR(parts_.probes.Wake(jni));
    return Begin(jni, /*is_late=*/true);
  });
  status.Update(parts_.guard.failure());
  if (!status.ok()) Pause(jni);
  return status;
}

absl::Status Recordings::Begin(JNIEnv* jni, bool is_late) {
  QTR_ASSIGN_OR_RETURN(std::unique_ptr<TraceWriter> writer, parts_.create_trace());
  RunInfo run = parts_.describe_run();
  const auto reset = [&] {
    if (is_late) run.late_by_nanos = earlier_nanos_ += parts_.clock.Restart();
    const std::chrono::nanoseconds now = std::chrono::system_clock::now().time_since_epoch();
    run.start_unix_nanos = now.count() - parts_.clock.NanosSinceStart();
    if (is_late) parts_.catalog.Rewind();
    parts_.definitions.Clear();
    parts_.definitions.Set(run);
    parts_.definitions.Add(Thread{.name = "JVM"});
  };
  const uint32_t number = ++count_;
  parts_.snapshots.AnnounceInitialHeap(
      jni, is_late, [&] { parts_.tables.recording = number; },
      [&](Heap::Session& session) {
        parts_.sequencer.Begin(std::move(writer), reset);
        parts_.handles.MakeAllStale();
        parts_.upcalls.Clear();
        session.BeginRecording(number, is_late);
        parts_.guard.Enter(Guard::Phase::kRecording);
        is_late ? session.ScanWithProbes(parts_.probes.ProbeClass(jni))
                : parts_.probes.SetMode(jni, ProbeMode::kFromTheStart);
      });
  return absl::OkStatus();
}

void Recordings::Stop(JNIEnv* jni, uint32_t number, Ending ending) {
  const AgentCalls own;
  const std::lock_guard lock(mutex_);
  if (is_closing_ || !parts_.guard.is_recording() || number < count_) return;
  Complete(jni, ending);
  Pause(jni);
}

void Recordings::Close(JNIEnv* jni) {
  const AgentCalls own;
  const std::lock_guard lock(mutex_);
  is_closing_ = true;
  Complete(jni, Ending::kAsked);
}

void Recordings::Complete(JNIEnv* jni, Ending ending) {
  if (parts_.output.stopped()) return;
  parts_.guard.Run([&] {
    if (ending == Ending::kMaxSize)
      parts_.catalog.Add(Gap{"the rest of the run", "recording ended at its maximum size"});
    parts_.snapshots.Take(jni, Snapshots::Kind::kFinal);
  });
  if (parts_.output.Finish()) parts_.on_complete(ending);
}

void Recordings::Pause(JNIEnv* jni) {
  parts_.tables.recording = 0;
  parts_.stores.Pause();
  parts_.guard.Run([&] { parts_.probes.Pause(jni); });
  parts_.guard.Enter(Guard::Phase::kPaused);
  parts_.guard.Run([&] { parts_.threads.OpenSession(jni).EndRecording(); });
}

}  // namespace qtrtrace::agent
