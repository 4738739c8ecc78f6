// The loaded classes, and which slot of the trace each reference field is.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "recorder/hotspot/object_layout.h"
#include "recorder/jvm/jvm.h"
#include "recorder/log/definition_queue.h"

namespace qtrtrace::agent {

struct FieldInfo {
  jfieldID id = nullptr;
  uint32_t offset = 0;
  std::string name;
  std::string descriptor;
  std::string qualified_name;
  bool is_static = false;
  bool is_volatile = false;
  // kNoIndex for primitives and for links that only the collector follows. That of a static counts
  // from its class's first_static_slot.
  uint32_t slot = kNoIndex;
};

struct ClassInfo {
  // Searches the superclasses too. Returns null if there is none.
  const FieldInfo* FindField(std::string_view field, std::string_view descriptor,
                             const ClassInfo** declarer = nullptr) const;
  const ClassInfo* FindAncestor(std::string_view ancestor) const;  // Itself included.

  Hash hash = 0;
  std::string name;
  uint32_t loader = 0;  // Its hash, or 0 for the boot loader.
  ClassInfo* super = nullptr;
  TypeKind kind = TypeKind::kInstance;
  bool is_hidden = false;
  bool is_permanent = false;
  bool varies_in_size = false;  // An instance's length is its size in words.

  // These are known once the JVM has prepared the class.
  bool is_laid_out = false;
  std::vector<FieldInfo> fields;
  std::vector<const FieldInfo*> slots;
  std::vector<const FieldInfo*> statics;
  uint32_t weak_slot = kNoIndex;

  uint32_t first_static_slot = kNoIndex;  // Until the statics have been announced.
  bool is_name_announced = false;
  uint32_t type = kNoIndex;    // Until the first instance.
  uint32_t instance_size = 0;  // Likewise.
};

// Use under the heap's lock.
class ClassTable {
 public:
  ClassTable(jvmtiEnv* jvmti, const ObjectLayout& layout, DefinitionQueue& definitions);

  const ObjectLayout& layout() const { return layout_; }
  ClassInfo& Describe(JNIEnv* jni, jclass type);
  ClassInfo& ClassOf(JNIEnv* jni, jobject object);
  uint32_t TypeOf(ClassInfo& info, jobject instance);
  ClassInfo* Find(Hash class_object) const;

  // For a new trace, which has none of the types and statics.
  void ForgetAnnouncements();

  // The class that code from `loader` most likely means, or null.
  ClassInfo* Find(uint32_t loader, std::string_view name) const;

 private:
  std::unique_ptr<ClassInfo> NewInfo(JNIEnv* jni, jclass type, Hash hash);
  void LayOut(JNIEnv* jni, jclass type, ClassInfo& info) const;
  FieldInfo DescribeField(jclass type, const ClassInfo& info, jfieldID id) const;

  jvmtiEnv* const jvmti_;
  const ObjectLayout& layout_;
  DefinitionQueue& definitions_;
  absl::flat_hash_map<Hash, std::unique_ptr<ClassInfo>> by_hash_;
  absl::flat_hash_map<std::string_view, std::vector<ClassInfo*>> by_name_;
};

}  // namespace qtrtrace::agent
