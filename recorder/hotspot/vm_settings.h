// Sets the HotSpot flags that recording needs, so that the user adds none.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/hotspot/vm_structs.h"

namespace qtrtrace::agent {

struct VmSettings {
  // Call while the agent is being loaded. Throws if the JVM is not supported.
  static VmSettings Apply(jvmtiEnv* jvmti, const VmStructs& structs, bool begins_paused);

  // Affects what is compiled from now on. At first they are tuned for recording.
  void TuneCompilers(bool is_paused) const;

  std::string_view unsafe_class() const {
    return jdk == 8 ? "sun/misc/Unsafe" : "jdk/internal/misc/Unsafe";
  }

  int jdk = 0;  // The feature release.
  std::vector<std::string> changed_flags;
  int hash_shift = 0;
  bool locking_moves_header = true;
  bool unloads_classes = true;
  bool exits_on_out_of_memory = false;  // The flag is off now, so the agent must.
  uint32_t object_alignment = 8;
  uint32_t reference_size = 4;
  int64_t thread_stack_bytes = 0;

  struct Limit {
    int32_t* value;
    int32_t recording;
    int32_t paused;
  };
  std::vector<Limit> inlining_limits;
  bool* on_while_paused = nullptr;  // Each is null if the user has turned that flag off.
  bool* off_while_paused = nullptr;
};

// From JDK 11, HotSpot prints a line whenever it tells an agent that memory has run out. This turns
// that off, unless the user has asked for JVMTI's messages or the JDK lacks jdk.management.
void SilenceExhaustionEvents(JavaVM* java_vm, jvmtiEnv* jvmti, JNIEnv* jni);

}  // namespace qtrtrace::agent
