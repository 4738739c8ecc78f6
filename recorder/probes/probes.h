// The methods of the probe class that rewritten code calls. QtrProbe.java documents each.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

#include "recorder/classfile/opcodes.h"

namespace qtrtrace::instrument {

inline constexpr std::string_view kProbeClass = "java/lang/QtrProbe";
// The fields that are added to java.lang.Thread, after its own. StandIns.java describes them.
inline constexpr std::string_view kThreadStateField = "qtr$state";  // A long; the others are ints.
inline constexpr std::string_view kThreadDepthField = "qtr$depth";
inline constexpr std::string_view kThreadLineField = "qtr$line";
inline constexpr std::string_view kThreadLengthField = "qtr$length";
inline constexpr std::array kThreadFields = {kThreadStateField, kThreadDepthField, kThreadLineField,
                                             kThreadLengthField};

// Probes pack a location or a method into a word beside a few flags.
inline constexpr uint32_t kMaxLocations = uint32_t{1} << 26;

// Follows a `new`, `getstatic` or `invokestatic` during which its frame holds no clean reference.
inline constexpr classfile::Opcode kSettledMark = classfile::kNop;

// Why the VM calls a method in the middle of an instruction.
enum class Upcall : uint8_t {
  kNone,
  kLinking,   // Or initializing a class of the JDK. The caller expects no code to run.
  kLoading,   // Nor here.
  kExpected,  // It lets go of nothing, but the caller may not have noted its line.
};

enum class Probe : uint8_t {
  kRelease1,
  kRelease2,
  kRelease3,
  kRelease4,
  kUse,
  kTakeSlot,
  kCalling,
  kSetDepth,
  kRecoverSlot,
  kRecover,
  kSizing,
  kAllocatedMemory,
  kFreeingMemory,
  kConstructing,
  kConstructingLambda,
  kCapturing,
  kEarlyStore,
  kBorn,
  kNewObject,
  kNewArray,
  kNewArrays,
  kNewTable,
  kCloned,
  kConstant,
  kLinked,
  kPutField,
  kPutStatic,
  kPutElement,
  kSetElement,
  kPutPrimitive,
  kStored,
  kArraycopy,
  kMaybeCopied,
  kMaybeInvokedCopy,
  kUnsafePut,
  kUnsafePutVolatile,
  kUnsafeCompareAndSet,
  kUnsafeCompareAndExchange,
  kUnsafeGetAndSet,
  kPublish,
  kBarrier,
  kMonitor,
  kInitialized,
  kMounted,
  kVirtualThreadEnded,
  kEnter,
  kEnterStatic,
  kExit,
  kExitWith,
  kLeaf,
  kLeafHolding,
  kUnwind,
  kThrow,
  kCatch,
  kStartingPoint,
  kBeginSpan,
  kEndSpan,
  kInterrupting,
  kLoading,
  kResuming,
  kIncomplete,
  kProbeClassNamed,
};
inline constexpr size_t kProbeCount = static_cast<size_t>(Probe::kProbeClassNamed) + 1;

struct ProbeMethod {
  std::string_view name;
  std::string_view descriptor;
};

#define O "Ljava/lang/Object;"
// In the order of Probe.
inline constexpr std::array<ProbeMethod, kProbeCount> kProbeMethods = {{
    {"release", "(" O ")V"},
    {"release", "(" O O ")V"},
    {"release", "(" O O O ")V"},
    {"release", "(" O O O O ")V"},
    {"use", "(" O ")V"},
    {"takeSlot", "(I)I"},
    {"calling", "(I)V"},
    {"setDepth", "(I)V"},
    {"recover", "(II)V"},
    {"recover", "()V"},
    {"sizing", "(I)V"},
    {"allocatedMemory", "(JJ" O ")J"},
    {"freeingMemory", "(J)V"},
    {"constructing", "(I)V"},
    {"constructingLambda", "(I)V"},
    {"capturing", "(I)V"},
    {"earlyStore", "(I)V"},
    {"born", "(" O ")V"},
    {"newObject", "(" O "I)V"},
    {"newArray", "(" O "I)V"},
    {"newArrays", "(" O "I)V"},
    {"newTable", "(" O "II)V"},
    {"cloned", "(" O O "I)V"},
    {"constant", "(" O O "I)V"},
    {"linked", "(" O O "[" O ")V"},
    {"putField", "(" O O "I)V"},
    {"putStatic", "(" O O "I)V"},
    {"putElement", "(" O "[" O "I)" O},
    {"setElement", "([" O "I" O ")V"},
    {"putPrimitive", "(I)V"},
    {"stored", "()V"},
    {"arraycopy", "(" O "I" O "II)V"},
    {"maybeCopied", "(" O "II)V"},
    {"maybeInvokedCopy", "([" O ")V"},
    {"unsafePut", "(" O O "J" O ")V"},
    {"unsafePutVolatile", "(" O O "J" O ")V"},
    {"unsafeCompareAndSet", "(" O O "J" O O ")Z"},
    {"unsafeCompareAndExchange", "(" O O "J" O O ")" O},
    {"unsafeGetAndSet", "(" O O "J" O ")" O},
    {"publish", "()V"},
    {"barrier", "()V"},
    {"monitor", "(" O ")V"},
    {"initialized", "(" O "I)V"},
    {"mounted", "()V"},
    {"virtualThreadEnded", "()V"},
    {"enter", "(" O "I)V"},
    {"enter", "(I)V"},
    {"exit", "(I)V"},
    {"exit", "(" O "I)V"},
    {"leaf", "(" O "I)V"},
    {"leaf", "(" O O O O "I)V"},
    {"unwind", "(" O "I)V"},
    {"thrown", "(" O "I)V"},
    {"caught", "(" O "I)V"},
    {"startingPoint", "()V"},
    {"beginSpan", "(I)V"},
    {"endSpan", "(" O "I)V"},
    {"interrupting", "(I)V"},
    {"loading", "(" O ")V"},
    {"resuming", "()V"},
    {"incomplete", "(I)V"},
    {"probeClassNamed", "(Ljava/lang/String;)Ljava/lang/Class;"},
}};
#undef O

}  // namespace qtrtrace::instrument
