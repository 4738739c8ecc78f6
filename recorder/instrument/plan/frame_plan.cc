#include "recorder/instrument/plan/frame_plan.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "recorder/instrument/effects/jdk_methods.h"

namespace qtrtrace::instrument {
namespace {

using namespace classfile;  // NOLINT(google-build-using-namespace): opcodes.

bool MayRunCode(const Effect& effect) {
  // That one throws from a native frame.
  return effect.time == Time::kRunsCode ||
         (effect.action == Action::kReplace && effect.probe == Probe::kArraycopy);
}

// Whether the frame needs a slot for such an instruction, or the agent can add one if need be.
bool NeedsSlot(const ConstantPool& pool, const Instruction& instruction) {
  // It cannot ask a virtual thread which frame a JDK class's initializer has interrupted.
  if (instruction.op == kNew) return IsJdkClass(pool.ClassName(instruction.operand));
  const MemberRef member = pool.Member(instruction.operand);
  if (!IsInvoke(instruction.op)) return IsJdkClass(member.owner);
  return !(member.owner == "java/lang/Object" && member.name == "<init>") &&
         !member.owner.starts_with('[');
}

// Others hold the class through their receiver or their lock, or are called only from within it.
bool MustHoldClass(const MethodBody& body) {
  const bool is_inner =
      body.member.Is(kAccPrivate) && (body.has_receiver() || body.member.Is(kAccSynthetic));
  if (is_inner || body.is_constructor || body.is_synchronized() ||
      body.file.major_version < kFirstVersionWithClassConstants) {
    return false;
  }
  return std::ranges::any_of(body.effects, [](const Effect& effect) {
    return effect.time != Time::kStill && effect.action != Action::kPutField;
  });
}

}  // namespace

FramePlan::FramePlan(const MethodBody& body, const OperandStack& stack, Options options)
    : holds_class_(options.is_unloadable && MustHoldClass(body)) {
  if (options.is_listed) PlanNotes(body, stack, options.notes_lines);
}

void FramePlan::PlanNotes(const MethodBody& body, const OperandStack& stack, bool notes_lines) {
  const auto runs_code = [&](uint32_t i) {
    return stack.IsReachable(i) && MayRunCode(body.effects[i]);
  };
  const auto needs_slot = [&](uint32_t i) {
    return runs_code(i) && NeedsSlot(body.file.pool, body.code.instructions[i]);
  };
  if (std::ranges::none_of(std::views::iota(0U, body.size()), needs_slot)) return;

  const std::vector<uint16_t> lines =
      notes_lines ? LinesByInstruction(body.code) : std::vector<uint16_t>(body.size());
  std::vector<std::optional<Call>> calls(body.size());
  bool are_alike = true;
  for (uint32_t i = 0; i < body.size(); ++i) {
    if (!runs_code(i) || (IsInvoke(body.code.instructions[i].op) && !needs_slot(i))) continue;
    calls[i] = {lines[i], body.effects[i].action == Action::kConstruct && stack.CallsSuper(i)};
    if (!first_call_) first_call_ = calls[i];
    are_alike &= calls[i] == first_call_;
  }
  if (are_alike) return;

  // Up to the first call, only a jump from further on can find another line in the slot.
  std::vector<bool> is_reentered(body.size());
  const auto first = static_cast<uint32_t>(std::ranges::find(calls, first_call_) - calls.begin());
  for (uint32_t i = first; i < body.size(); ++i) {
    body.code.ForEachTarget(body.code.instructions[i], [&](Label to) { is_reentered[to] = true; });
  }
  for (const Handler& handler : body.code.handlers) is_reentered[handler.target] = true;
  const std::vector<bool> is_target = FindTargets(body.code);
  std::optional<Call> in_slot = first_call_;
  for (uint32_t i = 0; i < body.size(); ++i) {
    if (i <= first ? is_reentered[i] : is_target[i]) in_slot.reset();
    if (calls[i] && std::exchange(in_slot, calls[i]) == calls[i]) calls[i].reset();
  }
  notes_ = std::move(calls);
}

}  // namespace qtrtrace::instrument
