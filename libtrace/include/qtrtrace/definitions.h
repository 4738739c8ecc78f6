// What events refer to by index: types, methods, sites and threads.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "qtrtrace/events.h"

namespace qtrtrace {

inline constexpr uint32_t kNoIndex = UINT32_MAX;

enum class Detail : uint8_t { kLifetimes, kCalls, kUses };

// All text is UTF-8, and names are spelled as in Java: `java.util.HashMap$Node`, `int[]`.
struct RunInfo {
  Detail detail = Detail::kLifetimes;
  std::string producer;
  std::string jvm;      // Name and version.
  std::string program;  // The main class or jar. Arguments may hold secrets, so they are left out.
  std::vector<std::string> vm_flags;  // Those that the recorder set.
  uint64_t start_unix_nanos = 0;
  uint32_t object_alignment = 8;
  // An object dies at its kDeath event and at no other time. Slots that point at it then read as
  // null, and its handle is free at once.
  bool deaths_stated = false;
  bool has_stacks = false;     // See StackStep. They may lack the JDK's frames.
  uint64_t late_by_nanos = 0;  // How long the program had run when recording began, if it had.
};

enum class TypeKind : uint8_t { kInstance, kPrimitiveArray, kReferenceArray };

// Several types may share a name, one for each class loader.
struct Type {
  std::string name;
  TypeKind kind = TypeKind::kInstance;
  // An object's size is base_size + length * element_size, rounded up to the object alignment.
  uint32_t base_size = 0;
  uint32_t element_size = 0;
  // An instance's reference fields by slot, inherited ones first, as `declaring.Class.field`.
  // A store to a higher slot adds slots to that one object, as class objects need.
  std::vector<std::string> fields;
  uint32_t weak_slot = kNoIndex;  // The slot that keeps nothing alive.
  Handle class_object = 0;        // What each instance keeps alive; 0 if it is never unloaded.
};

// Names a run of a class object's slots. Its other added slots hold resolved constants.
struct Statics {
  Handle class_object = 0;
  std::string class_name;
  uint32_t first_slot = 0;
  std::vector<std::string> fields;  // As `declaring.Class.field`.
};

struct Method {
  std::string class_name;
  std::string name;
  std::string descriptor;
  std::string source_file;
  std::string code_source;  // The URL of its class's jar or folder. Empty if unknown, or the JDK's.
};

// Where a frame stands while other code runs.
struct CallSite {
  uint32_t method = 0;
  uint32_t line = 0;  // 0 if unknown.
};

enum class Origin : uint8_t {
  kAllocated,   // The birth was seen as it happened.
  kInitial,     // In the heap when recording began.
  kDiscovered,  // Made by the VM and announced on first sight, so its birth may be late.
};

// A place in the code together with one type that it allocates.
struct Site {
  uint32_t type = 0;
  uint32_t method = kNoIndex;
  uint32_t line = 0;            // 0 if unknown.
  uint32_t bytecode_index = 0;  // In the class file as it was before rewriting.
  Origin origin = Origin::kAllocated;
};

struct Thread {
  std::string name;
  uint64_t java_id = 0;
  bool is_virtual = false;
};

// A stop-the-world pause, as a kCollection event names it.
struct Pause {
  uint64_t start_nanos = 0;  // Since the start of the run.
  uint64_t duration_nanos = 0;
  std::optional<uint64_t> used_before;  // Heap bytes.
  std::optional<uint64_t> used_after;
  std::optional<uint64_t> capacity;
  std::string collector;  // Empty if unknown.
  std::string cause;
};

// Something that befell the thread of a kIncident event.
struct Incident {
  enum Kind : uint8_t { kOutOfMemory };

  Kind kind = kOutOfMemory;
  std::string message;            // As `Java heap space`.
  std::optional<uint64_t> bytes;  // What was asked for.
  std::vector<uint32_t> stack;    // Call sites, innermost first.
};

// The name of marks or of spans. Several may have one name.
struct Label {
  std::string name;
  bool covers_all_threads = false;  // Otherwise a span covers the thread that began it.
};

// Something that the trace could not record. Every result mentions these.
struct Gap {
  std::string subject;  // Such as a method or a class.
  std::string reason;
};

// A trace's definitions arrive in instalments, each before its first use. An index counts through
// all instalments.
struct Definitions {
  std::optional<RunInfo> run;
  std::vector<Type> types;
  std::vector<Statics> statics;
  std::vector<Method> methods;
  std::vector<Site> sites;
  std::vector<Thread> threads;
  std::vector<Pause> pauses;
  std::vector<Gap> gaps;
  std::vector<CallSite> call_sites;
  std::vector<Incident> incidents;
  std::vector<Label> labels;

  bool empty() const {
    return !run && types.empty() && statics.empty() && methods.empty() && sites.empty() &&
           threads.empty() && pauses.empty() && gaps.empty() && call_sites.empty() &&
           incidents.empty() && labels.empty();
  }
};

// How many there are of each definition that has an index.
struct DefinitionCounts {
  uint32_t types = 0;
  uint32_t methods = 0;
  uint32_t sites = 0;
  uint32_t threads = 0;
  uint32_t pauses = 0;
  uint32_t call_sites = 0;
  uint32_t incidents = 0;
  uint32_t labels = 0;
};

// One more than the highest operand that an event of this kind may have.
constexpr uint32_t OperandLimit(EventKind kind, const DefinitionCounts& defined) {
  if (kind >= EventKind::kCount) return 0;
  switch (InfoOf(kind).operand) {
    case OperandKind::kSite:
      return defined.sites;
    case OperandKind::kMethod:
      return defined.methods;
    case OperandKind::kRootKind:
      return static_cast<uint32_t>(RootKind::kVm) + 1;
    case OperandKind::kPause:
      return defined.pauses;
    case OperandKind::kIncident:
      return defined.incidents;
    case OperandKind::kLabel:
      return defined.labels;
    case OperandKind::kBlock:
    case OperandKind::kNone:
    case OperandKind::kSlot:
    case OperandKind::kSnapshot:
      break;
  }
  return kMaxOperand + 1;
}

// The bytes that an object takes. `length` is 0 unless its birth has one.
inline uint64_t SizeOf(const Type& type, uint32_t length, uint32_t object_alignment) {
  const uint64_t size = type.base_size + uint64_t{length} * type.element_size;
  return (size + object_alignment - 1) & ~uint64_t{object_alignment - 1};
}

}  // namespace qtrtrace
