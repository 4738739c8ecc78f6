#include "recorder/hotspot/object_layout.h"

#include "recorder/probes/shared_memory.h"

namespace qtrtrace::agent {

ObjectLayout::ObjectLayout(const VmStructs& structs, const VmSettings& vm)
    : vm_(vm),
      static_id_offset_(structs.FieldOffset("JNIid", "_offset").value_or(2 * sizeof(void*))) {}

jfieldID ObjectLayout::UnlistedField(JNIEnv* jni, jclass type, std::string_view class_name) const {
  if (vm_.jdk != 8 || class_name != "java/lang/Throwable") return nullptr;
  return Found(jni->GetFieldID(type, "backtrace", "Ljava/lang/Object;"), jni, "Throwable.backtrace");
}

// The id of an instance field is its offset and two flags; a static's points to a record.
uint32_t ObjectLayout::FieldOffset(jfieldID id, bool is_static) const {
  return is_static ? ReadAt<int32_t>(id, static_id_offset_) : reinterpret_cast<uintptr_t>(id) >> 2;
}

void ObjectLayout::Measure(jvmtiEnv* jvmti, JNIEnv* jni, jobject unsafe) {
  CheckHeaders(jvmti, jni, unsafe);
  jmethodID method = Found(jni->GetMethodID(Local(jni, jni->GetObjectClass(unsafe)),
                                            vm_.jdk == 8 ? "arrayBaseOffset" : "arrayBaseOffset0",
                                            "(Ljava/lang/Class;)I"),
                           jni, "Unsafe.arrayBaseOffset");
  const auto measure = [&](const char* name) {
    const jint offset = jni->CallIntMethod(unsafe, method, jni->FindClass(name));
    if (jni->ExceptionCheck() != 0) throw std::runtime_error("cannot measure this JVM's arrays");
    return offset;
  };
  narrow_elements_offset_ = measure("[B");
  wide_elements_offset_ = measure("[J");
}

void ObjectLayout::CheckHeaders(jvmtiEnv* jvmti, JNIEnv* jni, jobject unsafe) const {
  jmethodID get_long =
      Found(jni->GetMethodID(jni->GetObjectClass(unsafe), "getLong", "(Ljava/lang/Object;J)J"), jni,
            "Unsafe.getLong");
  const auto read = [&](jobject object, jlong offset) {
    const jlong word = jni->CallLongMethod(unsafe, get_long, object, offset);
    return jni->ExceptionCheck() != 0 ? 0 : word;
  };
  const Local type(jni, jni->FindClass("java/lang/Thread"));
  jobject thread = jni->AllocObject(type);
  jfieldID field = jni->GetFieldID(type, instrument::kThreadStateField.data(), "J");
  if (field == nullptr) {
    jni->ExceptionClear();
    throw std::runtime_error("the JVM loaded java.lang.Thread without probes");
  }
  const Hash hash = HashOf(jvmti, thread);
  jni->SetLongField(thread, field, hash);
  if ((read(thread, 0) >> vm_.hash_shift) % kHandleLimit != hash || hash >= kFirstMixed ||
      read(thread, FieldOffset(field, /*is_static=*/false)) != hash) {
    throw std::runtime_error(std::string("this JVM's object headers are unknown") +
                             kUseSupportedJvm);
  }
  jni->DeleteLocalRef(thread);
}

}  // namespace qtrtrace::agent
