#include "recorder/instrument/effects/effects.h"

#include "recorder/classfile/descriptor.h"
#include "recorder/instrument/effects/jdk_methods.h"

namespace qtrtrace::instrument {

using namespace classfile;  // NOLINT(google-build-using-namespace): opcodes.

namespace {

// Whether the reference that instruction `i` pushes is at once compared, and so goes no further.
bool IsCompared(const Code& code, size_t i) {
  const auto op_at = [&](size_t at) {
    return at < code.instructions.size() ? code.instructions[at].op : kNop;
  };
  const auto compares_two = [](Opcode op) { return op == kIfAcmpeq || op == kIfAcmpne; };
  const Opcode next = op_at(i + 1);
  return next == kIfnull || next == kIfnonnull || compares_two(next) ||
         (IsAload(next) && compares_two(op_at(i + 2)));
}

// The same, or it goes into a local that is only ever compared.
bool IsOnlyCompared(const Code& code, size_t i) {
  const std::vector<Instruction>& all = code.instructions;
  if (i + 1 < all.size() && all[i + 1].op == kCheckcast) ++i;
  if (i + 1 == all.size() || !IsAstore(all[i + 1].op)) return IsCompared(code, i);
  for (size_t at = 0; at < all.size(); ++at) {
    if (IsAload(all[at].op) && all[at].operand == all[i + 1].operand && !IsCompared(code, at))
      return false;
  }
  return true;
}

}  // namespace

EffectTable::EffectTable(const ClassFile& file, const ClassFacts& facts, const ClassIndex& index,
                         std::string_view unsafe_class)
    : file_(file),
      facts_(facts),
      index_(index),
      unsafe_class_(unsafe_class),
      bootstrap_owners_(file.BootstrapOwners()),
      by_constant_(2 * file.pool.size()) {}

std::vector<Effect> EffectTable::Of(const Code& code) {
  std::vector<Effect> effects;
  effects.reserve(code.instructions.size());
  int64_t last_uncertain_read = -1;
  for (const Instruction& instruction : code.instructions) {
    const auto here = static_cast<int64_t>(effects.size());
    Effect& effect = effects.emplace_back(Classify(instruction));
    // Asking whether a weak referent is still there does not need it to be, as `refersTo` shows.
    if (effect.result == Result::kResurrected && IsOnlyCompared(code, here))
      effect.result = Result::kReference;
    if (effect.maybe_volatile && effect.pushes > 0) last_uncertain_read = here;
    // A loop that reads a volatile field can wait for another thread.
    code.ForEachTarget(instruction, [&](Label target) {
      if (target <= last_uncertain_read) effect.time = Time::kAdvances;
    });
  }
  return effects;
}

Effect EffectTable::Classify(const Instruction& instruction) {
  const Opcode op = instruction.op;
  const auto index = static_cast<uint32_t>(instruction.operand);
  if (op >= kGetstatic && op <= kInvokedynamic) {
    if (2 * size_t{index} >= by_constant_.size()) throw FormatError("a constant is missing");
    Cached& cached = by_constant_[2 * index + op % 2];
    if (cached.op != op) {
      const MemberRef member = file_.pool.Member(index);
      cached = {op, IsInvoke(op) ? OfCall(op, member) : OfField(op, member)};
      if (op == kInvokedynamic && cached.effect.pops > 0 && IsLambda(index))
        cached.effect.action = Action::kCapture;
    }
    return cached.effect;
  }

  Effect effect = {.pops = static_cast<uint16_t>(FixedPops(op)),
                   .pushes = static_cast<uint8_t>(FixedPushes(op))};
  const auto advance = [&](Action action) {
    effect.time = Time::kAdvances;
    effect.action = action;
  };
  switch (op) {
    case kLdc:
    case kLdcW:
      return OfConstant(index);
    case kAconstNull:
      effect.result = Result::kPermanent;
      break;
    case kAaload:
      effect.result = Result::kReference;
      break;
    case kAastore:
      advance(Action::kPutElement);
      break;
    case kNew:
      if (MayInitialize(file_.pool.ClassName(index))) effect.time = Time::kRunsCode;
      break;
    case kMultianewarray:
      effect.pops = instruction.extra;
      [[fallthrough]];
    case kNewarray:
    case kAnewarray:
      advance(Action::kAllocate);
      effect.probe = op == kMultianewarray ? Probe::kNewArrays : Probe::kNewArray;
      effect.result = Result::kReference;
      break;
    case kMonitorenter:
      advance(Action::kMonitorEnter);
      break;
    case kMonitorexit:
      advance(Action::kMonitorExit);
      break;
    case kAthrow:
      advance(Action::kNone);
      break;
    default:
      break;
  }
  return effect;
}

Effect EffectTable::OfField(Opcode op, const MemberRef& field) const {
  const bool is_static = op == kGetstatic || op == kPutstatic;
  const bool is_reference = IsReference(field.descriptor);
  const int words = WordCount(field.descriptor);
  const std::optional<uint16_t> access = index_.FieldAccess(facts_, file_.name(), field);
  const bool is_volatile = access && (*access & kAccVolatile) != 0;

  Effect effect = {.pops = is_static ? uint16_t{0} : uint16_t{1}};
  effect.maybe_volatile = is_volatile || !access;
  const bool is_final = access && (*access & kAccFinal) != 0;
  effect.is_own_final = is_final && field.owner == file_.name();
  if (op == kGetstatic || op == kGetfield) {
    effect.pushes = words;
    // System.in, out and err are final in name only.
    const bool is_constant = is_static && is_final && field.owner != "java/lang/System";
    if (is_reference) effect.result = is_constant ? Result::kPermanent : Result::kReference;
  } else {
    effect.pops += words;
    if (is_reference) {
      effect.action = is_static ? Action::kPutStatic : Action::kPutField;
      effect.time = Time::kAdvances;
    } else if (effect.maybe_volatile) {
      effect.action = is_volatile ? Action::kProbeBefore : Action::kPutPrimitive;
    }
  }
  if (is_volatile) effect.time = Time::kAdvances;
  // A name qualified by this class may still be that of an interface's field.
  if (is_static && (!access || MayInitialize(field.owner))) effect.time = Time::kRunsCode;
  return effect;
}

Effect EffectTable::OfCall(Opcode op, const MemberRef& method) const {
  const MethodDescriptor descriptor = MethodDescriptor::Parse(method.descriptor);
  const bool has_receiver = op != kInvokestatic && op != kInvokedynamic;
  Effect effect = {
      .pops = static_cast<uint16_t>(descriptor.parameter_words + (has_receiver ? 1 : 0)),
      .pushes = static_cast<uint8_t>(WordCount(descriptor.result)),
      .time = Time::kRunsCode,
      .result = IsReference(descriptor.result) ? Result::kReference : Result::kPrimitive};
  if (op == kInvokespecial && method.name == "<init>") {
    effect.action = Action::kConstruct;
  } else if (op != kInvokedynamic) {
    ApplyJdkCallRules(method, unsafe_class_, effect);
  }
  if (ManagesNativeMemory(file_.name())) {
    if (method.name.starts_with("allocateMemory") && method.descriptor == "(J)J")
      effect.action = Action::kAllocateMemory;
    if (method.name == "freeMemory" && method.descriptor == "(J)V")
      effect.action = Action::kFreeMemory;
  }
  return effect;
}

Effect EffectTable::OfConstant(uint32_t index) const {
  const Tag tag = file_.pool.TagAt(index);
  Effect effect = {.pushes = 1};
  if (tag == Tag::kInteger || tag == Tag::kFloat ||
      (tag == Tag::kDynamic && !IsReference(file_.pool.Member(index).descriptor))) {
    return effect;
  }
  effect.result = Result::kPermanent;
  // The agent is told when a class is loaded, but not when an array class is made.
  if (tag != Tag::kClass || file_.pool.ClassName(index).starts_with('['))
    effect.action = Action::kConstant;
  return effect;
}

bool EffectTable::IsLambda(uint32_t call_site) const {
  const uint16_t bootstrap = file_.pool.BootstrapOf(call_site);
  return bootstrap < bootstrap_owners_.size() &&
         bootstrap_owners_[bootstrap] == "java/lang/invoke/LambdaMetafactory";
}

bool EffectTable::MayInitialize(std::string_view class_name) const {
  return class_name != file_.name() && class_name != file_.super_name() &&
         !index_.IsInitialized(facts_.loader, class_name);
}

}  // namespace qtrtrace::instrument
