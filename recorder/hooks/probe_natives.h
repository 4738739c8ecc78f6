// The slow paths of the probes.
#pragma once

#include <functional>

#include "recorder/heap/sites.h"
#include "recorder/instrument/effects/class_index.h"
#include "recorder/log/guard.h"
#include "recorder/threads/interruptions.h"
#include "recorder/threads/threads.h"

namespace qtrtrace::agent {

struct ProbeParts {
  jvmtiEnv* jvmti;
  const VmStructs& structs;
  SharedTables& tables;
  instrument::Catalog& catalog;
  instrument::ClassIndex& index;
  Guard& guard;
  HandleSpace& handles;
  Frames& frames;
  Sites& sites;
  StoreOrder& stores;
  Threads& threads;
  Upcalls& upcalls;
  std::function<void(JNIEnv*)> start_recording;
};

// Call it once. From JDK 9, HotSpot prints a warning unless the two topmost Java frames are the
// boot loader's.
void RegisterProbeNatives(JNIEnv* jni, const ProbeParts& parts);

}  // namespace qtrtrace::agent
