#include "recorder/hooks/natives/identity_hashes.h"

#include <optional>

namespace qtrtrace::agent {
namespace {

// A native method takes no argument of the agent's own, so these two find them here.
const NativeParts* hashing_parts = nullptr;
VmHashCode vm_hash = nullptr;

// Returns 0 if the object is locked, or has just got another.
Hash GiveHash(JNIEnv* jni, jobject object) {
  if (hashing_parts->guard.is_recording())
    return hashing_parts->threads.OpenSession(jni).Announce(object);
  const Hash hash = HashOfHandle(hashing_parts->probes.handles.TakeStale());
  return hashing_parts->headers.Install(jni, object, hash) ? hash : 0;
}

jint JNICALL HashCode(JNIEnv* jni, jobject object) {
  if (object == nullptr || !hashing_parts->guard.is_ready()) return vm_hash(jni, object);
  std::optional<Hash> hash = hashing_parts->headers.Peek(jni, object);
  if (hash == 0) hash = hashing_parts->guard.Run([&] { return GiveHash(jni, object); });
  return hash.value_or(0) != 0 ? static_cast<jint>(*hash) : vm_hash(jni, object);
}

jint JNICALL IdentityHashCode(JNIEnv* jni, jclass /*system*/, jobject object) {
  return HashCode(jni, object);
}

}  // namespace

void InstallIdentityHashes(const NativeParts& parts, VmHashCode vm_hash_code) {
  hashing_parts = &parts;
  vm_hash = vm_hash_code;
}

void* HashCodeEntry() { return reinterpret_cast<void*>(HashCode); }
void* IdentityHashCodeEntry() { return reinterpret_cast<void*>(IdentityHashCode); }

}  // namespace qtrtrace::agent
