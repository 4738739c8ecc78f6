#include "recorder/instrument/plan/operand_stack.h"

#include <algorithm>
#include <utility>

namespace qtrtrace::instrument {

using namespace classfile;  // NOLINT(google-build-using-namespace): opcodes.

OperandStack::OperandStack(const MethodBody& body)
    : body_(body), at_(body.size()), local_count_(body.code.max_locals) {
  values_.reserve(body.size());
  cells_.reserve(body.size() + 1);
  Flow(0, EntryState());
  while (!pending_.empty()) {
    const uint32_t instruction = pending_.back();
    pending_.pop_back();
    Execute(instruction);
  }
  if (at_[0].parked != 0) FindCodeBeforeSuper();
  AssignHomes();
}

OperandStack::State OperandStack::EntryState() {
  if (!body_.is_constructor || body_.file.super_class == 0) return {};
  const uint32_t receiver = NewValue(Kind::kUnbornReceiver, 0);
  const uint32_t parked = Park(0, receiver, 0);
  return {0, body_.receiver_local == 0 ? parked : Park(body_.receiver_local, receiver, parked)};
}

void OperandStack::Flow(uint32_t target, State state) {
  if (target >= at_.size()) throw FormatError("control runs off the end of a method");
  Point& point = at_[target];
  if (!point.reached) {
    point.reached = true;
    static_cast<State&>(point) = state;
    pending_.push_back(target);
    return;
  }
  for (uint32_t top = state.top, other = point.top; top != other;
       top = Pop(top, 1), other = Pop(other, 1)) {
    Merge(cells_[top].value, cells_[other].value);
  }
}

void OperandStack::Execute(uint32_t i) {
  const Instruction& instruction = body_.code.instructions[i];
  const Effect& effect = body_.effects[i];
  State state = at_[i];
  for (const Handler& handler : body_.coverage.At(i)) {
    Point& target = at_[handler.target];
    if (target.exception != 0) continue;
    target.exception = NewValue(Kind::kReference, handler.target);
    Flow(handler.target, {Push(target.exception, 0), state.parked});
  }

  if (IsShuffle(instruction.op)) {
    state.top = Shuffle(instruction.op, state.top);
  } else if (effect.action == Action::kConstruct && IsUnbornAt(i, effect.pops - 1)) {
    state = Construct(i);
  } else if (IsStore(instruction.op)) {
    const auto local = static_cast<uint32_t>(instruction.operand);
    state.top = Pop(state.top, effect.pops);
    state.parked =
        Unpark(state.parked, [&](const Parked& each) { return each.local - local < effect.pops; });
    if (IsUnbornAt(i, 0)) state.parked = Park(local, RootAt(i, 0), state.parked);
  } else if (instruction.op != kCheckcast) {
    state.top = Pop(state.top, effect.pops);
    at_[i].result = ResultOf(i);
    for (int word = 0; word < effect.pushes; ++word) state.top = Push(at_[i].result, state.top);
  }

  body_.code.ForEachTarget(instruction, [&](Label target) { Flow(target, state); });
  if (FallsThrough(instruction.op)) Flow(i + 1, state);
}

uint32_t OperandStack::Shuffle(Opcode op, uint32_t top) {
  uint32_t shuffled = Pop(top, FixedPops(op));
  for (const char depth : ShuffledWords(op)) {
    shuffled = Push(cells_[Pop(top, depth - '0')].value, shuffled);
  }
  return shuffled;
}

// The copies that stay on the stack, as `new; dup` leaves one, count as the constructor's result.
OperandStack::State OperandStack::Construct(uint32_t i) {
  const uint32_t unborn = RootAt(i, body_.effects[i].pops - 1);
  State state = {
      Pop(at_[i].top, body_.effects[i].pops),
      Unpark(at_[i].parked, [&](const Parked& each) { return Root(each.value) == unborn; })};
  absl::InlinedVector<uint32_t, 16> words;  // From the top.
  size_t changed = 0;
  for (uint32_t cell = state.top; cell != 0; cell = cells_[cell].below) {
    CountStep();
    words.push_back(Root(cells_[cell].value));
    if (words.back() == unborn) changed = words.size();
  }
  if (changed == 0) return state;
  const uint32_t born = at_[i].result = NewValue(Kind::kReference, i);
  values_[born].defies_temporary = words[0] != unborn;
  state.top = Pop(state.top, changed);
  while (changed-- > 0) {
    state.top = Push(words[changed] == unborn ? born : words[changed], state.top);
  }
  return state;
}

uint32_t OperandStack::Park(uint32_t local, uint32_t value, uint32_t parked) {
  parked_.push_back({local, value, parked});
  return parked_.size() - 1;
}

template <typename Predicate>
uint32_t OperandStack::Unpark(uint32_t parked, Predicate leaves) {
  uint32_t last_to_leave = 0;
  for (uint32_t entry = parked; entry != 0; entry = parked_[entry].next) {
    CountStep();
    if (leaves(parked_[entry])) last_to_leave = entry;
  }
  if (last_to_leave == 0) return parked;
  uint32_t rest = parked_[last_to_leave].next;
  for (uint32_t entry = parked; entry != last_to_leave; entry = parked_[entry].next) {
    if (!leaves(parked_[entry])) rest = Park(parked_[entry].local, parked_[entry].value, rest);
  }
  return rest;
}

// Without stack maps, a handler may serve code on both sides of the call. It counts as before it.
void OperandStack::FindCodeBeforeSuper() {
  const auto reach = [this](uint32_t i) {
    if (!std::exchange(at_[i].receiver_unborn, true)) pending_.push_back(i);
  };
  for (reach(0); !pending_.empty();) {
    const uint32_t i = pending_.back();
    pending_.pop_back();
    const Instruction& instruction = body_.code.instructions[i];
    for (const Handler& handler : body_.coverage.At(i)) reach(handler.target);
    body_.code.ForEachTarget(instruction, reach);
    if (FallsThrough(instruction.op) && !CallsSuper(i)) reach(i + 1);
  }
}

void OperandStack::CountStep() {
  constexpr size_t kMaxSteps = size_t{1} << 25;
  if (++steps_ > kMaxSteps)
    throw FormatError("a method's operand stack is too deep for its length");
}

uint32_t OperandStack::ResultOf(uint32_t i) {
  const Instruction& instruction = body_.code.instructions[i];
  if (instruction.op == kNew) return NewValue(Kind::kUnborn, i);
  if (IsAload(instruction.op)) {
    const auto local = static_cast<uint32_t>(instruction.operand);
    for (uint32_t entry = at_[i].parked; entry != 0; entry = parked_[entry].next) {
      CountStep();
      if (parked_[entry].local == local) return parked_[entry].value;
    }
    return NewValue(Kind::kReference, i, local);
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
  value.defies_temporary |= values_[merged].defies_temporary;
  if (value.home != values_[merged].home) value.home = kNoHome;
}

void OperandStack::AssignHomes() {
  for (uint32_t i = 0; i < at_.size(); ++i) {
    const Instruction& instruction = body_.code.instructions[i];
    const Effect& effect = body_.effects[i];
    const Value* result = &values_[Root(at_[i].result)];
    uint32_t depth = 0;
    for (uint32_t cell = at_[i].top; cell != 0; cell = cells_[cell].below, ++depth) {
      CountStep();
      Value& value = values_[Root(cells_[cell].value)];
      value.first = std::min(value.first, i);
      value.last = i;
      if (depth < effect.pops) continue;
      value.defies_temporary |= &value == result;
      value.outlasts_time |= effect.time != Time::kStill;
      if (IsStore(instruction.op) && value.home - instruction.operand < effect.pops) {
        value.home = kNoHome;
      }
    }
  }

  if (body_.has_shadows) return;
  std::vector<Value*> homeless;
  for (uint32_t i = 1; i < values_.size(); ++i) {
    Value& value = values_[i];
    if (value.parent != i || value.kind != Kind::kReference) continue;
    if (value.home != kNoHome || !value.outlasts_time) continue;
    homeless.push_back(&value);
    needs_shadows_ |= value.defies_temporary;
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

uint32_t OperandStack::RootAt(uint32_t instruction, uint32_t depth) const {
  return Root(cells_[Pop(at_[instruction].top, depth)].value);
}

const OperandStack::Value& OperandStack::ValueAt(uint32_t instruction, uint32_t depth) const {
  return values_[RootAt(instruction, depth)];
}

uint32_t OperandStack::Height(uint32_t instruction) const {
  uint32_t height = 0;
  for (uint32_t cell = at_[instruction].top; cell != 0; cell = cells_[cell].below) ++height;
  return height;
}

uint32_t OperandStack::HomeAt(uint32_t instruction, uint32_t depth) const {
  return ValueAt(instruction, depth).home;
}

bool OperandStack::IsPermanentAt(uint32_t instruction, uint32_t depth) const {
  return ValueAt(instruction, depth).kind != Kind::kReference;
}

bool OperandStack::IsPrimitiveAt(uint32_t instruction, uint32_t depth) const {
  return ValueAt(instruction, depth).kind == Kind::kPrimitive;
}

bool OperandStack::IsUnbornAt(uint32_t instruction, uint32_t depth) const {
  return ValueAt(instruction, depth).kind >= Kind::kUnborn;
}

bool OperandStack::CallsSuper(uint32_t i) const {
  return at_[i].receiver_unborn && body_.effects[i].action == Action::kConstruct &&
         ValueAt(i, body_.effects[i].pops - 1).kind == Kind::kUnbornReceiver;
}

bool OperandStack::IsEarlyStore(uint32_t i) const {
  return at_[i].receiver_unborn && body_.code.instructions[i].op == kPutfield &&
         IsUnbornAt(i, body_.effects[i].pops - 1);
}

LocalSet OperandStack::UnbornLocals(uint32_t instruction) const {
  LocalSet locals;
  for (uint32_t entry = at_[instruction].parked; entry != 0; entry = parked_[entry].next) {
    locals.Add(parked_[entry].local);
  }
  return locals;
}

LocalSet OperandStack::LocalsBornBy(uint32_t i) const {
  LocalSet locals;
  for (uint32_t entry = at_[i].parked; entry != 0; entry = parked_[entry].next) {
    if (Root(parked_[entry].value) == RootAt(i, body_.effects[i].pops - 1)) {
      locals.Add(parked_[entry].local);
    }
  }
  return locals;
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
