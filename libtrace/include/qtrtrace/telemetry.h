// What a JVM reports about itself: collections, samples and compilations, imported from its logs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "qtrtrace/definitions.h"

namespace qtrtrace::telemetry {

// An index into Log::names. 0 is the empty string.
using Name = uint32_t;
// Nanoseconds since Source::start_unix_nanos. An event may predate that.
using Time = int64_t;
// Empty if the log did not record it.
using Count = std::optional<uint64_t>;

enum class Format : uint8_t { kJfr, kVerboseGc, kExcessiveGcTrace, kLogCompilation };

struct Source {
  Format format = Format::kJfr;
  std::string jvm;               // Name and version; empty if unknown.
  uint64_t process = 0;          // 0 if unknown.
  int64_t start_unix_nanos = 0;  // 0 if unknown.
};

struct MethodName {
  Name class_name = 0;  // For a native frame, the library or nothing.
  Name name = 0;
  Name descriptor = 0;
};

// ---- Collections

struct References {
  Count soft;
  Count weak;
  Count final;
  Count phantom;
};

// What OpenJ9 itself said about a collection.
struct ExcessiveGcVerdict {
  Count nanos_in_gc;  // Both are cumulative since the last global collection.
  Count nanos_outside_gc;
  std::optional<double> percent;
  std::optional<double> average_percent;
  std::optional<double> percent_reclaimed;
  std::optional<double> minimum_percent;
  Count bytes_reclaimed;
  bool raised = false;
  Name level = 0;  // `aggressive` or `fatal`, where the log says so.
};

struct Collection {
  uint64_t gc_id = 0;
  Name name = 0;
  Name cause = 0;
  bool finished = false;      // False if the log ends, or leaves out, the collection's own record.
  bool is_global = false;     // It covered the whole heap.
  bool is_requested = false;  // By the program or a tool, as with System.gc().
  std::optional<Time> start;
  Count duration_nanos;  // Concurrent work included.
  Count pauses;
  Count pause_nanos;  // All pauses together.
  Count longest_pause_nanos;
  Count used_before;  // Heap bytes.
  Count used_after;
  Count capacity;
  Count max_capacity;
  References found;
  References cleared;
  References enqueued;
  ExcessiveGcVerdict verdict;
};

// These go by HotSpot's names, in JFR and in its counters.
inline bool IsYoungCollector(std::string_view name) {
  return name.ends_with("New") || name.ends_with("Scavenge") || name.ends_with("Copy") ||
         name.find("Young") != std::string_view::npos ||
         name.find("young") != std::string_view::npos || name.starts_with("G1 incremental") ||
         name.starts_with("ZGC Minor") || name.starts_with("ZGC minor");
}
inline bool IsRequestedCause(std::string_view cause) {
  return cause == "System.gc()" || cause == "Diagnostic Command" ||
         cause.starts_with("Heap Dump") || cause.starts_with("Heap Inspection") ||
         cause.starts_with("JvmtiEnv");
}

// ---- Samples

enum class SampleKind : uint8_t {
  kExecution,
  kNative,  // A thread in a native method.
  kWall,
  kCpuTime,
  kNewTlab,
  kOutsideTlab,
  kAllocationSample,
  kOldObject,  // Still alive when the recording was written.
};
inline constexpr int kSampleKindCount = static_cast<int>(SampleKind::kOldObject) + 1;

constexpr bool IsAllocation(SampleKind kind) { return kind >= SampleKind::kNewTlab; }

struct SampledThread {
  Name name = 0;
  uint64_t java_id = 0;  // 0 for a thread of the VM.
  uint64_t os_id = 0;
};

struct StackFrame {
  uint32_t method = 0;  // Index into Log::methods.
  int32_t line = 0;     // 0 or negative if unknown.
  Name kind = 0;        // As the recording spells it: `Inlined`, `Native`, `C++`, `Kernel`...
};

// Its frames follow those of the stack before it in Log::stack_frames, innermost first.
struct Stack {
  uint32_t depth = 0;
  bool truncated = false;
};

struct Sample {
  Time time = 0;
  uint64_t size = 0;    // Of the allocated object; 0 if not recorded.
  uint64_t weight = 0;  // TLAB size, bytes or samples that this one stands for; 0 if not recorded.
  uint32_t thread = kNoIndex;
  uint32_t stack = kNoIndex;
  Name subject = 0;  // The allocated class, or else the thread's state.
  SampleKind kind = SampleKind::kExecution;
};

// ---- Compilations

struct CodePosition {
  uint32_t method = 0;  // Index into Log::methods.
  int32_t bytecode_index = -1;
};

enum class InlineOutcome : uint8_t { kCalled, kInlined, kFailed, kIntrinsic };

// A node of an inlining tree. The first is the compiled method; parents precede their children.
struct CallSite {
  uint32_t parent = kNoIndex;
  uint32_t method = 0;          // The callee.
  int32_t bytecode_index = -1;  // In the parent.
  InlineOutcome outcome = InlineOutcome::kCalled;
  bool late = false;  // Inlined after its caller had been parsed.
  Name reason = 0;
  Count calls;
};

enum class EliminationKind : uint8_t { kAllocation, kBoxing, kStringConcat, kLock, kUnlock };

struct Elimination {
  EliminationKind kind = EliminationKind::kAllocation;
  Name subject = 0;                  // The class, or why a lock was not needed.
  std::vector<CodePosition> frames;  // Innermost first.
};

struct Phase {
  Name name = 0;
  uint32_t depth = 0;
  Time start = 0;
  Count duration_nanos;
  Count nodes;
};

// JDK 7 numbers on-stack replacements apart from other compilations.
struct CompileId {
  uint32_t number = 0;
  bool osr = false;
};

// The compiler's own account of one compilation.
struct CompileTask {
  CompileId id;
  uint32_t method = 0;
  Count osr_bytecode_index;
  Count level;
  Count bytecodes;
  Count inlined_bytecodes;
  Time start = 0;
  std::optional<Time> end;  // Empty if the task was still running.
  bool succeeded = false;
  Name failure = 0;  // The last; a task may fail, retry and succeed.
  uint32_t planted_traps = 0;
  std::vector<CallSite> tree;
  std::vector<Elimination> eliminations;
  std::vector<Phase> phases;
};

enum class CodeEventKind : uint8_t {
  kQueued,
  kInstalled,  // An nmethod.
  kTrap,       // An uncommon trap that fired.
  kDeoptimized,
  kNotEntrant,
  kZombie,
};

// What happened to a compilation at run time. Its task may be missing, or in another log.
struct CodeEvent {
  CodeEventKind kind = CodeEventKind::kQueued;
  CompileId id;
  Time time = 0;
  uint32_t method = kNoIndex;
  Name compiler = 0;  // `c1`, `c2`, `jvmci`, or `native` for a wrapper.
  Count level;
  Count bytecodes;
  Count code_size;
  Count address;
  Count thread;
  Name reason = 0;
  Name action = 0;
  std::vector<CodePosition> frames;  // Innermost first.
};

// One imported log, or an instalment of it. An index counts through all of its instalments.
struct Log {
  Source source;
  Time start = 0;  // Where the log begins, once ReadLogs has moved it to a trace's time line.
  std::vector<std::string> names;  // UTF-8; classes are spelled as in Java.
  std::vector<MethodName> methods;
  std::vector<Collection> collections;
  std::vector<SampledThread> threads;
  std::vector<StackFrame> frames;
  std::vector<Stack> stacks;
  std::vector<uint32_t> stack_frames;  // Indices into `frames`.
  std::vector<Sample> samples;         // In the order of the file, which is not that of time.
  std::vector<CompileTask> tasks;
  std::vector<CodeEvent> code_events;
};

}  // namespace qtrtrace::telemetry
