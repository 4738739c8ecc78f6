#pragma once

#include <cstdint>

#include "recorder/heap/frames.h"
#include "recorder/heap/heap.h"

namespace qtrtrace::agent {

// Finds the site of a birth, for probes that cannot tell from their caches. Thread-safe.
class Sites {
 public:
  struct Claimed {
    uint32_t site = 0;
    uint32_t depth = 0;  // Of the shadow stack in the site's frame.
  };

  Sites(jvmtiEnv* jvmti, Heap& heap, Frames& frames, SharedTables& tables,
        instrument::Catalog& catalog)
      : jvmti_(jvmti), heap_(heap), frames_(frames), tables_(tables), catalog_(catalog) {}

  // The site of the object's type at a location. Probes find it themselves from then on.
  uint32_t Cache(Heap::Session& session, jobject object, uint32_t location);

  // For an object that has reached Object's constructor: takes its entry off the thread's pending
  // constructors, with any that exceptions have left above it. An object without an entry was made
  // by the VM or by native code, and gets the frame that called its constructor.
  Claimed Claim(JNIEnv* jni, ThreadLog& log, ProbeState& state, jobject object);

 private:
  struct Caller {
    uint32_t location = 0;
    uint32_t depth = 0;
  };

  Caller CallerOfConstructor(JNIEnv* jni, jobject object);

  jvmtiEnv* const jvmti_;
  Heap& heap_;
  Frames& frames_;
  SharedTables& tables_;
  instrument::Catalog& catalog_;
};

}  // namespace qtrtrace::agent
