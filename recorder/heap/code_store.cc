#include "recorder/heap/code_store.h"

#include "absl/hash/hash.h"
#include "recorder/hotspot/names.h"
#include "recorder/instrument/effects/jdk_methods.h"

namespace qtrtrace::agent {
namespace {

// Hidden classes share their names, but are never redefined, which would renumber constants.
size_t Fingerprint(const CodeStore::Owner& owner, const classfile::MemberRef& method,
                   std::string_view bytecode) {
  return owner.is_hidden ? absl::HashOf(method.name, method.descriptor, bytecode)
                         : absl::HashOf(owner.loader, method.owner, method.name, method.descriptor,
                                        bytecode.size());
}

}  // namespace

void CodeStore::Add(const Owner& owner, const instrument::RewrittenMethod& method) {
  constexpr size_t kBytecodeStart = 8;
  const auto& [file, member, attribute, listing] = method;
  const size_t fingerprint = Fingerprint(
      owner, {file.name(), file.pool.Utf8(member.name), file.pool.Utf8(member.descriptor)},
      attribute.substr(kBytecodeStart, classfile::BytecodeLength(attribute)));
  auto entry = std::make_shared<Entry>(
      Entry{std::string(classfile::ControlFlowBytes(attribute)), {}, listing});
  if (!instrument::IsJdkClass(file.name()))
    entry->locals = classfile::NamedReferences(file, attribute);
  const std::lock_guard lock(mutex_);
  by_fingerprint_[fingerprint] = std::move(entry);
}

std::shared_ptr<const CodeStore::Entry> CodeStore::Find(jvmtiEnv* jvmti, JNIEnv* jni,
                                                        jmethodID method) const {
  JvmtiArray<unsigned char> bytecode(jvmti);
  if (jvmti->GetBytecodes(method, &bytecode.size, &bytecode.data) != JVMTI_ERROR_NONE)
    return nullptr;
  const Local type(jni, DeclaringClassOf(jvmti, method));
  const MethodName name = MethodName::Of(jvmti, jni, method);
  const size_t fingerprint = Fingerprint(
      {LoaderOf(jvmti, jni, type), ClassName::Of(jvmti, type).is_hidden},
      {name.owner, name.name, name.descriptor},
      {reinterpret_cast<const char*>(bytecode.data), static_cast<size_t>(bytecode.size)});
  const std::lock_guard lock(mutex_);
  const auto found = by_fingerprint_.find(fingerprint);
  return found == by_fingerprint_.end() ? nullptr : found->second;
}

}  // namespace qtrtrace::agent
