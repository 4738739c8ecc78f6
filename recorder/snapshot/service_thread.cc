#include "recorder/snapshot/service_thread.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "recorder/snapshot/recycling.h"

namespace qtrtrace::agent {
namespace {

using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kSizePeriod(2);
// A thread that is not the JVM's cannot use its monitor.
constexpr std::chrono::milliseconds kEndPeriod(100);
constexpr std::chrono::seconds kShortestRootsPeriod(1);
// Snapshots that the user did not ask for stop the program for at most this share of its time.
constexpr int kRootsPeriodPerPause = 100;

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

void ServiceThread::Start() {
  const auto run = [](jvmtiEnv* /*jvmti*/, JNIEnv* jni, void* self) {
    static_cast<ServiceThread*>(self)->Run(jni);
  };
  Check(parts_.jvmti->RunAgentThread(thread_, run, this, JVMTI_THREAD_NORM_PRIORITY),
        "RunAgentThread");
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

void ServiceThread::EndTrace(JNIEnv* jni, bool at_max_size) {
  const std::lock_guard lock(end_mutex_);
  is_ending_ = true;
  if (parts_.output.stopped()) return;
  parts_.guard.Run([&] {
    if (at_max_size) parts_.catalog.Add(Gap{"the rest of the run", "recording ended at its maximum size"});
    parts_.snapshots.Take(jni, Snapshots::Kind::kFinal);
  });
  if (parts_.output.Finish()) on_complete_(at_max_size);
}

void ServiceThread::EndTraceFromOutside() {
  constexpr std::chrono::seconds kPatience(10);
  wants_end_ = true;
  for (const auto deadline = Clock::now() + kPatience; !is_ending_ && !parts_.output.stopped() && Clock::now() < deadline;) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  const std::lock_guard until_ended(end_mutex_);
}

void ServiceThread::Run(JNIEnv* jni) {
  const AgentCalls own;
  constexpr double kNever = 1e9;  // And still within the clock's range.
  const double seconds = std::min(snapshot_seconds_, kNever);
  const auto full_period =
      std::chrono::duration_cast<Clock::duration>(std::chrono::duration<double>(seconds));
  Clock::time_point next_full = seconds > 0 ? Clock::now() + full_period : Clock::time_point::max();
  Clock::time_point next_roots = Clock::now() + kShortestRootsPeriod;
  while (true) {
    const bool watches_size = parts_.output.has_size_limit() && !parts_.output.stopped();
    const Clock::time_point next_look = Clock::now() + (watches_size ? kSizePeriod : kEndPeriod);
    const bool recycles = AwaitRequest(std::min({next_full, next_roots, next_look}));
    const Clock::time_point start = Clock::now();
    const bool is_full = start >= next_full;
    if (recycles) {
      parts_.guard.Run([&] { parts_.snapshots.Exclude(jni, [&] { RecycleHandles(parts_.java_vm, jni, parts_.threads, parts_.handles); }); });
      continue;
    }
    if (wants_end_) EndTrace(jni);
    if (watches_size && parts_.output.IsNearlyFull()) EndTrace(jni, /*at_max_size=*/true);
    if (!is_full && start < next_roots) continue;
    parts_.guard.Run([&] {
      if (parts_.output.stopped()) return;
      parts_.snapshots.Take(jni, is_full ? Snapshots::Kind::kFull : Snapshots::Kind::kRoots);
    });
    const Clock::time_point end = Clock::now();
    if (is_full) next_full = end + full_period;
    next_roots =
        end + std::max<Clock::duration>(kShortestRootsPeriod, (end - start) * kRootsPeriodPerPause);
  }
}

}  // namespace qtrtrace::agent
