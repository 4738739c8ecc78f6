#include "recorder/heap/class_table.h"

#include <algorithm>

#include "libtrace/support/java_names.h"
#include "recorder/classfile/class_file.h"
#include "recorder/classfile/descriptor.h"
#include "recorder/hotspot/names.h"

namespace qtrtrace::agent {
namespace {

constexpr uint32_t kWordSize = 8;

// The collector's own lists; the stacks of virtual threads, whose frames count as roots; and a
// cache of what a frame holds, which the VM clears when the stack or the heap runs out.
bool IsVmLink(std::string_view qualified_name) {
  return qualified_name == "java.lang.ref.Reference.discovered" ||
         qualified_name == "java.lang.ref.Reference.pending" ||
         qualified_name == "java.lang.Thread.scopedValueBindings" ||
         qualified_name == "jdk.internal.vm.Continuation.tail" ||
         qualified_name.starts_with("jdk.internal.vm.StackChunk.");
}

uint32_t PrimitiveSize(char letter) {
  if (letter == 'Z' || letter == 'B') return 1;
  if (letter == 'C' || letter == 'S') return 2;
  return letter == 'I' || letter == 'F' ? 4 : 8;
}

}  // namespace

const FieldInfo* ClassInfo::FindField(std::string_view field, std::string_view descriptor,
                                      const ClassInfo** declarer) const {
  for (const FieldInfo& own : fields) {
    if (own.name != field || own.descriptor != descriptor) continue;
    if (declarer != nullptr) *declarer = this;
    return &own;
  }
  return super == nullptr ? nullptr : super->FindField(field, descriptor, declarer);
}

const ClassInfo* ClassInfo::FindAncestor(std::string_view ancestor) const {
  if (name == ancestor) return this;
  return super == nullptr ? nullptr : super->FindAncestor(ancestor);
}

ClassTable::ClassTable(jvmtiEnv* jvmti, const ObjectLayout& layout, DefinitionQueue& definitions)
    : jvmti_(jvmti), layout_(layout), definitions_(definitions) {}

ClassInfo& ClassTable::Describe(JNIEnv* jni, jclass type) {
  const Hash hash = HashOf(jvmti_, type);
  ClassInfo* info = Find(hash);
  if (info == nullptr) {
    std::unique_ptr<ClassInfo> added = NewInfo(jni, type, hash);
    info = added.get();
    by_hash_[hash] = std::move(added);
    by_name_[info->name].push_back(info);
  }
  if (!info->is_laid_out) {
    if (const Local super(jni, jni->GetSuperclass(type)); super != nullptr) {
      info->super = &Describe(jni, super);
    }
    LayOut(jni, type, *info);
  }
  return *info;
}

ClassInfo& ClassTable::ClassOf(JNIEnv* jni, jobject object) {
  return Describe(jni, Local(jni, jni->GetObjectClass(object)));
}

std::unique_ptr<ClassInfo> ClassTable::NewInfo(JNIEnv* jni, jclass type, Hash hash) {
  auto [name, is_hidden] = ClassName::Of(jvmti_, type);
  auto info = std::make_unique<ClassInfo>(
      ClassInfo{.hash = hash, .name = std::move(name), .is_hidden = is_hidden});
  if (info->name.starts_with('[')) {
    info->kind = info->name.size() == 2 ? TypeKind::kPrimitiveArray : TypeKind::kReferenceArray;
  }
  info->varies_in_size =
      info->name == "java/lang/Class" || info->name == "jdk/internal/vm/StackChunk";
  jobject loader = nullptr;
  Check(jvmti_->GetClassLoader(type, &loader), "GetClassLoader");
  const Local scope(jni, loader);
  if (loader != nullptr) info->loader = HashOf(jvmti_, loader);
  info->is_permanent =
      !is_hidden && (loader == nullptr || IsBuiltInLoader(ClassOf(jni, loader).name));
  return info;
}

void ClassTable::LayOut(JNIEnv* jni, jclass type, ClassInfo& info) const {
  JvmtiArray<jfieldID> ids(jvmti_);
  const jvmtiError error = jvmti_->GetClassFields(type, &ids.size, &ids.data);
  if (error == JVMTI_ERROR_CLASS_NOT_PREPARED) return;
  Check(error, "GetClassFields");
  for (jfieldID id : ids) info.fields.push_back(DescribeField(type, info, id));
  if (jfieldID id = layout_.UnlistedField(jni, type, info.name);
      id != nullptr && std::ranges::count(ids, id) == 0) {
    info.fields.push_back(DescribeField(type, info, id));
  }

  if (info.super != nullptr) {
    info.slots = info.super->slots;
    info.weak_slot = info.super->weak_slot;
  }
  if (info.name == "java/lang/ref/WeakReference" || info.name == "java/lang/ref/PhantomReference") {
    info.weak_slot = info.super->FindField("referent", "Ljava/lang/Object;")->slot;
  }
  for (FieldInfo& field : info.fields) {
    if (field.qualified_name.empty() || IsVmLink(field.qualified_name)) continue;
    std::vector<const FieldInfo*>& numbered = field.is_static ? info.statics : info.slots;
    field.slot = numbered.size();
    numbered.push_back(&field);
  }
  info.is_laid_out = true;
}

FieldInfo ClassTable::DescribeField(jclass type, const ClassInfo& info, jfieldID id) const {
  JvmtiArray<char> name(jvmti_);
  JvmtiArray<char> descriptor(jvmti_);
  jint access = 0;
  Check(jvmti_->GetFieldName(type, id, &name.data, &descriptor.data, nullptr), "GetFieldName");
  Check(jvmti_->GetFieldModifiers(type, id, &access), "GetFieldModifiers");
  FieldInfo field = {.id = id,
                     .name = name.data,
                     .descriptor = descriptor.data,
                     .is_static = (access & classfile::kAccStatic) != 0,
                     .is_volatile = (access & classfile::kAccVolatile) != 0};
  field.offset = layout_.FieldOffset(id, field.is_static);
  if (classfile::IsReference(field.descriptor)) {
    field.qualified_name = DottedClassName(info.name) + "." + CleanUtf8(field.name);
  }
  return field;
}

uint32_t ClassTable::TypeOf(ClassInfo& info, jobject instance) {
  if (info.type != kNoIndex) return info.type;
  Type type = {.name = DottedClassName(info.name),
               .kind = info.kind,
               .weak_slot = info.weak_slot,
               .class_object = info.is_permanent ? 0 : HandleOfHash(info.hash)};
  for (const FieldInfo* field : info.slots) type.fields.push_back(field->qualified_name);
  if (info.kind != TypeKind::kInstance) {
    type.element_size = info.kind == TypeKind::kReferenceArray ? layout_.reference_size()
                                                               : PrimitiveSize(info.name[1]);
    type.base_size = layout_.ElementsOffset(type.element_size);
  } else if (info.varies_in_size) {
    type.element_size = kWordSize;
  } else {
    jlong size = 0;
    Check(jvmti_->GetObjectSize(instance, &size), "GetObjectSize");
    type.base_size = info.instance_size = size;
  }
  return info.type = definitions_.Add(std::move(type));
}

void ClassTable::ForgetAnnouncements() {
  for (auto& [hash, info] : by_hash_) {
    info->first_static_slot = info->type = kNoIndex;
    info->is_name_announced = false;
  }
}

ClassInfo* ClassTable::Find(Hash class_object) const {
  const auto found = by_hash_.find(class_object);
  return found == by_hash_.end() ? nullptr : found->second.get();
}

ClassInfo* ClassTable::Find(uint32_t loader, std::string_view name) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return nullptr;
  const auto own = std::ranges::find(found->second, loader, &ClassInfo::loader);
  return own == found->second.end() ? found->second.back() : *own;
}

}  // namespace qtrtrace::agent
