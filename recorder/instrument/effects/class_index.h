// What is known of the classes loaded so far. Knowing more only saves probes: where a class is
// unknown, the rewriter assumes the worst.
#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "recorder/classfile/class_file.h"

namespace qtrtrace::instrument {

inline constexpr uint32_t kBootLoader = 0;

struct ClassFacts {
  static ClassFacts Of(const classfile::ClassFile& file, uint32_t loader);

  uint32_t loader = kBootLoader;
  std::string super_name;
  bool awaits_initializer = false;
  absl::flat_hash_map<std::string, uint16_t> field_access;  // By name and descriptor.
};

// Thread-safe. A loader is any number that tells it from the others.
class ClassIndex {
 public:
  void Add(std::string_view name, ClassFacts facts);
  bool Contains(uint32_t loader, std::string_view name) const;
  void MarkInitialized(uint32_t loader, std::string_view name);

  // These answer for code in the class `from`, called `from_name`, which need not be in the index.
  std::optional<uint16_t> FieldAccess(const ClassFacts& from, std::string_view from_name,
                                      const classfile::MemberRef& field) const;
  bool IsInitialized(uint32_t loader, std::string_view name) const;

 private:
  const ClassFacts* Find(uint32_t loader, std::string_view name) const;

  mutable std::mutex mutex_;
  absl::flat_hash_map<uint32_t, absl::flat_hash_map<std::string, ClassFacts>> by_loader_;
};

}  // namespace qtrtrace::instrument
