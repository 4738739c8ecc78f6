// A class file, split into its members. Attributes stay as bytes; code.h decodes method bodies.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/classfile/constant_pool.h"

namespace qtrtrace::classfile {

inline constexpr uint16_t kAccPublic = 0x0001;
inline constexpr uint16_t kAccPrivate = 0x0002;
inline constexpr uint16_t kAccStatic = 0x0008;
inline constexpr uint16_t kAccFinal = 0x0010;
inline constexpr uint16_t kAccSynchronized = 0x0020;
inline constexpr uint16_t kAccVolatile = 0x0040;
inline constexpr uint16_t kAccBridge = 0x0040;  // Of a method.
inline constexpr uint16_t kAccTransient = 0x0080;
inline constexpr uint16_t kAccSynthetic = 0x1000;

inline constexpr uint16_t kFirstVersionWithClassConstants = 49;
inline constexpr uint16_t kFirstVersionWithFrames = 50;

struct Attribute {
  uint16_t name = 0;
  std::string_view bytes;
};
using Attributes = std::vector<Attribute>;

Attributes ReadAttributes(ByteReader& in);
void WriteAttributes(const Attributes& attributes, ByteWriter& out);

struct Member {
  uint16_t access = 0;
  uint16_t name = 0;
  uint16_t descriptor = 0;
  Attributes attributes;

  bool Is(uint16_t flag) const { return (access & flag) != 0; }
};

struct ClassFile {
  // Keeps views of `bytes`. Throws FormatError.
  static ClassFile Parse(std::string_view bytes);
  std::string Encode() const;

  std::string_view name() const { return pool.ClassName(this_class); }
  std::string_view super_name() const {
    return super_class == 0 ? std::string_view() : pool.ClassName(super_class);
  }

  // Both return null if there is none.
  const Attribute* Find(const Attributes& among, std::string_view name) const;
  Attribute* Find(Attributes& among, std::string_view name) const;

  // Whether the member has a run-time annotation whose descriptor ends like this.
  bool HasAnnotation(const Member& member, std::string_view descriptor_suffix) const;

  // The class of each bootstrap method, in the order in which call sites number them.
  std::vector<std::string_view> BootstrapOwners() const;

  // Keeps the bytes of a new attribute for as long as the class file.
  std::string_view Own(std::string bytes) { return owned.emplace_back(std::move(bytes)); }

  uint16_t minor_version = 0;
  uint16_t major_version = 0;
  ConstantPool pool;
  uint16_t access = 0;
  uint16_t this_class = 0;
  uint16_t super_class = 0;
  std::vector<uint16_t> interfaces;
  std::vector<Member> fields;
  std::vector<Member> methods;
  Attributes attributes;
  std::deque<std::string> owned;
};

}  // namespace qtrtrace::classfile
