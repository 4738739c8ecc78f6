#include "recorder/control/service_thread.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "libtrace/support/java_names.h"
#include "qtrtrace/status_macros.h"
#include "recorder/snapshot/recycling.h"

namespace qtrtrace::agent {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kSizePeriod(2);
// A thread that is not the JVM's cannot use its monitor.
constexpr std::chrono::milliseconds kOutsidePeriod(50);
constexpr std::chrono::seconds kShortestRootsPeriod(1);
// Snapshots that the user did not ask for stop the program for at most this share of its time.
constexpr int kRootsPeriodPerPause = 100;

Clock::time_point After(double seconds) {
  constexpr double kNever = 1e9;  // And still within the clock's range.
  const std::chrono::duration<double> delay(seconds > 0 ? std::min(seconds, kNever) : kNever);
  return Clock::now() + std::chrono::duration_cast<Clock::duration>(delay);
}

}  // namespace

void ServiceThread::Create(JNIEnv* jni) {
  Check(parts_.jvmti->CreateRawMonitor("qtr-recorder", &monitor_), "CreateRawMonitor");
  JvmtiArray<jthreadGroup> groups(parts_.jvmti);
  Check(parts_.jvmti->GetTopThreadGroups(&groups.size, &groups.data), "GetTopThreadGroups");
  jclass type = jni->FindClass("java/lang/Thread");
  jmethodID constructor =
      jni->GetMethodID(type, "<init>", "(Ljava/lang/ThreadGroup;Ljava/lang/String;)V");
  thread_ = jni->NewGlobalRef(
      Found(jni->NewObject(type, constructor, groups.data[0], jni->NewStringUTF("qtr-recorder")),
            jni, "a usable Thread constructor"));
  parts_.threads.SetAgentThread(thread_);
}

absl::Status ServiceThread::Start() {
  absl::StatusOr<ControlListener> listener = ControlListener::Open();
  absl::Status listens = listener.status();
  if (listens.ok()) listener_.emplace(*std::move(listener));
  const auto run = [](jvmtiEnv* /*jvmti*/, JNIEnv* jni, void* self) {
    static_cast<ServiceThread*>(self)->Run(jni);
  };
  Check(parts_.jvmti->RunAgentThread(thread_, run, this, JVMTI_THREAD_NORM_PRIORITY),
        "RunAgentThread");
  return listens;
}

void ServiceThread::RequestRecycling() {
  parts_.jvmti->RawMonitorEnter(monitor_);
  wants_recycling_ = true;
  parts_.jvmti->RawMonitorNotify(monitor_);
  parts_.jvmti->RawMonitorExit(monitor_);
}

bool ServiceThread::AwaitRequest(Clock::time_point deadline) {
  parts_.jvmti->RawMonitorEnter(monitor_);
  for (auto now = Clock::now(); !wants_recycling_ && now < deadline; now = Clock::now()) {
    parts_.jvmti->RawMonitorWait(
        monitor_, std::chrono::ceil<std::chrono::milliseconds>(deadline - now).count());
  }
  const bool requested = std::exchange(wants_recycling_, false);
  parts_.jvmti->RawMonitorExit(monitor_);
  return requested;
}

void ServiceThread::CloseFromOutside() {
  constexpr std::chrono::seconds kPatience(10);
  wants_end_ = true;
  for (const auto deadline = Clock::now() + kPatience;
       !parts_.recordings.is_closing() && !parts_.output.stopped() && Clock::now() < deadline;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  if (parts_.recordings.is_closing()) parts_.recordings.AwaitIdle();
}

void ServiceThread::Run(JNIEnv* jni) {
  const AgentCalls own;
  Clock::time_point start_at = After(schedule_.start_after);
  while (true) {
    const bool is_writing = !parts_.output.stopped();
    Clock::time_point next = std::min(start_at, Clock::now() + kOutsidePeriod);
    if (is_writing) next = std::min({next, next_roots_, next_full_, stop_at_});
    if (is_writing && parts_.output.has_size_limit())
      next = std::min(next, Clock::now() + kSizePeriod);
    if (AwaitRequest(next)) {
      parts_.guard.Run([&] {
        parts_.snapshots.Exclude(
            jni, [&] { RecycleHandles(parts_.java_vm, jni, parts_.threads, parts_.handles); });
      });
      continue;
    }
    if (wants_end_) parts_.recordings.Close(jni);
    if (Clock::now() >= start_at) {
      start_at = After(0);
      parts_.start_recording(jni);
    }
    if (listener_) listener_->Serve([&](std::string_view request) { return Obey(jni, request); });
    if (parts_.guard.is_recording()) Watch(jni);
  }
}

void ServiceThread::Watch(JNIEnv* jni) {
  if (const uint32_t recording = parts_.heap.recording(); recording != watched_recording_) {
    parts_.recordings.AwaitIdle();  // Its time counts from when the program runs again.
    watched_recording_ = recording;
    next_roots_ = Clock::now() + kShortestRootsPeriod;
    next_full_ = After(schedule_.snapshot_every);
    stop_at_ = After(schedule_.duration);
  }
  const Clock::time_point start = Clock::now();
  // If the trace has failed, the program need not pay for probes any longer.
  if (start >= stop_at_ || parts_.output.stopped())
    return parts_.recordings.Stop(jni, watched_recording_, Recordings::Ending::kAsked);
  if (parts_.output.has_size_limit() && parts_.output.IsNearlyFull())
    return parts_.recordings.Stop(jni, watched_recording_, Recordings::Ending::kMaxSize);
  const bool is_full = start >= next_full_;
  if (!is_full && start < next_roots_) return;
  parts_.guard.Run([&] {
    parts_.snapshots.Take(jni, is_full ? Snapshots::Kind::kFull : Snapshots::Kind::kRoots);
  });
  const Clock::time_point end = Clock::now();
  if (is_full) next_full_ = After(schedule_.snapshot_every);
  next_roots_ =
      end + std::max<Clock::duration>(kShortestRootsPeriod, (end - start) * kRootsPeriodPerPause);
}

// Answers with the path of the trace.
absl::StatusOr<std::string> ServiceThread::Obey(JNIEnv* jni, std::string_view request) {
  constexpr std::string_view kMark = "mark ";
  if (request == "start") {
    QTR_RETURN_IF_ERROR(parts_.recordings.Start(jni));
  } else if (request == "stop") {
    parts_.recordings.Stop(jni);
    QTR_RETURN_IF_ERROR(parts_.guard.failure());
  } else if (!request.starts_with(kMark)) {
    return absl::InvalidArgumentError("the agent knows only start, stop and mark NAME");
  } else if (!parts_.guard.Run(
                 [&] { return parts_.marks.Mark(jni, CleanUtf8(request.substr(kMark.size()))); })) {
    return absl::FailedPreconditionError("it is not recording, so there is nothing to mark");
  }
  return parts_.trace_path();
}

}  // namespace qtrtrace::agent
