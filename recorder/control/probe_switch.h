// Exchanges the probe class for its other form, which also drops the code that was compiled with
// it.
//
// A recording that starts late must miss no store, though one may have passed its probe just
// before. So the probes wake first, and for a while only show which threads have a store under way.
// Once no thread is still within a paused probe's store, the recording can begin, and waits for
// those.
#pragma once

#include <atomic>
#include <string>

#include "absl/status/status.h"
#include "recorder/hotspot/probe_class.h"
#include "recorder/threads/threads.h"

namespace qtrtrace::agent {

// Use it from one thread at a time, apart from ClassBytes.
class ProbeSwitch {
 public:
  ProbeSwitch(jvmtiEnv* jvmti, const VmSettings& vm, ProbeConstants constants, Threads& threads,
              ProbeForm first);

  std::string ClassBytes() const { return LinkProbeClass(vm_, constants_, form_); }

  // Until this is first called, probes do nothing.
  void SetMode(JNIEnv* jni, ProbeMode mode);
  void Pause(JNIEnv* jni);
  // Fails if a thread stands still in the middle of a store, as a debugger can make it.
  absl::Status Wake(JNIEnv* jni);

 private:
  jclass ProbeClass(JNIEnv* jni);
  void Become(JNIEnv* jni, ProbeForm form);
  bool IsInFormerProbe(JNIEnv* jni, jthread thread);

  jvmtiEnv* const jvmti_;
  const VmSettings& vm_;
  const ProbeConstants constants_;
  Threads& threads_;
  std::atomic<ProbeForm> form_;
  jclass probe_class_ = nullptr;
};

}  // namespace qtrtrace::agent
