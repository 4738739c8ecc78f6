#include "recorder/classfile/flow/subroutines.h"

#include <algorithm>
#include <deque>

namespace qtrtrace::classfile {
namespace {

constexpr Label kNotOwned = UINT32_MAX;

// One copy of a subroutine, or the method's main body.
struct BodyCopy {
  const BodyCopy* caller = nullptr;
  uint32_t entry = 0;
  Label return_to = 0;
  std::vector<Label> labels;  // By original instruction, for those that this copy holds.

  // Code that a caller also reaches belongs to the caller: jumping there leaves the subroutine.
  Label Resolve(uint32_t instruction) const {
    for (const BodyCopy* copy = this; copy != nullptr; copy = copy->caller) {
      if (copy->labels[instruction] != kNotOwned) return copy->labels[instruction];
    }
    return kNotOwned;
  }
};

class SubroutineInliner {
 public:
  explicit SubroutineInliner(const Code& code) : old_(code), lines_(LinesByInstruction(code)) {
    for (const CodeTable& table : code.tables) {
      if (table.kind == CodeTable::kLines) line_table_ = {CodeTable::kLines, table.attribute};
    }
  }

  Code Run() {
    AddCopy(nullptr, 0, 0);
    for (size_t next = 0; next < copies_.size(); ++next) Emit(copies_[next]);
    new_.max_stack = old_.max_stack;
    new_.max_locals = old_.max_locals;
    new_.entry_frame = old_.entry_frame;
    if (!line_table_.lines.empty()) new_.tables.push_back(std::move(line_table_));
    RenumberLabels(new_);
    return std::move(new_);
  }

 private:
  Label AddCopy(const BodyCopy* caller, uint32_t entry, Label return_to) {
    constexpr size_t kMaxCells = size_t{1} << 24;
    const size_t count = old_.instructions.size();
    if (old_.handlers.size() > kMaxHandlers) throw LimitError("more than 8,192 handlers");
    if (copies_.size() * count > kMaxCells) throw LimitError("too many subroutine calls");
    BodyCopy& copy = copies_.emplace_back(
        BodyCopy{caller, entry, return_to, std::vector<Label>(count, kNotOwned)});
    std::vector<uint32_t> pending;
    const auto reach = [&](uint32_t i) {
      if (i >= count) throw FormatError("control runs off the end of a method");
      if (copy.Resolve(i) != kNotOwned) return;
      copy.labels[i] = new_.AddLabel(0);
      pending.push_back(i);
    };
    reach(entry);
    if (pending.empty()) throw FormatError("a subroutine calls itself");
    while (!pending.empty()) {
      const uint32_t i = pending.back();
      pending.pop_back();
      const Instruction& instruction = old_.instructions[i];
      if (FallsThrough(instruction.op)) reach(i + 1);
      if (!IsJsr(instruction.op)) old_.ForEachTarget(instruction, reach);
      for (const Handler& handler : old_.handlers) {
        if (handler.start <= i && i < handler.end) reach(handler.target);
      }
    }
    return copy.labels[entry];
  }

  void Emit(const BodyCopy& copy) {
    std::vector<uint32_t> position(old_.instructions.size() + 1, new_.instructions.size());
    for (uint32_t i = 0; i < old_.instructions.size(); ++i) {
      if (copy.labels[i] != kNotOwned) EmitInstruction(copy, i);
      position[i + 1] = new_.instructions.size();
    }
    for (const Handler& handler : old_.handlers) {
      if (position[handler.start] == position[handler.end]) continue;
      new_.handlers.push_back({new_.AddLabel(position[handler.start]),
                               new_.AddLabel(position[handler.end]), copy.Resolve(handler.target),
                               handler.catch_type});
    }
    if (new_.handlers.size() > kMaxHandlers) throw LimitError("more than 8,192 handlers");
  }

  void EmitInstruction(const BodyCopy& copy, uint32_t i) {
    new_.labels[copy.labels[i]] = new_.instructions.size();
    if (lines_[i] != 0) line_table_.lines.push_back({copy.labels[i], lines_[i]});
    Instruction instruction = old_.instructions[i];
    const auto jump = [&](Label to) {
      new_.instructions.push_back({kGoto, false, instruction.offset, static_cast<int32_t>(to)});
    };
    if (IsJsr(instruction.op)) {
      // Null stands in for the return address, which the subroutine stores first.
      new_.instructions.push_back({.op = kAconstNull, .offset = instruction.offset});
      jump(AddCopy(&copy, instruction.operand, copy.Resolve(i + 1)));
    } else if (instruction.op == kRet) {
      jump(Returning(copy, instruction.operand).return_to);
    } else {
      if (IsBranch(instruction.op)) {
        instruction.operand = static_cast<int32_t>(copy.Resolve(instruction.operand));
      } else if (IsSwitch(instruction.op)) {
        Switch& table = new_.switches.emplace_back(old_.switches[instruction.operand]);
        for (Label& target : table.targets) target = copy.Resolve(target);
        instruction.operand = static_cast<int32_t>(new_.switches.size() - 1);
      }
      new_.instructions.push_back(instruction);
      if (FallsThrough(instruction.op) && copy.labels[i + 1] == kNotOwned) {
        jump(copy.Resolve(i + 1));
      }
    }
    if (new_.instructions.size() > kMaxU2) throw LimitError("more than 65,535 bytes of code");
  }

  // A `ret` may leave several nested subroutines at once.
  const BodyCopy& Returning(const BodyCopy& innermost, int32_t local) const {
    if (innermost.caller == nullptr) throw FormatError("a ret is outside any subroutine");
    for (const BodyCopy* copy = &innermost; copy->caller != nullptr; copy = copy->caller) {
      const Instruction& first = old_.instructions[copy->entry];
      if (IsAstore(first.op) && first.operand == local) return *copy;
    }
    return innermost;
  }

  const Code& old_;
  std::vector<uint16_t> lines_;  // By original instruction.
  Code new_;
  CodeTable line_table_;
  std::deque<BodyCopy> copies_;
};

}  // namespace

void InlineSubroutines(Code& code) {
  if (std::ranges::any_of(code.instructions, IsJsr, &Instruction::op)) {
    code = SubroutineInliner(code).Run();
  }
}

}  // namespace qtrtrace::classfile
