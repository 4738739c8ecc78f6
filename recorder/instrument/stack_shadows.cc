#include "recorder/instrument/stack_shadows.h"

#include <algorithm>
#include <vector>

#include "recorder/classfile/stack_map.h"
#include "recorder/instrument/assembler.h"

namespace qtrtrace::instrument {
namespace {

using namespace classfile;  // NOLINT(google-build-using-namespace): opcodes.

class ShadowWriter {
 public:
  ShadowWriter(const MethodBody& body, const OperandStack& stack, ProbeConstants& constants)
      : body_(body),
        stack_(stack),
        code_(body.code),
        out_(code_, constants),
        is_handler_(body.size()),
        own_labels_(body.size()) {
    for (const Handler& handler : code_.handlers) is_handler_[handler.target] = true;
  }

  Code Write() {
    code_.instructions.clear();
    for (uint32_t i = 0; i < body_.size(); ++i) {
      out_.Bind(i);
      if (stack_.IsReachable(i)) Before(i);
      own_labels_[i] = out_.Here();
      out_.Emit(body_.code.instructions[i]);
      if (stack_.IsReachable(i)) After(i);
      if (out_.position() > kMaxU2) throw LimitError("more than 65,535 bytes of code");
    }
    out_.Bind(body_.size());
    for (Frame& frame : code_.frames) Declare(frame);
    RenumberLabels(code_);
    code_.max_stack += ShuffledWords(kDup2X2).size();
    return std::move(code_);
  }

 private:
  uint32_t Shadow(uint32_t height) {
    const uint32_t local = body_.code.max_locals + height;
    code_.max_locals = std::max(code_.max_locals, local + 1);
    return local;
  }

  void CopyTop(uint32_t i) {
    if (stack_.Height(i) == 0 || stack_.IsPrimitiveAt(i, 0)) return;
    out_.Emit({kDup});
    if (code_.frames.empty() && !stack_.IsUnbornAt(i, 0)) out_.CastToObject();
    out_.Local(kAstore, Shadow(stack_.Height(i) - 1));
  }

  void Before(uint32_t i) {
    if (is_handler_[i]) CopyTop(i);
    const Opcode op = body_.code.instructions[i].op;
    if (IsShuffle(op)) return Shuffle(i, op);
    if (op == kCheckcast) return;
    // What follows a store may no longer suit the handlers that cover it.
    bool ends_shadows = IsReturn(op) || op == kAthrow || (IsStore(op) && is_handler_[i + 1]);
    body_.code.ForEachTarget(body_.code.instructions[i],
                             [&](Label target) { ends_shadows |= is_handler_[target]; });
    Read(i, ends_shadows ? stack_.Height(i) : body_.effects[i].pops);
  }

  // Keeps the shadows of the top words live up to here.
  void Read(uint32_t i, uint32_t words) {
    const uint32_t height = stack_.Height(i);
    for (uint32_t depth = 0; depth < words; ++depth) {
      const uint32_t shadow = Shadow(height - 1 - depth);
      if (stack_.IsUnbornAt(i, depth)) {
        // The verifier refuses a backward jump while any local holds an unborn object.
        out_.Clear(LocalSet(shadow));
      } else if (!stack_.IsPrimitiveAt(i, depth)) {
        out_.Local(kAload, shadow);
        out_.Emit({kPop});
      }
    }
  }

  void Shuffle(uint32_t i, Opcode op) {
    const uint32_t height = stack_.Height(i);
    for (const char digit : ShuffledWords(op)) {
      const uint32_t depth = digit - '0';
      stack_.IsPrimitiveAt(i, depth) ? out_.Emit({kAconstNull})
                                     : out_.Local(kAload, Shadow(height - 1 - depth));
    }
    for (uint32_t word = FixedPushes(op); word-- > 0;) {
      out_.Local(kAstore, Shadow(height - FixedPops(op) + word));
    }
  }

  void After(uint32_t i) {
    const Opcode op = body_.code.instructions[i].op;
    if (body_.effects[i].pushes > 0 && !IsShuffle(op) && op != kCheckcast) CopyTop(i + 1);
    // A handler fills its shadow anew, also when no exception leads there.
    if (FallsThrough(op) && !IsStore(op) && is_handler_[i + 1]) Read(i + 1, 1);
  }

  void Declare(Frame& frame) {
    frame.ForEachAllocation([this](Label& label) { label = own_labels_[label]; });
    const uint32_t i = frame.label;
    if (!stack_.IsReachable(i) || is_handler_[i]) return;
    uint32_t height = 0;
    for (const VerificationType type : frame.stack) {
      if (!stack_.IsPrimitiveAt(i, stack_.Height(i) - 1 - height)) {
        DeclareLocals(frame, LocalSet(Shadow(height)), type);
      }
      height += type.words();
    }
  }

  const MethodBody& body_;
  const OperandStack& stack_;
  Code code_;
  Assembler out_;
  std::vector<bool> is_handler_;
  std::vector<Label> own_labels_;  // Of each instruction itself, after what is put before it.
};

}  // namespace

MethodBody WithStackShadows(const MethodBody& body, const OperandStack& stack,
                            ClassContext& context) {
  MethodBody shadowed(body.file, body.member, ShadowWriter(body, stack, context.constants).Write(),
                      context.effects);
  shadowed.has_shadows = true;
  return shadowed;
}

}  // namespace qtrtrace::instrument
