#include "recorder/instrument/plan/release_plan.h"

#include <utility>

namespace qtrtrace::instrument {

using namespace classfile;  // NOLINT(google-build-using-namespace): opcodes.

void ReleasePlan::State::Keep(const LocalSet& locals) {
  tracked &= locals;
  dirty &= locals;
  ticked &= locals;
}

void ReleasePlan::State::Forget(uint32_t local) {
  tracked.Remove(local);
  dirty.Remove(local);
  ticked.Remove(local);
}

void ReleasePlan::State::Assign(uint32_t local, bool is_dirty, bool is_ticked) {
  tracked.Add(local);
  dirty.Set(local, is_dirty);
  ticked.Set(local, is_ticked);
}

ReleasePlan::ReleasePlan(const MethodBody& body, const OperandStack& stack, Options options)
    : body_(body),
      stack_(stack),
      options_(options),
      liveness_(body.code, body.coverage),
      steps_(body.size()),
      may_guard_(body.size()),
      join_index_(body.size() + 1) {
  if (!options.logs_releases) {
    for (uint32_t i = 0; i < body.size(); ++i) steps_[i].tracked = steps_[i].guard = Pinned(i);
    return;
  }
  for (uint32_t local = body.code.max_locals; local < stack.local_count(); ++local) {
    temporaries_.Add(local);
  }
  FindJoins();
  const State entry = EntryState();
  entry_owed_ = entry.owed();
  Flow(0, 0, entry);
  while (std::exchange(unsettled_, false)) {
    State state;
    bool reached = false;
    for (uint32_t i = 0; i < body.size(); ++i) {
      if (join_index_[i] != 0) {
        const std::optional<State>& joined = joins_[join_index_[i]].state;
        reached = joined.has_value();
        if (reached) state = *joined;
      }
      if (!reached) continue;
      Execute(i, state);
      const Instruction& instruction = body.code.instructions[i];
      body.code.ForEachTarget(instruction, [&](Label target) { Flow(i, target, state); });
      reached = FallsThrough(instruction.op);
      if (reached && join_index_[i + 1] != 0) Flow(i, i + 1, state);
    }
  }
  ChooseGuards();
}

ReleasePlan::State ReleasePlan::EntryState() const {
  State state;
  body_.ReferenceArguments().ForEach(
      [&](uint32_t local) { state.Assign(local, options_.late_arguments, options_.timed); });
  // The entry event itself mentions the receiver.
  if (body_.has_receiver() && !stack_.IsReceiverUnborn(0)) {
    for (const uint32_t local : {0U, body_.receiver_local}) state.Assign(local, false, false);
  }
  return state;
}

void ReleasePlan::FindJoins() {
  const auto join = [this](uint32_t i) -> Join& {
    if (join_index_[i] == 0) {
      join_index_[i] = joins_.size();
      joins_.emplace_back();
    }
    return joins_[join_index_[i]];
  };
  join(0);
  for (uint32_t i = 0; i < body_.size(); ++i) {
    if (!stack_.IsReachable(i)) continue;
    body_.code.ForEachTarget(body_.code.instructions[i],
                             [&](Label target) { join(target).is_loop_head |= target <= i; });
    for (const Handler& handler : body_.coverage.At(i)) {
      std::optional<State>& state = join(handler.target).state;
      if (state) continue;
      const LocalSet held =
          (liveness_.Before(handler.target) - stack_.UnbornLocals(handler.target)) |
          Pinned(handler.target);
      state = State{held, held};
    }
  }
}

// A reference that is dead on both sides of a join may stay owed beyond it, but not into a loop.
void ReleasePlan::Flow(uint32_t from, uint32_t to, const State& state) {
  Join& join = joins_[join_index_[to]];
  const LocalSet held = liveness_.Before(to) | stack_.Homes(to) | Pinned(to);
  State merged = state;
  if (join.is_loop_head) merged.Keep(held);
  if (join.state) {
    const LocalSet kept = held | (merged.tracked & join.state->tracked);
    merged.tracked |= join.state->tracked;
    merged.dirty |= join.state->dirty;
    merged.ticked |= join.state->ticked;
    merged.Keep(kept);
  }
  if (merged == join.state) return;
  join.state = std::move(merged);
  unsettled_ |= to <= from;
}

void ReleasePlan::Execute(uint32_t i, State& state) {
  const Opcode op = body_.code.instructions[i].op;
  const Effect& effect = body_.effects[i];
  Step& step = steps_[i];
  if (const uint32_t home = stack_.TemporaryForException(i); home != OperandStack::kNoHome) {
    state.Forget(home);
    step = {.tracked = state.tracked};
    state.Assign(home, false, false);
  } else {
    step = {.tracked = state.tracked};
  }

  if (IsReturn(op)) {
    step.release = state.owed();
    state = {};
  } else if (IsStore(op)) {
    Store(i, state);
  } else if (effect.time != Time::kStill && !stack_.IsEarlyStore(i)) {  // The birth logs those.
    Advance(i, state);
  } else {
    if (!temporaries_.empty() && effect.pops > 0 && op != kCheckcast && !IsShuffle(op)) {
      step.clear = (state.tracked & temporaries_) - stack_.Homes(i, effect.pops);
      step.release = step.clear & state.owed();
      state.Keep(state.tracked - step.clear);
    }
    if (MayThrow(i)) step.guard = state.dirty;
  }
  may_guard_[i] = step.tracked & state.tracked;
  if (IsStore(op)) may_guard_[i].Remove(body_.code.instructions[i].operand);

  if (const uint32_t home = stack_.TemporaryForResult(i); home != OperandStack::kNoHome) {
    state.Assign(home, false, false);
  }
  // A constructor hands its receiver back as if it were a result.
  if (effect.action == Action::kConstruct) {
    stack_.LocalsBornBy(i).ForEach([&](uint32_t local) {
      if (liveness_.Before(i + 1).Has(local) || Pinned(i + 1).Has(local))
        state.Assign(local, false, false);
    });
  }
  step.owed_after = state.owed();
}

void ReleasePlan::Advance(uint32_t i, State& state) {
  const Effect& effect = body_.effects[i];
  Step& step = steps_[i];
  LocalSet held = LiveAfter(i) | Pinned(i);
  if (body_.code.instructions[i].op != kAthrow) held |= stack_.Homes(i, effect.pops);
  // Nothing may be called before the unlock in a handler, so the dead are released after it.
  if (effect.action == Action::kMonitorExit) held |= state.tracked - temporaries_;

  LocalSet mentioned;
  if (effect.StoresOperands()) {
    for (uint32_t depth = 0; depth < effect.pops; ++depth) {
      const uint32_t home = stack_.HomeAt(i, depth);
      if (home != OperandStack::kNoHome) mentioned.Add(home);
    }
  }
  step.release = state.owed() - held - mentioned;
  step.clear = (state.tracked & temporaries_) - held;
  state.Keep(held);
  if (effect.time == Time::kRunsCode) {
    step.guard = state.tracked;
    step.is_settled = true;
    for (uint32_t depth = 0; depth < effect.pops; ++depth) {
      const uint32_t home = stack_.HomeAt(i, depth);
      step.is_settled &=
          stack_.IsPermanentAt(i, depth) || (home != OperandStack::kNoHome && held.Has(home));
    }
  } else if (MayThrow(i)) {
    step.guard = state.dirty - mentioned;
  }
  // No handler may cover the call of a superclass's constructor, so settle up before it.
  if (stack_.CallsSuper(i)) step.release |= state.dirty;
  state.dirty = state.tracked - mentioned;
  state.ticked = {};
}

void ReleasePlan::Store(uint32_t i, State& state) {
  const Instruction& instruction = body_.code.instructions[i];
  const auto local = static_cast<uint32_t>(instruction.operand);
  const bool is_tracked = IsAstore(instruction.op) && !stack_.IsPermanentAt(i, 0);
  const uint32_t source = IsAstore(instruction.op) ? stack_.HomeAt(i, 0) : OperandStack::kNoHome;
  if (source == local) return;

  Step& step = steps_[i];
  const auto drop = [&](uint32_t dropped) {
    if (state.owed().Has(dropped)) step.release.Add(dropped);
    state.Forget(dropped);
  };
  for (uint32_t word = 0; word < body_.effects[i].pops; ++word) drop(local + word);
  if (is_tracked) state.Assign(local, false, false);
  if (source == OperandStack::kNoHome || !state.tracked.Has(source) ||
      (LiveAfter(i) | stack_.Homes(i, 1) | Pinned(i)).Has(source)) {
    return;
  }
  // The value moves, and what it is owed with it.
  if (temporaries_.Has(source)) step.clear.Add(source);
  if (is_tracked) {
    state.Assign(local, state.dirty.Has(source), state.ticked.Has(source));
    state.Forget(source);
  } else {
    drop(source);
  }
}

// Neighbours share a guard where they can, which keeps handlers and their ranges few.
void ReleasePlan::ChooseGuards() {
  LocalSet current;
  for (uint32_t i = 0; i < body_.size(); ++i) {
    if (!stack_.IsReachable(i)) continue;
    LocalSet& guard = steps_[i].guard;
    if (body_.is_synchronized()) guard |= Pinned(i);
    if (!current.Includes(guard) || !may_guard_[i].Includes(current)) {
      current = MayThrow(i) && !guard.empty() ? may_guard_[i] | guard : guard;
    }
    guard = current;
  }
}

LocalSet ReleasePlan::Pinned(uint32_t i) const {
  const bool is_held = body_.holds_receiver() && !stack_.IsReceiverUnborn(i);
  return is_held ? LocalSet(body_.receiver_local) : LocalSet();
}

LocalSet ReleasePlan::LiveAfter(uint32_t i) const {
  const Instruction& instruction = body_.code.instructions[i];
  LocalSet live;
  if (FallsThrough(instruction.op)) live = liveness_.Before(i + 1);
  body_.code.ForEachTarget(instruction, [&](Label target) { live |= liveness_.Before(target); });
  for (const Handler& handler : body_.coverage.At(i)) live |= liveness_.Before(handler.target);
  return live;
}

bool ReleasePlan::MayThrow(uint32_t i) const {
  const Opcode op = body_.code.instructions[i].op;
  const Effect& effect = body_.effects[i];
  if (effect.time == Time::kRunsCode) return true;
  if (op == kGetstatic || op == kPutstatic || op == kNew || stack_.IsEarlyStore(i)) return false;
  if (op == kGetfield || op == kPutfield) {
    return !body_.keeps_receiver || stack_.HomeAt(i, effect.pops - 1) != 0;
  }
  return classfile::MayThrow(op);
}

}  // namespace qtrtrace::instrument
