#pragma once

#include <cstdint>

#include "recorder/hotspot/vm_settings.h"
#include "recorder/hotspot/vm_structs.h"
#include "recorder/jvm/jvm.h"

namespace qtrtrace::agent {

// Where HotSpot puts the parts of an object.
class ObjectLayout {
 public:
  ObjectLayout(const VmStructs& structs, const VmSettings& vm);

  // Asks the running JVM about its arrays. Throws if its headers or fields are not where the probes
  // look for them.
  void Measure(jvmtiEnv* jvmti, JNIEnv* jni, jobject unsafe);

  uint32_t reference_size() const { return vm_.reference_size; }
  // JDK 8 leaves this field out of the class's list. Null for any other class or JDK.
  jfieldID UnlistedField(JNIEnv* jni, jclass type, std::string_view class_name) const;
  uint32_t FieldOffset(jfieldID id, bool is_static) const;
  // These need Measure.
  uint32_t ElementIndex(jlong offset) const {
    return (offset - ElementsOffset(reference_size())) / reference_size();
  }
  uint32_t ElementsOffset(uint32_t element_size) const {
    return element_size == 8 ? wide_elements_offset_ : narrow_elements_offset_;
  }

 private:
  void CheckHeaders(jvmtiEnv* jvmti, JNIEnv* jni, jobject unsafe) const;

  const VmSettings& vm_;
  const uint64_t static_id_offset_;
  uint32_t narrow_elements_offset_ = 0;
  uint32_t wide_elements_offset_ = 0;
};

}  // namespace qtrtrace::agent
