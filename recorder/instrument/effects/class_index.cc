#include "recorder/instrument/effects/class_index.h"

#include <algorithm>

namespace qtrtrace::instrument {
namespace {

// A circular hierarchy passes through the hook before the JVM refuses it.
constexpr int kMaxHierarchyDepth = 256;

std::string FieldKey(std::string_view name, std::string_view descriptor) {
  return std::string(name).append(";").append(descriptor);
}

}  // namespace

ClassFacts ClassFacts::Of(const classfile::ClassFile& file, uint32_t loader) {
  ClassFacts facts = {.loader = loader, .super_name = std::string(file.super_name())};
  facts.awaits_initializer = std::ranges::any_of(
      file.methods, [&](const auto& method) { return file.pool.Utf8(method.name) == "<clinit>"; });
  for (const classfile::Member& field : file.fields) {
    facts.field_access.emplace(
        FieldKey(file.pool.Utf8(field.name), file.pool.Utf8(field.descriptor)), field.access);
  }
  return facts;
}

void ClassIndex::Add(std::string_view name, ClassFacts facts) {
  const std::lock_guard lock(mutex_);
  auto& classes = by_loader_[facts.loader];
  classes.emplace(name, std::move(facts));
}

bool ClassIndex::Contains(uint32_t loader, std::string_view name) const {
  const std::lock_guard lock(mutex_);
  return Find(loader, name) != nullptr;
}

void ClassIndex::MarkInitialized(uint32_t loader, std::string_view name) {
  const std::lock_guard lock(mutex_);
  if (const ClassFacts* facts = Find(loader, name)) {
    const_cast<ClassFacts*>(facts)->awaits_initializer = false;
  }
}

std::optional<uint16_t> ClassIndex::FieldAccess(const ClassFacts& from, std::string_view from_name,
                                                const classfile::MemberRef& field) const {
  const std::string key = FieldKey(field.name, field.descriptor);
  const std::lock_guard lock(mutex_);
  const ClassFacts* facts = field.owner == from_name ? &from : Find(from.loader, field.owner);
  for (int depth = 0; facts != nullptr && depth < kMaxHierarchyDepth; ++depth) {
    if (const auto found = facts->field_access.find(key); found != facts->field_access.end()) {
      return found->second;
    }
    facts = Find(facts->loader, facts->super_name);
  }
  return std::nullopt;
}

bool ClassIndex::IsInitialized(uint32_t loader, std::string_view name) const {
  const std::lock_guard lock(mutex_);
  const ClassFacts* facts = Find(loader, name);
  for (int depth = 0; facts != nullptr && depth < kMaxHierarchyDepth; ++depth) {
    if (facts->awaits_initializer) return false;
    if (facts->super_name.empty()) return true;
    facts = Find(facts->loader, facts->super_name);
  }
  return false;
}

// A loader may delegate a name to any other, except that `java/` names cannot be redefined.
const ClassFacts* ClassIndex::Find(uint32_t loader, std::string_view name) const {
  if (const auto classes = by_loader_.find(loader); classes != by_loader_.end()) {
    const auto found = classes->second.find(absl::string_view(name.data(), name.size()));
    if (found != classes->second.end()) return &found->second;
  }
  return loader != kBootLoader && name.starts_with("java/") ? Find(kBootLoader, name) : nullptr;
}

}  // namespace qtrtrace::instrument
