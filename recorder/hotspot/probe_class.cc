#include "recorder/hotspot/probe_class.h"

#include <map>

#include "absl/strings/str_replace.h"
#include "recorder/classfile/class_file.h"

namespace qtrtrace::agent {
namespace {

using classfile::ClassFile;

constexpr unsigned char kCompiledProbeClass[] = {
#include <algorithm>

#include "probe_class_bytes.inc"
#include "recorder/classfile/opcodes.h"
};

void DefineConstants(const ProbeConstants& constants, ClassFile& file) {
  for (classfile::Member& field : file.fields) {
    if (!field.attributes.empty()) continue;
    const int64_t value = constants.at(file.pool.Utf8(field.name));
    classfile::ByteWriter index;
    index.U2(file.pool.Utf8(field.descriptor) == "J"
                 ? file.pool.AddLong(value)
                 : file.pool.AddInteger(static_cast<int32_t>(value)));
    field.access |= classfile::kAccFinal;
    field.attributes.push_back({file.pool.AddUtf8("ConstantValue"), file.Own(index.Take())});
  }
}

void PauseMethods(ClassFile& file) {
  for (classfile::Member& method : file.methods) {
    classfile::Attribute* code = file.Find(method.attributes, "Code");
    if (code == nullptr || !method.Is(classfile::kAccPublic) ||
        file.HasAnnotation(method, "Always;"))
      continue;
    const std::string name = "paused$" + std::string(file.pool.Utf8(method.name));
    const auto twin = std::ranges::find(file.methods, name, [&](const classfile::Member& each) {
      return file.pool.Utf8(each.name);
    });
    if (twin != file.methods.end()) {
      code->bytes = file.Find(twin->attributes, "Code")->bytes;
      continue;
    }
    classfile::ByteWriter empty;
    empty.Bytes(code->bytes.substr(0, 4));  // The sizes of the frame.
    empty.U4(1);
    empty.U1(classfile::kReturn);
    empty.U4(0);  // No handlers, and no attributes.
    code->bytes = file.Own(empty.Take());
  }
}

std::string AnnotationPackage(int jdk) {
  return jdk == 8 ? "java/lang/invoke/" : "jdk/internal/vm/annotation/";
}

// Inlining every probe would cost the compilers more time than it saves the program.
void AnnotateMethods(int jdk, ProbeForm form, ClassFile& file) {
  constexpr int kFirstWithPublicHidden = 13;
  const std::string package = "L" + AnnotationPackage(jdk);
  const std::string hidden =
      jdk < kFirstWithPublicHidden ? "Ljava/lang/invoke/LambdaForm$Hidden;" : package + "Hidden;";
  for (classfile::Member& method : file.methods) {
    const bool inlines = file.HasAnnotation(method, "ForceInline;") ||
                         (form == ProbeForm::kPaused && method.Is(classfile::kAccPublic));
    classfile::ByteWriter out;
    out.U2(2);
    for (const std::string& type : {hidden, package + (inlines ? "ForceInline;" : "DontInline;")}) {
      out.U2(file.pool.AddUtf8(type));
      out.U2(0);
    }
    if (file.Find(method.attributes, "RuntimeVisibleAnnotations") == nullptr)
      method.attributes.push_back({file.pool.AddUtf8("RuntimeVisibleAnnotations")});
    file.Find(method.attributes, "RuntimeVisibleAnnotations")->bytes = file.Own(out.Take());
  }
}

void ReplaceStandIns(const VmSettings& vm, classfile::ConstantPool& pool) {
  constexpr int kFirstWithReferenceNames = 12;
  constexpr int kFirstWithCarriers = 19;
  std::map<std::string, std::string> names = {
      {"java/lang/QtrUnsafe", std::string(vm.unsafe_class())},
      {"java/lang/QtrThread", "java/lang/Thread"},
      {"java/lang/QtrStable", AnnotationPackage(vm.jdk) + "Stable"}};
  if (vm.jdk < kFirstWithCarriers) names["currentCarrierThread"] = "currentThread";
  if (vm.jdk < kFirstWithReferenceNames) {
    const std::string compare_and_set = vm.jdk == 8 ? "compareAndSwap" : "compareAndSet";
    names["getReference"] = "getObject";
    names["putReference"] = "putObject";
    names["compareAndSetLong"] = compare_and_set + "Long";
    names["compareAndSetReference"] = compare_and_set + "Object";
  }
  for (uint32_t index = 1; index < pool.size(); ++index) {
    if (pool.TagAt(index) != classfile::Tag::kUtf8) continue;
    pool.ReplaceUtf8(index, absl::StrReplaceAll(std::string(pool.Utf8(index)), names));
  }
}

}  // namespace

std::string LinkProbeClass(const VmSettings& vm, ProbeConstants constants, ProbeForm form) {
  constants["HASH_SHIFT"] = vm.hash_shift;
  constants["LOCKING_MOVES_HEADER"] = vm.locking_moves_header ? 1 : 0;
  ClassFile file = ClassFile::Parse(
      {reinterpret_cast<const char*>(kCompiledProbeClass), sizeof kCompiledProbeClass});
  ReplaceStandIns(vm, file.pool);
  DefineConstants(constants, file);
  if (form == ProbeForm::kPaused) PauseMethods(file);
  AnnotateMethods(vm.jdk, form, file);
  return file.Encode();
}

}  // namespace qtrtrace::agent
