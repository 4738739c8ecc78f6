#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "recorder/classfile/bytes.h"

namespace qtrtrace::classfile {

enum class Tag : uint8_t {
  kUnusable = 0,
  kUtf8 = 1,
  kInteger = 3,
  kFloat = 4,
  kLong = 5,
  kDouble = 6,
  kClass = 7,
  kString = 8,
  kField = 9,
  kMethod = 10,
  kInterfaceMethod = 11,
  kNameAndType = 12,
  kMethodHandle = 15,
  kMethodType = 16,
  kDynamic = 17,
  kInvokeDynamic = 18,
  kModule = 19,
  kPackage = 20,
};

struct MemberRef {
  std::string_view owner;  // Empty for dynamic constants and call sites.
  std::string_view name;
  std::string_view descriptor;
};

// Existing entries never move: anonymous classes are patched by position.
class ConstantPool {
 public:
  // Keeps views of the reader's bytes.
  static ConstantPool Read(ByteReader& in);
  void Write(ByteWriter& out) const;

  size_t size() const { return entries_.size(); }
  Tag TagAt(uint32_t index) const;
  std::string_view Utf8(uint32_t index) const;
  std::string_view ClassName(uint32_t index) const;
  MemberRef Member(uint32_t index) const;
  MemberRef MemberOfHandle(uint32_t index) const;
  uint16_t BootstrapOf(uint32_t call_site) const;
  uint16_t OwnerOf(uint32_t field) const;
  bool HasUtf8(std::string_view text) const;

  // Each appends an entry, unless it has appended an equal one before.
  uint16_t AddUtf8(std::string_view text);
  uint16_t AddInteger(int32_t value);
  uint16_t AddLong(int64_t value);
  uint16_t AddClass(std::string_view name);
  uint16_t AddMethod(const MemberRef& method);

  void ReplaceUtf8(uint32_t index, std::string_view text);

  // Forgets the entries appended since the pool had this size.
  void Truncate(size_t size);

 private:
  ByteReader Body(uint32_t index, Tag expected) const;
  uint16_t Add(std::string entry);
  uint16_t AddPair(Tag tag, uint16_t first, uint16_t second);

  std::vector<std::string_view> entries_;  // Each with its tag; empty if unusable.
  std::deque<std::string> owned_;
  absl::flat_hash_map<std::string_view, uint16_t> added_;
};

}  // namespace qtrtrace::classfile
