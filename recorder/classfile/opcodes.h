// The JVM's instruction set.
#pragma once

#include <cstdint>
#include <string_view>

namespace qtrtrace::classfile {

// Only the opcodes that some code singles out, and the ends of ranges.
enum Opcode : uint8_t {
  kNop = 0,
  kAconstNull = 1,
  kIconst0 = 3,
  kIconst5 = 8,
  kBipush = 16,
  kSipush = 17,
  kLdc = 18,
  kLdcW = 19,
  kLdc2W = 20,
  kIload = 21,
  kAload = 25,
  kIload0 = 26,
  kAload0 = 42,
  kAload3 = 45,
  kIaload = 46,
  kAaload = 50,
  kSaload = 53,
  kIstore = 54,
  kLstore = 55,
  kDstore = 57,
  kAstore = 58,
  kIstore0 = 59,
  kAstore0 = 75,
  kAstore3 = 78,
  kIastore = 79,
  kAastore = 83,
  kSastore = 86,
  kPop = 87,
  kPop2 = 88,
  kDup = 89,
  kDupX1 = 90,
  kDupX2 = 91,
  kDup2 = 92,
  kDup2X1 = 93,
  kDup2X2 = 94,
  kSwap = 95,
  kIdiv = 108,
  kLdiv = 109,
  kIrem = 112,
  kLrem = 113,
  kIinc = 132,
  kIfeq = 153,
  kIfAcmpeq = 165,
  kIfAcmpne = 166,
  kGoto = 167,
  kJsr = 168,
  kRet = 169,
  kTableswitch = 170,
  kLookupswitch = 171,
  kIreturn = 172,
  kAreturn = 176,
  kReturn = 177,
  kGetstatic = 178,
  kPutstatic = 179,
  kGetfield = 180,
  kPutfield = 181,
  kInvokevirtual = 182,
  kInvokespecial = 183,
  kInvokestatic = 184,
  kInvokeinterface = 185,
  kInvokedynamic = 186,
  kNew = 187,
  kNewarray = 188,
  kAnewarray = 189,
  kArraylength = 190,
  kAthrow = 191,
  kCheckcast = 192,
  kInstanceof = 193,
  kMonitorenter = 194,
  kMonitorexit = 195,
  kWide = 196,
  kMultianewarray = 197,
  kIfnull = 198,
  kIfnonnull = 199,
  kGotoW = 200,
  kJsrW = 201,
};
inline constexpr int kOpcodeCount = kJsrW + 1;

namespace opcode_tables {
// One digit an opcode, twenty opcodes a line. `-` means that it depends on the operands.
inline constexpr char kLength[] =
    "11111111111111112323"
    "32222211111111111111"
    "11111111111111222221"
    "11111111111111111111"
    "11111111111111111111"
    "11111111111111111111"
    "11111111111131111111"
    "11111111111113333333"
    "3333333332--11111133"
    "3333355323113311-433"
    "55";
inline constexpr char kPops[] =
    "00000000000000000000"
    "00000000000000000000"
    "00000022222222121211"
    "11122221111222211113"
    "43433331212323422424"
    "24242424242424241212"
    "23232324242401112221"
    "11222111422441111112"
    "2222222000111212100-"
    "-------0111111110-11"
    "00";
inline constexpr char kPushes[] =
    "01111111122111221111"
    "21212111112222111122"
    "22111112121111000000"
    "00000000000000000000"
    "00000000023445621212"
    "12121212121212121212"
    "12121212121202121121"
    "22121111111110000000"
    "000000001000000000-0"
    "-0-----1111011000100"
    "01";
static_assert(sizeof kLength == kOpcodeCount + 1 && sizeof kPops == sizeof kLength &&
              sizeof kPushes == sizeof kLength);
}  // namespace opcode_tables

// In bytes and in stack words. Negative if it depends on the operands.
constexpr int FixedLength(Opcode op) { return opcode_tables::kLength[op] - '0'; }
constexpr int FixedPops(Opcode op) { return opcode_tables::kPops[op] - '0'; }
constexpr int FixedPushes(Opcode op) { return opcode_tables::kPushes[op] - '0'; }

constexpr bool IsLoad(Opcode op) { return op >= kIload && op <= kAload3; }
constexpr bool IsStore(Opcode op) { return op >= kIstore && op <= kAstore3; }
constexpr bool IsAload(Opcode op) { return op == kAload || (op >= kAload0 && op <= kAload3); }
constexpr bool IsAstore(Opcode op) { return op == kAstore || (op >= kAstore0 && op <= kAstore3); }
constexpr bool IsArrayLoad(Opcode op) { return op >= kIaload && op <= kSaload; }
constexpr bool IsArrayStore(Opcode op) { return op >= kIastore && op <= kSastore; }
constexpr bool IsReturn(Opcode op) { return op >= kIreturn && op <= kReturn; }
constexpr bool IsInvoke(Opcode op) { return op >= kInvokevirtual && op <= kInvokedynamic; }
constexpr bool IsSwitch(Opcode op) { return op == kTableswitch || op == kLookupswitch; }
constexpr bool IsGoto(Opcode op) { return op == kGoto || op == kGotoW; }
constexpr bool IsJsr(Opcode op) { return op == kJsr || op == kJsrW; }
constexpr bool IsShuffle(Opcode op) { return op >= kDup && op <= kSwap; }

// The words that a shuffle pushes, bottom first. Each digit is a depth in the stack that it found.
constexpr std::string_view ShuffledWords(Opcode op) {
  constexpr std::string_view kPushed[] = {"00", "010", "0210", "1010", "10210", "103210", "01"};
  return kPushed[op - kDup];
}

// Whether the operand is a label.
constexpr bool IsBranch(Opcode op) { return (op >= kIfeq && op <= kJsr) || op >= kIfnull; }

constexpr bool FallsThrough(Opcode op) {
  return !(IsGoto(op) || IsSwitch(op) || IsReturn(op) || op == kAthrow || op == kRet);
}

// Leaves out errors of linking and of the VM itself, where the instruction does nothing else.
constexpr bool MayThrow(Opcode op) {
  return IsArrayLoad(op) || IsArrayStore(op) || op == kIdiv || op == kLdiv || op == kIrem ||
         op == kLrem || (op >= kGetstatic && op <= kCheckcast) || op == kMonitorenter ||
         op == kMultianewarray;
}

}  // namespace qtrtrace::classfile
