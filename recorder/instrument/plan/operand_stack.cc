#include "recorder/instrument/plan/operand_stack.h"

#include <algorithm>

namespace qtrtrace::instrument {

using namespace classfile;  // NOLINT(google-build-using-namespace): opcodes.

OperandStack::OperandStack(const MethodBody& body)
    : body_(body), at_(body.size()), local_count_(body.code.max_locals) {
  values_.reserve(body.size());
  cells_.reserve(body.size() + 1);
  Flow(0, 0, body.is_constructor && body.file.super_class != 0);
  while (!pending_.empty()) {
    const uint32_t instruction = pending_.back();
    pending_.pop_back();
    Execute(instruction);
  }
  AssignHomes();
}

void OperandStack::Flow(uint32_t target, uint32_t top, bool receiver_unborn) {
  if (target >= at_.size()) throw FormatError("control runs off the end of a method");
  Point& point = at_[target];
  if (!point.reached) {
    point.reached = true;
    point.top = top;
    point.receiver_unborn = receiver_unborn;
    pending_.push_back(target);
    return;
  }
  if (point.receiver_unborn != receiver_unborn) {
    throw FormatError("a constructor's paths join before and after its superclass's runs");
  }
  for (uint32_t other = point.top; top != other; top = Pop(top, 1), other = Pop(other, 1)) {
    Merge(cells_[top].value, cells_[other].value);
  }
}

void OperandStack::Execute(uint32_t i) {
  const Instruction& instruction = body_.code.instructions[i];
  const Effect& effect = body_.effects[i];
  bool receiver_unborn = at_[i].receiver_unborn;
  for (const Handler& handler : body_.coverage.At(i)) {
    Point& target = at_[handler.target];
    if (target.exception != 0) continue;
    target.exception = NewValue(Kind::kReference, handler.target);
    Flow(handler.target, Push(target.exception, 0), receiver_unborn);
  }

  uint32_t top = at_[i].top;
  if (instruction.op >= kDup && instruction.op <= kSwap) {
    top = Shuffle(instruction.op, top);
  } else if (effect.action == Action::kConstruct) {
    const uint32_t receiver = Root(cells_[Pop(top, effect.pops - 1)].value);
    if (values_[receiver].kind == Kind::kUnbornReceiver) receiver_unborn = false;
    top = Construct(i, receiver, Pop(top, effect.pops));
  } else if (instruction.op != kCheckcast) {
    if (IsAstore(instruction.op) && ValueAt(i, 0).kind >= Kind::kUnborn) {
      opaque_locals_.Add(instruction.operand);
    }
    top = Pop(top, effect.pops);
    at_[i].result = ResultOf(i);
    for (int word = 0; word < effect.pushes; ++word) top = Push(at_[i].result, top);
  }

  body_.code.ForEachTarget(instruction, [&](Label target) { Flow(target, top, receiver_unborn); });
  if (FallsThrough(instruction.op)) Flow(i + 1, top, receiver_unborn);
}

uint32_t OperandStack::Shuffle(Opcode op, uint32_t top) {
  // What each pushes, bottom first, as depths in the stack that it found.
  constexpr std::string_view kPushed[] = {"00", "010", "0210", "1010", "10210", "103210", "01"};
  uint32_t shuffled = Pop(top, FixedPops(op));
  for (const char depth : kPushed[op - kDup]) {
    shuffled = Push(cells_[Pop(top, depth - '0')].value, shuffled);
  }
  return shuffled;
}

// The copy that `new; dup` leaves on top counts as the constructor's result.
uint32_t OperandStack::Construct(uint32_t instruction, uint32_t receiver, uint32_t top) {
  if (top == 0 || Root(cells_[top].value) != receiver) return top;
  int copies = 0;
  for (; top != 0 && Root(cells_[top].value) == receiver; top = Pop(top, 1)) ++copies;
  at_[instruction].result = NewValue(Kind::kReference, instruction);
  for (; copies > 0; --copies) top = Push(at_[instruction].result, top);
  return top;
}

uint32_t OperandStack::ResultOf(uint32_t i) {
  const Instruction& instruction = body_.code.instructions[i];
  if (instruction.op == kNew) return NewValue(Kind::kUnborn, i);
  if (IsAload(instruction.op)) {
    if (instruction.operand == 0 && at_[i].receiver_unborn) {
      return NewValue(Kind::kUnbornReceiver, i);
    }
    if (opaque_locals_.Has(instruction.operand)) {
      const bool copies_receiver = at_[i].receiver_unborn && !body_.keeps_receiver;
      return NewValue(copies_receiver ? Kind::kUnbornReceiver : Kind::kUnborn, i);
    }
    return NewValue(Kind::kReference, i, instruction.operand);
  }
  const Result result = body_.effects[i].result;
  if (result == Result::kPrimitive) return 0;
  return NewValue(result == Result::kPermanent ? Kind::kPermanent : Kind::kReference, i);
}

uint32_t OperandStack::NewValue(Kind kind, uint32_t producer, uint32_t home) {
  const auto value = static_cast<uint32_t>(values_.size());
  values_.push_back({.parent = value, .kind = kind, .producer = producer, .home = home});
  return value;
}

uint32_t OperandStack::Push(uint32_t value, uint32_t top) {
  cells_.push_back({value, top});
  return cells_.size() - 1;
}

uint32_t OperandStack::Pop(uint32_t top, uint32_t words) const {
  for (; words > 0; --words) {
    if (top == 0) throw FormatError("a method's operand stack underflows");
    top = cells_[top].below;
  }
  return top;
}

uint32_t OperandStack::Root(uint32_t value) const {
  while (values_[value].parent != value) value = values_[value].parent;
  return value;
}

// Value 0 absorbs whatever meets a primitive, as no instruction can use that.
void OperandStack::Merge(uint32_t a, uint32_t b) {
  const auto [kept, merged] = std::minmax({Root(a), Root(b)});
  if (kept == merged) return;
  values_[merged].parent = kept;
  if (kept == 0) return;
  Value& value = values_[kept];
  value.kind = std::max(value.kind, values_[merged].kind);
  if (value.home != values_[merged].home) value.home = kNoHome;
}

void OperandStack::AssignHomes() {
  constexpr size_t kMaxCells = size_t{1} << 25;
  size_t cells = 0;
  for (uint32_t i = 0; i < at_.size(); ++i) {
    const Instruction& instruction = body_.code.instructions[i];
    const Effect& effect = body_.effects[i];
    uint32_t depth = 0;
    for (uint32_t cell = at_[i].top; cell != 0; cell = cells_[cell].below, ++depth) {
      if (++cells > kMaxCells)
        throw FormatError("a method's operand stack is too deep for its length");
      Value& value = values_[Root(cells_[cell].value)];
      value.first = std::min(value.first, i);
      value.last = i;
      if (depth < effect.pops) continue;
      value.outlasts_time |= effect.time != Time::kStill;
      if (IsStore(instruction.op) && value.home - instruction.operand < effect.pops) {
        value.home = kNoHome;
      }
    }
  }

  std::vector<Value*> homeless;
  for (uint32_t i = 1; i < values_.size(); ++i) {
    Value& value = values_[i];
    if (value.parent != i || value.kind != Kind::kReference) continue;
    if (value.home != kNoHome && opaque_locals_.Has(value.home)) {
      value.home = kNoHome;
    } else if (value.home == kNoHome && value.outlasts_time) {
      homeless.push_back(&value);
    }
  }
  std::ranges::sort(homeless, {}, &Value::first);
  std::vector<uint32_t> busy_until;
  for (Value* value : homeless) {
    auto free = std::ranges::find_if(busy_until, [&](uint32_t i) { return i < value->first; });
    if (free == busy_until.end()) free = busy_until.emplace(free);
    *free = value->last;
    value->home = body_.code.max_locals + (free - busy_until.begin());
  }
  local_count_ += busy_until.size();
}

const OperandStack::Value& OperandStack::ValueAt(uint32_t instruction, uint32_t depth) const {
  return values_[Root(cells_[Pop(at_[instruction].top, depth)].value)];
}

uint32_t OperandStack::HomeAt(uint32_t instruction, uint32_t depth) const {
  return ValueAt(instruction, depth).home;
}

bool OperandStack::IsPermanentAt(uint32_t instruction, uint32_t depth) const {
  return ValueAt(instruction, depth).kind != Kind::kReference;
}

bool OperandStack::IsUnbornReceiverAt(uint32_t instruction, uint32_t depth) const {
  return at_[instruction].receiver_unborn &&
         ValueAt(instruction, depth).kind == Kind::kUnbornReceiver;
}

uint32_t OperandStack::AllocationAt(uint32_t instruction, uint32_t depth) const {
  const uint32_t producer = ValueAt(instruction, depth).producer;
  return body_.code.instructions[producer].op == kNew ? producer : instruction;
}

LocalSet OperandStack::Homes(uint32_t instruction, uint32_t skipped) const {
  LocalSet homes;
  for (uint32_t cell = Pop(at_[instruction].top, skipped); cell != 0; cell = cells_[cell].below) {
    const uint32_t home = values_[Root(cells_[cell].value)].home;
    if (home != kNoHome) homes.Add(home);
  }
  return homes;
}

uint32_t OperandStack::TemporaryFor(uint32_t value) const {
  const uint32_t home = values_[Root(value)].home;
  return home >= body_.code.max_locals ? home : kNoHome;
}

uint32_t OperandStack::TemporaryForResult(uint32_t instruction) const {
  return TemporaryFor(at_[instruction].result);
}

uint32_t OperandStack::TemporaryForException(uint32_t instruction) const {
  return TemporaryFor(at_[instruction].exception);
}

}  // namespace qtrtrace::instrument
