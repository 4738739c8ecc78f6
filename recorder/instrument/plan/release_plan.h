// Decides where a method logs the references that it lets go of.
//
// A reference is *clean* while time has not advanced since it was last known to be alive, which is
// how arguments, results and loaded values arrive. Dropping a clean reference needs no event. Once
// time advances under it, it is *owed* a release. That is logged as late as possible: before time
// next advances, before its local is overwritten, or as the frame ends.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "recorder/classfile/flow/liveness.h"
#include "recorder/classfile/local_set.h"
#include "recorder/instrument/plan/method_body.h"
#include "recorder/instrument/plan/operand_stack.h"

namespace qtrtrace::instrument {

class ReleasePlan {
 public:
  using LocalSet = classfile::LocalSet;

  struct Options {
    bool timed = false;           // The entry event makes time advance under the arguments.
    bool late_arguments = false;  // A class initializer may have run since they were passed.
    bool logs_releases = true;
  };

  struct Step {
    LocalSet tracked;  // Locals that probes may read on arrival here.
    LocalSet release;  // Logged before the instruction.
    LocalSet clear;    // Temporaries set to null before it, so that they keep nothing alive.
    LocalSet guard;    // Released if it throws, unless the handler still needs them.
    LocalSet owed_after;
    // Everything that the frame holds is owed a release, so code that runs here needs no care.
    bool is_settled = false;
  };

  ReleasePlan(const MethodBody& body, const OperandStack& stack, Options options);

  const Step& At(uint32_t instruction) const { return steps_[instruction]; }

  bool MayThrow(uint32_t i) const;

  LocalSet ReleasedOnEdge(uint32_t from, uint32_t to) const {
    return steps_[from].owed_after - steps_[to].tracked;
  }
  LocalSet ReleasedOnEntry() const { return entry_owed_ - steps_[0].tracked; }

 private:
  struct State {
    LocalSet tracked;
    LocalSet dirty;
    // Owed only because of the entry event. Guards ignore these, so that an exception gives the
    // same deaths at every level of detail.
    LocalSet ticked;

    LocalSet owed() const { return dirty | ticked; }
    void Keep(const LocalSet& locals);
    void Forget(uint32_t local);
    void Assign(uint32_t local, bool is_dirty, bool is_ticked);
    bool operator==(const State&) const = default;
  };

  State EntryState() const;
  void FindJoins();
  void Flow(uint32_t from, uint32_t to, const State& state);
  void Execute(uint32_t i, State& state);
  void Advance(uint32_t i, State& state);
  void Store(uint32_t i, State& state);
  void ChooseGuards();
  LocalSet Pinned(uint32_t i) const;
  LocalSet LiveAfter(uint32_t i) const;

  const MethodBody& body_;
  const OperandStack& stack_;
  const Options options_;
  const classfile::Liveness liveness_;
  LocalSet temporaries_;
  LocalSet entry_owed_;
  std::vector<Step> steps_;
  std::vector<LocalSet> may_guard_;
  struct Join {
    bool is_loop_head = false;
    std::optional<State> state;
  };
  std::vector<uint32_t> join_index_;  // 0 where the only way in is from the instruction before.
  std::vector<Join> joins_ = std::vector<Join>(1);
  bool unsettled_ = false;
};

}  // namespace qtrtrace::instrument
