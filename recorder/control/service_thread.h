#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "libtrace/platform/socket/control_socket.h"
#include "recorder/control/marks.h"
#include "recorder/control/recordings.h"

namespace qtrtrace::agent {

// The agent's one thread inside the JVM. It takes the periodic snapshots, recycles handles, and
// starts and stops recordings when they are due or another process asks. The program does not find
// it among its threads.
class ServiceThread {
 public:
  struct Parts {
    JavaVM* java_vm;
    jvmtiEnv* jvmti;
    Output& output;
    Guard& guard;
    Heap& heap;
    HandleSpace& handles;
    Threads& threads;
    Snapshots& snapshots;
    Recordings& recordings;
    Marks& marks;
    std::function<void(JNIEnv*)> start_recording;  // Tells the user if it fails.
    std::function<std::string()> trace_path;
  };

  // In seconds; 0 means never.
  struct Schedule {
    double start_after = 0;
    double duration = 0;        // Of each recording.
    double snapshot_every = 0;  // In between, it takes only the roots.
  };

  ServiceThread(Parts parts, Schedule schedule) : parts_(std::move(parts)), schedule_(schedule) {}

  // Makes the Thread object, which runs Java code. Call it before recording begins.
  void Create(JNIEnv* jni);
  // Fails if other processes cannot reach it, and then runs without.
  absl::Status Start();

  void RequestRecycling();

  // Recordings::Close for a thread that is not the JVM's. It gives up if the JVM has stopped its
  // threads.
  void CloseFromOutside();

 private:
  using Clock = std::chrono::steady_clock;

  void Run(JNIEnv* jni);
  // Returns whether recycling was requested before the deadline.
  bool AwaitRequest(Clock::time_point deadline);
  void Watch(JNIEnv* jni);
  absl::StatusOr<std::string> Obey(JNIEnv* jni, std::string_view request);

  const Parts parts_;
  const Schedule schedule_;
  std::optional<ControlListener> listener_;
  std::atomic<bool> wants_end_ = false;
  uint32_t watched_recording_ = 0;
  Clock::time_point next_roots_, next_full_, stop_at_;
  jthread thread_ = nullptr;
  // Not a condition variable: an exiting JVM waits 300 ms for a thread that seems to be running
  // native code.
  jrawMonitorID monitor_ = nullptr;
  bool wants_recycling_ = false;
};

}  // namespace qtrtrace::agent
