#include "recorder/classfile/class_file.h"

#include <utility>

namespace qtrtrace::classfile {
namespace {

constexpr uint32_t kMagic = 0xcafebabe;
constexpr int kMaxAnnotationDepth = 64;

std::vector<Member> ReadMembers(ByteReader& in) {
  std::vector<Member> members;
  for (int left = in.U2(); left > 0; --left) {
    members.push_back({in.U2(), in.U2(), in.U2(), ReadAttributes(in)});
  }
  return members;
}

void WriteMembers(const std::vector<Member>& members, ByteWriter& out) {
  out.Count(members.size(), "members");
  for (const Member& member : members) {
    out.U2(member.access);
    out.U2(member.name);
    out.U2(member.descriptor);
    WriteAttributes(member.attributes, out);
  }
}

void SkipAnnotationValues(ByteReader& in, bool named, int depth) {
  if (depth > kMaxAnnotationDepth) throw FormatError("annotations are nested too deeply");
  for (int left = in.U2(); left > 0; --left) {
    if (named) in.U2();
    const uint8_t tag = in.U1();
    if (tag != '[') in.Bytes(tag == 'e' ? 4 : 2);
    if (tag == '[' || tag == '@') SkipAnnotationValues(in, tag == '@', depth + 1);
  }
}

}  // namespace

Attributes ReadAttributes(ByteReader& in) {
  Attributes attributes;
  for (int left = in.U2(); left > 0; --left) attributes.push_back({in.U2(), in.Bytes(in.U4())});
  return attributes;
}

void WriteAttributes(const Attributes& attributes, ByteWriter& out) {
  out.Count(attributes.size(), "attributes");
  for (const Attribute& attribute : attributes) {
    out.U2(attribute.name);
    out.SizedBytes(attribute.bytes);
  }
}

ClassFile ClassFile::Parse(std::string_view bytes) {
  ByteReader in(bytes);
  if (in.U4() != kMagic) throw FormatError("not a class file");
  ClassFile file;
  file.minor_version = in.U2();
  file.major_version = in.U2();
  file.pool = ConstantPool::Read(in);
  file.access = in.U2();
  file.this_class = in.U2();
  file.super_class = in.U2();
  for (int left = in.U2(); left > 0; --left) file.interfaces.push_back(in.U2());
  file.fields = ReadMembers(in);
  file.methods = ReadMembers(in);
  file.attributes = ReadAttributes(in);
  if (in.remaining() != 0) throw FormatError("there are bytes after the end of the class");
  return file;
}

std::string ClassFile::Encode() const {
  ByteWriter out;
  out.U4(kMagic);
  out.U2(minor_version);
  out.U2(major_version);
  pool.Write(out);
  out.U2(access);
  out.U2(this_class);
  out.U2(super_class);
  out.Count(interfaces.size(), "interfaces");
  for (const uint16_t interface : interfaces) out.U2(interface);
  WriteMembers(fields, out);
  WriteMembers(methods, out);
  WriteAttributes(attributes, out);
  return out.Take();
}

const Attribute* ClassFile::Find(const Attributes& among, std::string_view name) const {
  for (const Attribute& attribute : among) {
    if (pool.Utf8(attribute.name) == name) return &attribute;
  }
  return nullptr;
}

Attribute* ClassFile::Find(Attributes& among, std::string_view name) const {
  return const_cast<Attribute*>(Find(std::as_const(among), name));
}

std::vector<std::string_view> ClassFile::BootstrapOwners() const {
  std::vector<std::string_view> owners;
  const Attribute* table = Find(attributes, "BootstrapMethods");
  if (table == nullptr) return owners;
  ByteReader in(table->bytes);
  for (int left = in.U2(); left > 0; --left) {
    owners.push_back(pool.MemberOfHandle(in.U2()).owner);
    in.Bytes(size_t{2} * in.U2());
  }
  return owners;
}

bool ClassFile::HasAnnotation(const Member& member, std::string_view descriptor_suffix) const {
  const Attribute* annotations = Find(member.attributes, "RuntimeVisibleAnnotations");
  if (annotations == nullptr) return false;
  ByteReader in(annotations->bytes);
  for (int left = in.U2(); left > 0; --left) {
    if (pool.Utf8(in.U2()).ends_with(descriptor_suffix)) return true;
    SkipAnnotationValues(in, /*named=*/true, 0);
  }
  return false;
}

}  // namespace qtrtrace::classfile
