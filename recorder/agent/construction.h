// Finds the site of a birth, for probes that cannot tell from their caches.
#pragma once

#include <cstdint>

#include "recorder/agent/heap.h"

namespace qtrtrace::agent {

// The site of the object's type at a location. Probes find it themselves from then on.
uint32_t CacheSite(Heap::Session& session, jobject object, uint32_t location);

// For an object that has reached Object's constructor: takes its entry off the thread's pending
// constructors, with any that exceptions have left above it. An object without an entry was made
// by the VM or by native code, and gets the frame that called its constructor.
uint32_t ClaimSite(JNIEnv* jni, jobject object);

// A location for a method that has no probes of its own there. `bytecode_index` is in the
// rewritten code, and gives the line.
uint32_t LocationOfFrame(JNIEnv* jni, jmethodID method, jlocation bytecode_index);

}  // namespace qtrtrace::agent
