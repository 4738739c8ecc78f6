#include "recorder/agent/probe_class.h"

#include <cstddef>
#include <map>

#include "absl/strings/str_replace.h"
#include "recorder/classfile/class_file.h"

namespace qtrtrace::agent {
namespace {

using classfile::ClassFile;

constexpr unsigned char kCompiledProbeClass[] = {
#include "probe_class_bytes.inc"
};

std::map<std::string_view, int64_t> ProbeConstants(const VmSettings& vm, const SharedTables& tables,
                                                   Detail detail) {
  const auto address = [](const void* table) { return reinterpret_cast<int64_t>(table); };
  return {
      {"EPOCH", address(&tables.epoch)},
      {"ANNOUNCED", address(tables.announced)},
      {"LOCATIONS", address(tables.locations)},
      {"SITE_SLOTS", address(tables.site_slots)},
      {"PAIRS", address(tables.pairs)},
      {"MONITOR_OWNERS", address(tables.monitor_owners)},
      {"STORE_LOCKS", address(tables.store_locks)},
      {"CURSOR", offsetof(ProbeState, cursor)},
      {"LIMIT", offsetof(ProbeState, limit)},
      {"SEEN_EPOCH", offsetof(ProbeState, seen_epoch)},
      {"OWNED_EPOCH", offsetof(ProbeState, owned_epoch)},
      {"NEXT_HANDLE", offsetof(ProbeState, next_handle)},
      {"HANDLE_LIMIT", offsetof(ProbeState, handle_limit)},
      {"STACK_LOW", offsetof(ProbeState, stack_low)},
      {"STACK_HIGH", offsetof(ProbeState, stack_high)},
      {"OWNER_ID", offsetof(ProbeState, owner_id)},
      {"PENDING_TOP", offsetof(ProbeState, pending_top)},
      {"PENDING", offsetof(ProbeState, pending)},
      {"HELD_LOCK", offsetof(ProbeState, held_lock)},
      {"CAPTURE_LOCATION", offsetof(ProbeState, capture_location)},
      {"PAIR_MULTIPLIER", static_cast<int64_t>(SharedTables::kPairMultiplier)},
      {"FIRST_HANDLE", kFirstProbeHandle},
      {"HASH_SHIFT", vm.hash_shift},
      {"LOCKING_MOVES_HEADER", vm.locking_moves_header},
      {"RECORDS_USES", detail == Detail::kUses},
      {"PENDING_MASK", ProbeState::kPendingSize - 1},
      {"PAIR_MASK", SharedTables::kPairCount - 1},
      {"MONITOR_SHIFT", SharedTables::kMonitorShift},
      {"STORE_LOCK_MASK", SharedTables::kStoreLockCount - 1},
      {"KIND_BITS", kKindBits},
      {"RECORD", kRecordBit},
      {"BIRTH", RecordOp(EventKind::kBirth)},
      {"SIZED_BIRTH", RecordOp(EventKind::kSizedBirth)},
      {"ELEMENT_STORE", RecordOp(EventKind::kElementStore)},
      {"COPY", RecordOp(EventKind::kCopy)},
      {"USE", RecordOp(EventKind::kUse)},
      {"ENTER", RecordOp(EventKind::kEnter)},
      {"ENTER_STATIC", RecordOp(EventKind::kEnterStatic)},
      {"EXIT", RecordOp(EventKind::kExit)},
      {"UNWIND", RecordOp(EventKind::kUnwind)},
      {"THROW", RecordOp(EventKind::kThrow)},
      {"CATCH", RecordOp(EventKind::kCatch)},
      {"NOT_A_SLOT", kNotASlot},
      {"ENQUEUED", kEnqueued},
      {"EARLY_KEY", kEarlyKey},
      {"OFFSET_KEY", kOffsetKey},
      {"STATIC_OFFSET_KEY", kStaticOffsetKey},
  };
}

void DefineConstants(const std::map<std::string_view, int64_t>& constants, ClassFile& file) {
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

std::string AnnotationPackage(int jdk) {
  return jdk == 8 ? "java/lang/invoke/" : "jdk/internal/vm/annotation/";
}

// Inlining every probe would cost the compilers more time than it saves the program.
void AnnotateMethods(int jdk, ClassFile& file) {
  constexpr int kFirstWithPublicHidden = 13;
  const std::string package = "L" + AnnotationPackage(jdk);
  const std::string hidden =
      jdk < kFirstWithPublicHidden ? "Ljava/lang/invoke/LambdaForm$Hidden;" : package + "Hidden;";
  for (classfile::Member& method : file.methods) {
    const bool inlines = file.HasAnnotation(method, "ForceInline;");
    classfile::ByteWriter out;
    out.U2(2);
    for (const std::string& type : {hidden, package + (inlines ? "ForceInline;" : "DontInline;")}) {
      out.U2(file.pool.AddUtf8(type));
      out.U2(0);
    }
    if (!inlines) method.attributes.push_back({file.pool.AddUtf8("RuntimeVisibleAnnotations")});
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

std::string LinkProbeClass(const VmSettings& vm, const SharedTables& tables, Detail detail) {
  ClassFile file = ClassFile::Parse(
      {reinterpret_cast<const char*>(kCompiledProbeClass), sizeof kCompiledProbeClass});
  ReplaceStandIns(vm, file.pool);
  DefineConstants(ProbeConstants(vm, tables, detail), file);
  AnnotateMethods(vm.jdk, file);
  return file.Encode();
}

}  // namespace qtrtrace::agent
