#include "recorder/classfile/constant_pool.h"

#include <algorithm>

namespace qtrtrace::classfile {
namespace {

constexpr size_t kUtf8HeaderSize = 3;

size_t ReadBodySize(Tag tag, ByteReader& in) {
  switch (tag) {
    case Tag::kUtf8:
      return in.U2();
    case Tag::kClass:
    case Tag::kString:
    case Tag::kMethodType:
    case Tag::kModule:
    case Tag::kPackage:
      return 2;
    case Tag::kMethodHandle:
      return 3;
    case Tag::kInteger:
    case Tag::kFloat:
    case Tag::kField:
    case Tag::kMethod:
    case Tag::kInterfaceMethod:
    case Tag::kNameAndType:
    case Tag::kDynamic:
    case Tag::kInvokeDynamic:
      return 4;
    case Tag::kLong:
    case Tag::kDouble:
      return 8;
    default:
      throw FormatError("unknown kind of constant");
  }
}

ByteWriter StartEntry(Tag tag) {
  ByteWriter entry;
  entry.U1(static_cast<uint8_t>(tag));
  return entry;
}

std::string Utf8Entry(std::string_view text) {
  ByteWriter entry = StartEntry(Tag::kUtf8);
  entry.Count(text.size(), "bytes in a name");
  entry.Bytes(text);
  return entry.Take();
}

}  // namespace

ConstantPool ConstantPool::Read(ByteReader& in) {
  ConstantPool pool;
  const size_t count = in.U2();
  pool.entries_.reserve(std::min(count, in.remaining()) + 64);
  pool.entries_.emplace_back();
  while (pool.size() < count) {
    const size_t start = in.position();
    const auto tag = static_cast<Tag>(in.U1());
    in.Bytes(ReadBodySize(tag, in));
    pool.entries_.push_back(in.Since(start));
    if (tag == Tag::kLong || tag == Tag::kDouble) pool.entries_.emplace_back();
  }
  if (pool.size() != count) throw FormatError("the constant pool has the wrong size");
  return pool;
}

void ConstantPool::Write(ByteWriter& out) const {
  out.Count(size(), "constants");
  for (const std::string_view entry : entries_) out.Bytes(entry);
}

Tag ConstantPool::TagAt(uint32_t index) const {
  if (index >= size() || entries_[index].empty()) return Tag::kUnusable;
  return static_cast<Tag>(entries_[index][0]);
}

ByteReader ConstantPool::Body(uint32_t index, Tag expected) const {
  if (TagAt(index) != expected) throw FormatError("a constant is of the wrong kind");
  return ByteReader(entries_[index].substr(1));
}

std::string_view ConstantPool::Utf8(uint32_t index) const {
  ByteReader body = Body(index, Tag::kUtf8);
  return body.Bytes(body.U2());
}

std::string_view ConstantPool::ClassName(uint32_t index) const {
  return Utf8(Body(index, Tag::kClass).U2());
}

MemberRef ConstantPool::Member(uint32_t index) const {
  const Tag tag = TagAt(index);
  const bool has_owner = tag == Tag::kField || tag == Tag::kMethod || tag == Tag::kInterfaceMethod;
  ByteReader body = Body(index, has_owner || tag == Tag::kDynamic ? tag : Tag::kInvokeDynamic);
  const uint16_t owner = body.U2();
  ByteReader name_and_type = Body(body.U2(), Tag::kNameAndType);
  return {.owner = has_owner ? ClassName(owner) : std::string_view(),
          .name = Utf8(name_and_type.U2()),
          .descriptor = Utf8(name_and_type.U2())};
}

MemberRef ConstantPool::MemberOfHandle(uint32_t index) const {
  ByteReader body = Body(index, Tag::kMethodHandle);
  body.U1();
  return Member(body.U2());
}

uint16_t ConstantPool::BootstrapOf(uint32_t call_site) const {
  return Body(call_site, Tag::kInvokeDynamic).U2();
}

uint16_t ConstantPool::OwnerOf(uint32_t field) const { return Body(field, Tag::kField).U2(); }

bool ConstantPool::HasUtf8(std::string_view text) const {
  return std::ranges::any_of(entries_, [&](std::string_view entry) {
    return entry.size() == kUtf8HeaderSize + text.size() &&
           static_cast<Tag>(entry[0]) == Tag::kUtf8 && entry.ends_with(text);
  });
}

uint16_t ConstantPool::Add(std::string entry) {
  if (const auto found = added_.find(entry); found != added_.end()) return found->second;
  if (size() >= kMaxU2) throw LimitError("more than 65,535 constants");
  entries_.emplace_back(owned_.emplace_back(std::move(entry)));
  return added_[entries_.back()] = static_cast<uint16_t>(size() - 1);
}

uint16_t ConstantPool::AddPair(Tag tag, uint16_t first, uint16_t second) {
  ByteWriter entry = StartEntry(tag);
  entry.U2(first);
  entry.U2(second);
  return Add(entry.Take());
}

uint16_t ConstantPool::AddUtf8(std::string_view text) { return Add(Utf8Entry(text)); }

uint16_t ConstantPool::AddInteger(int32_t value) {
  return AddPair(Tag::kInteger, static_cast<uint32_t>(value) >> 16, value & kMaxU2);
}

uint16_t ConstantPool::AddLong(int64_t value) {
  ByteWriter entry = StartEntry(Tag::kLong);
  entry.U4(static_cast<uint64_t>(value) >> 32);
  entry.U4(static_cast<uint32_t>(value));
  const uint16_t index = Add(entry.Take());
  if (index == size() - 1) entries_.emplace_back();
  return index;
}

uint16_t ConstantPool::AddClass(std::string_view name) {
  ByteWriter entry = StartEntry(Tag::kClass);
  entry.U2(AddUtf8(name));
  return Add(entry.Take());
}

uint16_t ConstantPool::AddMethod(const MemberRef& method) {
  const uint16_t owner = AddClass(method.owner);
  const uint16_t name = AddUtf8(method.name);
  return AddPair(Tag::kMethod, owner, AddPair(Tag::kNameAndType, name, AddUtf8(method.descriptor)));
}

void ConstantPool::ReplaceUtf8(uint32_t index, std::string_view text) {
  entries_.at(index) = owned_.emplace_back(Utf8Entry(text));
}

void ConstantPool::Truncate(size_t size) {
  for (; entries_.size() > size; entries_.pop_back()) added_.erase(entries_.back());
}

}  // namespace qtrtrace::classfile
