#include "recorder/hooks/out_of_memory.h"

#include <algorithm>
#include <string>
#include <vector>

#include "libtrace/support/java_names.h"

namespace qtrtrace::agent {
namespace {

using namespace classfile;  // NOLINT(google-build-using-namespace): opcodes.

// A program may go on catching them. Later ones get only their innermost frame.
constexpr uint32_t kMostWithStacks = 100;
constexpr size_t kDeepestStack = 1024;

// ProbeEmitter::NoteArrayLength has put its probe just before the instruction, or found a constant
// there, which only releases may now follow.
std::optional<int32_t> ArrayLength(std::span<const Instruction> before, jint noted) {
  if (before.size() >= 2 && before.back().op == kInvokestatic && before.end()[-2].op == kDup) {
    return noted;
  }
  const auto pushes = std::find_if_not(before.rbegin(), before.rend(), [](const Instruction& each) {
    return IsAload(each.op) || IsAstore(each.op) || each.op == kAconstNull ||
           each.op == kInvokestatic;
  });
  return pushes == before.rend() ? std::nullopt : ImmediateInt(*pushes);
}

}  // namespace

void OutOfMemoryLog::Log(JNIEnv* jni, const char* message, bool is_about_heap) {
  std::vector<jvmtiFrameInfo> room(count_++ < kMostWithStacks ? kDeepestStack : 1);
  const std::span<const jvmtiFrameInfo> stack = ReadOwnStack(jvmti_, jni, 0, room);
  Incident incident = {.message = CleanUtf8(message)};
  if (is_about_heap && !stack.empty()) incident.bytes = RequestedBytes(jni, stack.front());
  for (const jvmtiFrameInfo& frame : stack)
    incident.stack.push_back(frames_.CallSiteOf(jni, frame));
  threads_.Current(jni).log().Log(EventKind::kIncident, definitions_.Add(std::move(incident)), {});
}

std::optional<uint64_t> OutOfMemoryLog::RequestedBytes(JNIEnv* jni,
                                                       const jvmtiFrameInfo& frame) const {
  const auto stored = code_.Find(jvmti_, jni, frame.method);
  if (stored == nullptr) return std::nullopt;
  const Code code = DecodeControlFlow(stored->control_flow);
  const auto at = std::ranges::find(code.instructions, frame.location, &Instruction::offset);
  if (at == code.instructions.end()) return std::nullopt;
  if (at->op == kNew) return InstanceBytes(jni, frame.method, at->operand);
  if (at->op != kNewarray && at->op != kAnewarray) return std::nullopt;

  const std::optional<int32_t> length =
      ArrayLength({code.instructions.begin(), at}, threads_.Current(jni).ArrayLength(jni));
  if (!length) return std::nullopt;
  // The low bits of newarray's operand are the logarithm of the size.
  const uint32_t element_size = at->op == kAnewarray ? vm_.reference_size : 1U << (at->operand & 3);
  return SizeOf({.base_size = layout_.ElementsOffset(element_size), .element_size = element_size},
                *length, vm_.object_alignment);
}

// Unknown for the first instance of its class.
std::optional<uint64_t> OutOfMemoryLog::InstanceBytes(JNIEnv* jni, jmethodID method,
                                                      uint32_t class_constant) const {
  const Local owner(jni, DeclaringClassOf(jvmti_, method));
  jint count = 0;
  JvmtiArray<unsigned char> entries(jvmti_);
  if (jvmti_->GetConstantPool(owner, &count, &entries.size, &entries.data) != JVMTI_ERROR_NONE)
    return std::nullopt;
  ByteWriter with_count;
  with_count.U2(count);
  with_count.Bytes(
      {reinterpret_cast<const char*>(entries.data), static_cast<size_t>(entries.size)});
  const std::string bytes = with_count.Take();
  ByteReader in(bytes);
  const ConstantPool pool = ConstantPool::Read(in);
  // Redefining the class may have renumbered its constants.
  if (pool.TagAt(class_constant) != Tag::kClass) return std::nullopt;

  const Heap::Session session = threads_.OpenSession(jni);
  const ClassInfo* type =
      session.classes().Find(LoaderOf(jvmti_, jni, owner), pool.ClassName(class_constant));
  if (type == nullptr || type->instance_size == 0) return std::nullopt;
  return type->instance_size;
}

}  // namespace qtrtrace::agent
