#include "recorder/instrument/probe_emitter.h"

#include <algorithm>

#include "libtrace/support/java_names.h"
#include "recorder/classfile/descriptor.h"
#include "recorder/classfile/stack_map.h"
#include "recorder/instrument/effects/jdk_methods.h"

namespace qtrtrace::instrument {

using namespace classfile;  // NOLINT(google-build-using-namespace): opcodes.

namespace {

// What is lost at this fidelity, if anything.
const char* Loss(Fidelity fidelity, Detail detail) {
  if (fidelity == Fidelity::kNone) return "it is too long for any probes";
  if (fidelity == Fidelity::kStoresOnly) return "it is too long for more than its stores";
  if (fidelity == Fidelity::kWithoutUses && detail == Detail::kUses)
    return "it is too long for its uses";
  return nullptr;
}

Upcall WatchedUpcall(const MethodBody& body, const ClassContext& context, Fidelity fidelity) {
  const Upcall upcall = UpcallOf(body.file, body.member);
  const bool matters = upcall != Upcall::kExpected || context.has_stacks;
  return matters && FollowsFrames(fidelity) ? upcall : Upcall::kNone;
}

std::string FullName(const MethodBody& body) {
  return DottedClassName(body.file.name()) + "." + CleanUtf8(body.name);
}

// No handler sees a constructor fail in its superclass's, and a bridge only hands the call on.
bool IsChosen(MethodPatterns* patterns, const MethodBody& body) {
  return patterns != nullptr && !patterns->empty() && !body.is_constructor &&
         !body.member.Is(kAccBridge) && patterns->Match(FullName(body));
}

// Whether the method runs straight through without an event, so that one probe can log it all.
bool IsLeaf(const MethodBody& body) {
  const LocalSet arguments = body.ReferenceArguments();
  if (body.is_constructor || body.is_synchronized() || body.name == "<clinit>" ||
      !body.code.handlers.empty() || !body.code.frames.empty() || arguments.size() > 2 ||
      body.has_receiver() != body.keeps_receiver) {
    return false;
  }
  for (uint32_t i = 0; i < body.size(); ++i) {
    const classfile::Instruction& instruction = body.code.instructions[i];
    if (body.effects[i].time != Time::kStill || body.effects[i].action != Action::kNone ||
        IsBranch(instruction.op) || IsSwitch(instruction.op) || IsAstore(instruction.op) ||
        (IsStore(instruction.op) &&
         (arguments.Has(instruction.operand) || arguments.Has(instruction.operand + 1)))) {
      return false;
    }
  }
  return true;
}

}  // namespace

ProbeEmitter::ProbeEmitter(const MethodBody& body, const OperandStack& stack, ClassContext& context,
                           Fidelity fidelity, Assembler& out)
    : body_(body),
      stack_(stack),
      context_(context),
      fidelity_(fidelity),
      out_(out),
      timed_(context.detail != Detail::kLifetimes && FollowsFrames(fidelity) &&
             IsTimed(body.file, body.member)),
      locks_(body.is_synchronized() && fidelity != Fidelity::kNone),
      upcall_(WatchedUpcall(body, context, fidelity)),
      span_(FollowsFrames(fidelity) && IsChosen(context.spans, body)
                ? context.catalog.Add(qtrtrace::Label{FullName(body)})
                : kNoIndex),
      frame_(body, stack,
             {.is_listed = context.is_listed && FollowsFrames(fidelity),
              .notes_lines = fidelity < Fidelity::kTables,
              .is_unloadable = context.is_unloadable && FollowsFrames(fidelity)}),
      is_leaf_(timed_ && span_ == kNoIndex && upcall_ == Upcall::kNone &&
               context.detail == Detail::kCalls && IsLeaf(body)),
      depth_local_(stack.local_count()),
      class_local_(depth_local_ + (frame_.has_slot() ? 1 : 0)),
      first_scratch_local_(class_local_ + (frame_.holds_class() ? 1 : 0)),
      local_limit_(first_scratch_local_ > depth_local_ ? first_scratch_local_ : 0) {}

// Handlers that catch everything are left alone, as they unlock monitors and then throw again.
bool ProbeEmitter::Watches(const Handler& handler) const {
  return timed_ || frame_.has_slot() || (FollowsFrames(fidelity_) && handler.catch_type != 0);
}

void ProbeEmitter::DeclareOwnLocals(Frame& frame) const {
  if (frame_.has_slot()) DeclareLocals(frame, LocalSet(depth_local_), {VerificationType::kInteger});
  if (frame_.holds_class())
    DeclareLocals(frame, LocalSet(class_local_), context_.constants.ObjectType());
}

void ProbeEmitter::Entry() {
  if (body_.receiver_local != 0) {
    out_.Local(kAload, 0);
    out_.Local(kAstore, body_.receiver_local);
  }
  if (IsChosen(context_.starting_points, body_)) out_.Call(Probe::kStartingPoint);
  if (span_ != kNoIndex) out_.Call(Probe::kBeginSpan, span_);
  if (const char* loss = Loss(fidelity_, context_.detail)) {
    auto gap = std::make_unique<Gap>(MethodGap(body_.file, body_.member, loss));
    out_.Call(Probe::kIncomplete, context_.catalog.Add(Location{.gap = std::move(gap)}));
  }
  if (upcall_ != Upcall::kNone) out_.Call(Probe::kInterrupting, static_cast<uint32_t>(upcall_));
  if (upcall_ == Upcall::kLoading) {
    out_.Local(kAload, 0);
    out_.Call(Probe::kLoading);
  }
  if (ReceivesUncaught(body_.file, body_.member)) out_.Call(Probe::kRecover);
  if (frame_.holds_class()) {
    out_.PushConstant(body_.file.this_class);
    out_.Local(kAstore, class_local_);
  }
  if (frame_.has_slot()) {
    out_.Call(Probe::kTakeSlot, CallSiteOf(frame_.first_call()));
    out_.Local(kIstore, depth_local_);
  }
  // Announcing these now gives them the same birth at every level of detail.
  if (FollowsFrames(fidelity_) && ReceivesFromVm(body_.file, body_.member)) {
    out_.Release(body_.ReferenceArguments());
  }
  if (locks_) Monitor();
  if (body_.is_constructor && body_.file.super_class == 0) {
    out_.Local(kAload, 0);
    out_.Call(Probe::kBorn);
  }
  if (timed_ && !is_leaf_) Enter();
}

void ProbeEmitter::Enter() {
  const bool names_receiver = body_.has_receiver() && !body_.is_constructor;
  if (names_receiver) out_.Local(kAload, 0);
  out_.Call(names_receiver ? Probe::kEnter : Probe::kEnterStatic, MethodIndex());
}

void ProbeEmitter::Instruction(uint32_t i, const classfile::Instruction& instruction,
                               LocalSet released, const LocalSet& cleared) {
  if (IsReturn(instruction.op)) {
    Return(i, std::move(released));
    return out_.Emit(instruction);
  }
  if (fidelity_ == Fidelity::kNone) return out_.Emit(instruction);

  if (context_.detail == Detail::kUses && fidelity_ < Fidelity::kWithoutUses) Use(i);
  out_.Release(released);
  out_.Clear(cleared);
  if (instruction.op == kAthrow && timed_) {
    out_.Emit({kDup});
    out_.Call(Probe::kThrow, MethodIndex());
  }
  if (const auto call = frame_.CallToNote(i)) out_.Call(Probe::kCalling, CallSiteOf(*call));
  Act(i, instruction);
  if (body_.effects[i].result == Result::kResurrected) {
    out_.Emit({kDup});
    out_.Call(Probe::kRelease1);
  }
}

void ProbeEmitter::Return(uint32_t i, LocalSet released) {
  // What the caller receives is mentioned after the exit event, by the same probe.
  const bool returns_result = body_.code.instructions[i].op == kAreturn;
  const bool hands_on =
      timed_ && (returns_result ? !stack_.IsPermanentAt(i, 0) : body_.is_constructor);
  const uint32_t handed_on = returns_result ? stack_.HomeAt(i, 0) : body_.receiver_local;
  if (hands_on && handed_on != OperandStack::kNoHome) released.Remove(handed_on);
  if (is_leaf_) return Leaf(released, hands_on);
  if (frame_.holds_class()) released.Add(class_local_);
  if (returns_result && body_.file.name() == "java/lang/invoke/MethodHandleNatives") Linked();
  out_.Release(released);
  if (hands_on) returns_result ? out_.Emit({kDup}) : out_.Local(kAload, handed_on);
  if (timed_) out_.Call(hands_on ? Probe::kExitWith : Probe::kExit, MethodIndex());
  Leave(returns_result);
  if (body_.name == "<clinit>") Initialized();
}

// An odd argument asks for the statics to be read, as not all stores to them were recorded.
void ProbeEmitter::Initialized() {
  const uint32_t location = context_.catalog.Add(
      Location{.loader = context_.loader, .class_name = std::string(body_.file.name())});
  const bool reads_statics = fidelity_ == Fidelity::kNone || body_.defers_statics;
  PushClass(body_.file.this_class);
  out_.Call(Probe::kInitialized, 2 * location + (reads_statics ? 1 : 0));
}

void ProbeEmitter::Leaf(const LocalSet& released, bool hands_on) {
  const bool holds = hands_on || !released.empty();
  if (holds) out_.Emit({hands_on ? kDup : kAconstNull});
  body_.has_receiver() ? out_.Local(kAload, 0) : out_.Emit({kAconstNull});
  released.ForEach([this](uint32_t local) { out_.Local(kAload, local); });
  for (size_t count = released.size(); holds && count < 2; ++count) out_.Emit({kAconstNull});
  out_.Call(holds ? Probe::kLeafHolding : Probe::kLeaf, MethodIndex());
}

void ProbeEmitter::Catch() {
  if (frame_.has_slot()) {
    out_.Local(kIload, depth_local_);
    out_.Call(Probe::kRecoverSlot, CallSiteOf(frame_.first_call()));
  } else if (FollowsFrames(fidelity_)) {
    out_.Call(Probe::kRecover);
  }
  if (!timed_) return;
  out_.Emit({kDup});
  out_.Call(Probe::kCatch, MethodIndex());
}

void ProbeEmitter::Unwind() {
  if (is_leaf_) Enter();
  if (frame_.holds_class()) out_.Release(LocalSet(class_local_));
  if (timed_) {
    out_.Emit({kDup});
    out_.Call(Probe::kUnwind, MethodIndex());
  }
  Leave(/*has_outcome=*/true);
  if (body_.defers_statics) Initialized();
}

void ProbeEmitter::Leave(bool has_outcome) {
  if (locks_) Monitor();
  if (span_ != kNoIndex) {
    out_.Emit({has_outcome ? kDup : kAconstNull});
    out_.Call(Probe::kEndSpan, span_);
  }
  if (frame_.has_slot()) {
    out_.Local(kIload, depth_local_);
    out_.Call(Probe::kSetDepth);
  }
  if (upcall_ != Upcall::kNone) out_.Call(Probe::kResuming);
}

// For the report of an OutOfMemoryError, which can read a constant length from the code.
void ProbeEmitter::NoteArrayLength(uint32_t i) {
  const Opcode op = body_.code.instructions[i].op;
  if (op != kNewarray && op != kAnewarray) return;
  if (i > 0 && ImmediateInt(body_.code.instructions[i - 1])) {
    if (is_target_.empty()) is_target_ = FindTargets(body_.code);
    if (!is_target_[i]) return;
  }
  out_.Emit({kDup});
  out_.Call(Probe::kSizing);
}

void ProbeEmitter::AllocateMemory(const classfile::Instruction& instruction) {
  const std::optional<uint32_t> owner = OwnerOfNativeMemory(body_.file, body_.member);
  if (!owner) return out_.Emit(instruction);
  out_.Emit({instruction.op == kInvokestatic ? kDup2 : kDup2X1});
  out_.Emit(instruction);
  out_.Local(kAload, *owner);
  out_.Call(Probe::kAllocatedMemory);
}

void ProbeEmitter::Monitor() {
  if (body_.has_receiver()) {
    out_.Local(kAload, body_.receiver_local);
  } else if (body_.file.major_version >= kFirstVersionWithClassConstants) {
    out_.PushConstant(body_.file.this_class);
  } else {
    return out_.Call(Probe::kBarrier);
  }
  out_.Call(Probe::kMonitor);
}

// An unborn object may be locked, but no other thread can have seen it.
void ProbeEmitter::CopyLock(uint32_t i) {
  if (!stack_.IsUnbornAt(i, 0)) return out_.Emit({kDup});
  out_.Emit({kAconstNull});
  if (body_.effects[i].action == Action::kMonitorEnter) out_.Emit({kSwap});
}

// The VM keeps what these upcalls return, on behalf of the class that is their first argument.
void ProbeEmitter::Linked() {
  const bool has_appendix = body_.name == "linkCallSite" || body_.name == "linkMethod";
  if (!has_appendix && body_.name != "linkMethodHandleConstant") return;
  out_.Emit({kDup});
  out_.Local(kAload, 0);
  has_appendix ? out_.Local(kAload, body_.code.entry_frame.locals.size() - 1)
               : out_.Emit({kAconstNull});
  out_.Call(Probe::kLinked);
}

void ProbeEmitter::Use(uint32_t i) {
  const Opcode op = body_.code.instructions[i].op;
  if (op != kGetfield && op != kPutfield && op != kArraylength && !IsArrayLoad(op) &&
      !IsArrayStore(op)) {
    return;
  }
  // A table counts as last used when it is born.
  const Action action = body_.effects[i].action;
  if (stack_.IsEarlyStore(i) || action == Action::kDeferred || action == Action::kCompleteTable)
    return;
  const uint32_t depth = body_.effects[i].pops - 1;
  if (depth == 0) out_.Emit({kDup});
  if (depth == 1) out_.Emit({kDup2, kPop});
  if (depth == 2) out_.Emit({kDup2X1, kPop2, kDupX2});
  if (depth == 3) out_.Emit({kDup2X2, kPop2, kDup2X2, kPop});
  out_.Call(Probe::kUse);
}

void ProbeEmitter::Act(uint32_t i, const classfile::Instruction& instruction) {
  const Effect& effect = body_.effects[i];
  const bool names_sites = fidelity_ < Fidelity::kTables;
  switch (effect.action) {
    case Action::kConstruct:
      if (stack_.CallsSuper(i)) {
        AnnounceEarlyStores();
      } else if (names_sites) {
        // Deserialization pairs `new` with the constructor of a superclass.
        const uint32_t at = stack_.AllocationAt(i, effect.pops - 1);
        const ConstantPool& pool = body_.file.pool;
        out_.Call(body_.name == "get$Lambda" ? Probe::kConstructingLambda : Probe::kConstructing,
                  LocationAt(at, at == i ? pool.Member(instruction.operand).owner
                                         : pool.ClassName(body_.code.instructions[at].operand)));
      }
      break;
    case Action::kConstructAny:
      out_.Call(Probe::kConstructing, LocationAt(i));
      break;
    case Action::kCapture:
      if (names_sites) out_.Call(Probe::kCapturing, LocationAt(i));
      break;
    case Action::kAllocate:
      NoteArrayLength(i);
      out_.Emit(instruction);
      if (!FollowsFrames(fidelity_)) return;
      out_.Emit({kDup});
      return out_.Call(effect.probe, LocationAt(i));
    case Action::kConstant:
      out_.Emit(instruction);
      if (fidelity_ != Fidelity::kFull) return;
      out_.Emit({kDup});
      PushClass(body_.file.this_class);
      return out_.Call(Probe::kConstant, LocationAt(i, body_.file.name()));
    case Action::kClone:
      out_.Emit({kDup});
      out_.Emit(instruction);
      out_.Emit({kDupX1});
      return out_.Call(Probe::kCloned, LocationAt(i));
    case Action::kPutField:
    case Action::kPutStatic:
      return Store(i, instruction);
    case Action::kPutElement:
      if (fidelity_ != Fidelity::kFull) return out_.Call(Probe::kSetElement);
      out_.Emit({kDupX2, kPop, kDup2X1});
      out_.Call(Probe::kPutElement);
      out_.Emit(instruction);
      return out_.Call(Probe::kStored);
    case Action::kPutPrimitive:
      out_.Call(Probe::kPutPrimitive, FieldLocation(instruction.operand));
      break;
    case Action::kClearReferent:
      out_.Emit({kDup, kAconstNull});
      out_.Call(Probe::kPutField,
                AddFieldLocation({"java/lang/ref/Reference", "referent", "Ljava/lang/Object;"}));
      out_.Emit(instruction);
      return out_.Call(Probe::kStored);
    case Action::kReplace:
      return out_.Call(effect.probe);
    case Action::kProbeBefore:
      out_.Call(effect.probe);
      break;
    case Action::kProbeAfter:
      out_.Emit(instruction);
      return out_.Call(effect.probe);
    case Action::kWait:
      out_.Call(Probe::kPublish);
      out_.Emit(instruction);
      return out_.Call(Probe::kBarrier);
    case Action::kMonitorEnter:
      CopyLock(i);
      break;
    case Action::kMonitorExit:
      if (!body_.IsInOwnHandler(i)) {
        CopyLock(i);
        out_.Call(Probe::kMonitor);
      }
      break;
    case Action::kMaybeArraycopy:
      return CallThroughHandle(instruction);
    case Action::kMaybeInvokeArraycopy:
      out_.Emit({kDupX2});
      out_.Emit(instruction);
      out_.Emit({kSwap});
      return out_.Call(Probe::kMaybeInvokedCopy);
    case Action::kAllocateMemory:
      return AllocateMemory(instruction);
    case Action::kFreeMemory:
      out_.Emit({kDup2});
      out_.Call(Probe::kFreeingMemory);
      break;
    case Action::kDrop:
      for (int word = 0; word < effect.pops; ++word) out_.Emit({kPop});
      return;
    case Action::kCompleteTable:
      out_.Emit(instruction);
      out_.Emit({kDup});
      out_.PushInt(body_.tables.at(i).nesting);
      return out_.Call(Probe::kNewTable, LocationAt(body_.tables.at(i).allocation));
    case Action::kDeferred:
    case Action::kNone:
      break;
  }
  out_.Emit(instruction);
}

void ProbeEmitter::AfterMonitor(uint32_t i) {
  if (fidelity_ == Fidelity::kNone) return;
  if (body_.effects[i].action == Action::kMonitorEnter) {
    // A virtual thread that waits for the lock stands at the next instruction. Were that a call,
    // the collector would take the lock's copy for an argument, and leave it behind.
    out_.Emit({kNop});
    out_.Call(Probe::kMonitor);
  } else if (body_.IsInOwnHandler(i) && !body_.IsInOwnHandler(i + 1)) {
    out_.Call(Probe::kPublish);
  }
}

// The birth logs these fields. Naming them only now keeps them clear of whatever the constructor
// has constructed, or failed to, since it stored to them.
void ProbeEmitter::AnnounceEarlyStores() {
  absl::InlinedVector<int32_t, 8> announced;
  for (uint32_t i = 0; i < body_.size(); ++i) {
    if (body_.effects[i].action != Action::kPutField || !stack_.IsEarlyStore(i)) continue;
    const int32_t field = body_.code.instructions[i].operand;
    if (std::ranges::count(announced, field) > 0) continue;
    out_.Call(Probe::kEarlyStore, FieldLocation(announced.emplace_back(field)));
  }
}

void ProbeEmitter::Store(uint32_t i, const classfile::Instruction& instruction) {
  if (stack_.IsEarlyStore(i)) return out_.Emit(instruction);
  const uint32_t location = FieldLocation(instruction.operand);
  if (instruction.op == kPutstatic) {
    // The field's class must be initialised first, as its initializer may store there too.
    if (body_.file.pool.OwnerOf(instruction.operand) != body_.file.this_class) {
      out_.Emit({.op = kGetstatic, .operand = instruction.operand});
      out_.Emit({kPop});
    }
    out_.Emit({kDup});
    PushClass(body_.file.pool.OwnerOf(instruction.operand));
    out_.Call(Probe::kPutStatic, location);
  } else {
    out_.Emit({kDup2});
    out_.Call(Probe::kPutField, location);
  }
  out_.Emit(instruction);
  out_.Call(Probe::kStored);
}

// The stack holds a source, its position, a target, its position, a count and the callee.
void ProbeEmitter::CallThroughHandle(const classfile::Instruction& instruction) {
  const uint32_t target = first_scratch_local_;
  local_limit_ = target + 4;
  const auto load_target_range = [&] {
    out_.Local(kAload, target);
    out_.Local(kIload, target + 1);
    out_.Local(kIload, target + 2);
  };
  out_.Local(kAstore, target + 3);
  out_.Local(kIstore, target + 2);
  out_.Local(kIstore, target + 1);
  out_.Local(kAstore, target);
  load_target_range();
  out_.Local(kAload, target + 3);
  out_.Emit(instruction);
  load_target_range();
  out_.Call(Probe::kMaybeCopied);
}

// Old class files cannot load a class constant. The agent then looks up the location's class name.
void ProbeEmitter::PushClass(uint16_t constant) {
  body_.file.major_version >= kFirstVersionWithClassConstants ? out_.PushConstant(constant)
                                                              : out_.Emit({kAconstNull});
}

uint32_t ProbeEmitter::MethodIndex() {
  if (method_index_ == kNoIndex) {
    method_index_ = context_.catalog.Add(
        Method{.class_name = DottedClassName(body_.file.name()),
               .name = CleanUtf8(body_.name),
               .descriptor = CleanUtf8(body_.file.pool.Utf8(body_.member.descriptor)),
               .source_file = CleanUtf8(context_.source_file)});
  }
  return method_index_;
}

uint32_t ProbeEmitter::CallSiteOf(FramePlan::Call call) {
  const auto [found, is_new] = call_sites_.try_emplace({call.line, call.is_super});
  if (is_new)
    found->second = context_.catalog.Add(CallSite{MethodIndex(), call.line}, call.is_super);
  return found->second;
}

uint32_t ProbeEmitter::LocationAt(uint32_t i, std::string_view class_name) {
  return context_.catalog.Add(Location{.method = MethodIndex(),
                                       .line = LineAt(i),
                                       .bytecode_index = body_.code.instructions[i].offset,
                                       .loader = context_.loader,
                                       .has_stack_slot = frame_.has_slot(),
                                       .class_name = std::string(class_name)});
}

uint32_t ProbeEmitter::FieldLocation(uint32_t constant) {
  uint32_t& location = context_.field_locations[constant];
  if (location == 0) location = AddFieldLocation(body_.file.pool.Member(constant));
  return location;
}

uint32_t ProbeEmitter::AddFieldLocation(const MemberRef& field) {
  return context_.catalog.Add(Location{.loader = context_.loader,
                                       .class_name = std::string(field.owner),
                                       .field_name = std::string(field.name),
                                       .field_descriptor = std::string(field.descriptor)});
}

uint16_t ProbeEmitter::LineAt(uint32_t i) {
  if (lines_.empty()) lines_ = LinesByInstruction(body_.code);
  return lines_[i];
}

}  // namespace qtrtrace::instrument
