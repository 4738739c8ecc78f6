// HotSpot's description of its own data structures, which it exports for debuggers.
#pragma once

#include <cstdint>
#include <cstring>
#include <optional>
#include <string_view>

#include "libtrace/platform/library.h"
#include "recorder/jvm/jvm.h"

namespace qtrtrace::agent {

template <typename T>
T ReadAt(const void* base, uint64_t offset = 0) {
  T value;
  std::memcpy(&value, static_cast<const char*>(base) + offset, sizeof value);
  return value;
}

using VmHashCode = jint (*)(JNIEnv*, jobject);

class VmStructs {
 public:
  // Throws if the JVM is not HotSpot.
  explicit VmStructs(jvmtiEnv* jvmti);

  VmHashCode HashCodeFunction() const { return hash_code_; }  // Behind Object.hashCode.
  const void* Symbol(const char* name) const;                 // Or null.
  std::optional<uint64_t> FieldOffset(std::string_view type, std::string_view field) const;
  const void* StaticAddress(std::string_view type, std::string_view field) const;  // Or null.
  std::optional<uint64_t> SizeOf(std::string_view type) const;
  std::optional<uint64_t> LongConstant(std::string_view name) const;

 private:
  uint64_t Exported(const char* symbol) const;
  const char* FindField(std::string_view type, std::string_view field) const;

  std::optional<LoadedLibrary> library_;
  VmHashCode hash_code_ = nullptr;
};

}  // namespace qtrtrace::agent
