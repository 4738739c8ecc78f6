#include "recorder/hooks/class_events.h"

#include <utility>
#include <vector>

#include "recorder/threads/interruptions.h"

namespace qtrtrace::agent {
namespace {

void Announce(jvmtiEnv* jvmti, JNIEnv* jni, Threads& threads, jclass type, AskedLoader asked) {
  const std::vector<Hash> held = HeldAcrossInterruption(jvmti, jni, threads.Current(jni), 0);
  Heap::Session session = threads.OpenSession(jni);
  session.Interrupt(held, [&] {
    const uint32_t* cursor = session.log().cursor();
    session.Announce(type);
    const bool was_known = session.log().cursor() == cursor;
    const ClassInfo& info = session.AnnounceClass(type);
    if (was_known && asked.hash != 0 && asked.hash != info.loader && !info.is_permanent) {
      session.LogPin(asked.hash, asked.type->slots.size(), info.hash);
    }
  });
}

}  // namespace

// The event comes again for each other loader that hands the class to the VM, as for a superclass,
// a constant or Class.forName. That loader then keeps the class for good.
void OnClassLoaded(jvmtiEnv* jvmti, JNIEnv* jni, Threads& threads, jclass type) {
  Announce(jvmti, jni, threads, type, std::exchange(threads.Current(jni).asked_loader(), {}));
}

void OnClassPrepared(jvmtiEnv* jvmti, JNIEnv* jni, Threads& threads, jclass type) {
  Announce(jvmti, jni, threads, type, {});
}

}  // namespace qtrtrace::agent
