#include "recorder/hotspot/headers.h"

#include "libtrace/platform/thread.h"

namespace qtrtrace::agent {
namespace {

constexpr uint64_t kLockBits = 3;
constexpr uint64_t kFastLocked = 0;
constexpr uint64_t kUnlocked = 1;

}  // namespace

void Headers::Notice(const MethodName& method, void* function) {
  if (method.owner != vm_.unsafe_class()) return;
  if (get_long_ == nullptr && method.name == "getLong" &&
      method.descriptor == "(Ljava/lang/Object;J)J") {
    get_long_ = reinterpret_cast<decltype(get_long_)>(function);
  } else if (compare_and_set_ == nullptr &&
             (method.name == "compareAndSetLong" || method.name == "compareAndSwapLong")) {
    compare_and_set_ = reinterpret_cast<decltype(compare_and_set_)>(function);
  }
}

void Headers::CheckReady() const {
  if (get_long_ == nullptr || compare_and_set_ == nullptr) {
    throw std::runtime_error(std::string("this JVM's Unsafe is unknown") + kUseSupportedJvm);
  }
}

std::optional<Hash> Headers::Peek(JNIEnv* jni, jobject object) const {
  const uint64_t header = get_long_(jni, nullptr, object, 0);
  if ((header & kLockBits) == kUnlocked) return HashIn(header);
  if ((header & kLockBits) != kFastLocked) return std::nullopt;
  if (!vm_.locking_moves_header) return HashIn(header);
  // A header that this thread has moved to its own stack stays put.
  thread_local const StackBounds stack = CurrentStackBounds();
  if (header < stack.low || header >= stack.high) return std::nullopt;
  return HashIn(ReadAt<uint64_t>(
      reinterpret_cast<const void*>(header)));  // NOLINT(performance-no-int-to-ptr)
}

bool Headers::Install(JNIEnv* jni, jobject object, Hash hash) const {
  while (true) {
    const jlong header = get_long_(jni, nullptr, object, 0);
    if ((header & kLockBits) != kUnlocked || HashIn(header) != 0) return false;
    // A collection may age the object in between.
    if (compare_and_set_(jni, nullptr, object, 0, header, header | jlong{hash} << vm_.hash_shift) !=
        0)
      return true;
  }
}

}  // namespace qtrtrace::agent
