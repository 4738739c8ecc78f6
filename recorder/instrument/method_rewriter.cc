#include "recorder/instrument/method_rewriter.h"

#include <algorithm>
#include <map>
#include <optional>

#include "absl/container/flat_hash_map.h"
#include "recorder/classfile/stack_map.h"
#include "recorder/instrument/effects/jdk_methods.h"
#include "recorder/instrument/plan/operand_stack.h"
#include "recorder/instrument/plan/release_plan.h"
#include "recorder/instrument/plan/tables.h"
#include "recorder/instrument/probe_emitter.h"
#include "recorder/instrument/stack_shadows.h"
#include "recorder/instrument/stretches.h"

namespace qtrtrace::instrument {
namespace {

using namespace classfile;  // NOLINT(google-build-using-namespace): opcodes.

// Code that releases references on the way into an instruction, or out of the method. It stands
// just before its target, so that a forward branch stays one.
struct Pad {
  enum Kind : uint8_t {
    kBranch,
    kCatch,
    kBareCatch,  // Calls nothing, so it cannot overflow the stack.
    kRethrow,
    kRethrowUnborn,  // In a constructor whose superclass's has not run.
  };
  Kind kind = kBranch;
  LocalSet released;
  Label label = 0;
  uint16_t catch_type = 0;
  uint32_t stretch = 0;  // See stretches.h.
};

// What happens to an exception in a stretch of the new code.
struct Cover {
  uint32_t region = 0;
  LocalSet guard;
  bool is_bare = true;  // Only the original handlers apply, with no probes on the way.
  bool receiver_unborn = false;
  uint32_t stretch = 0;

  bool operator==(const Cover&) const = default;
};

class MethodRewriter {
 public:
  MethodRewriter(const MethodBody& body, const OperandStack& stack, ClassContext& context,
                 Fidelity fidelity)
      : body_(body),
        context_(context),
        stack_(stack),
        out_(code_, context.constants),
        probes_(body, stack_, context, fidelity, out_),
        logs_releases_(FollowsFrames(fidelity)),
        marks_settled_(fidelity < Fidelity::kTables),
        plan_(body, stack_,
              {.timed = probes_.timed(),
               .late_arguments =
                   context.initializes_late && !body.has_receiver() && !body.member.Is(kAccPrivate),
               .logs_releases = logs_releases_}),
        frame_at_(body.size()) {
    for (const Frame& frame : body.code.frames) frame_at_[frame.label] = &frame;
    has_frames_ = body.file.major_version >= kFirstVersionWithFrames && HasAllFrames();
    if (!has_frames_) stretches_ = FindStretches(body);
  }

  RewrittenCode Rewrite() {
    const Code& old = body_.code;
    code_.labels = old.labels;
    code_.switches = old.switches;
    code_.entry_frame = old.entry_frame;
    code_.instructions.reserve(old.instructions.size() * 2 + 8);

    // Pads must be known before their targets are reached.
    std::vector<Instruction> instructions = old.instructions;
    for (uint32_t i = 0; i < body_.size(); ++i) {
      if (stack_.IsReachable(i)) PlanPads(i, instructions[i]);
    }

    HideProbeClassFromLoader();
    probes_.Entry();
    out_.Release(plan_.ReleasedOnEntry());
    for (uint32_t i = 0; i < body_.size(); ++i) {
      stack_.IsReachable(i) ? EmitInstruction(i, instructions[i]) : out_.Bind(i);
    }
    SetCover({});
    out_.Bind(body_.size());
    EmitRethrows(pads_[body_.size()]);

    code_.max_stack = old.max_stack + ProbeEmitter::kExtraStack;
    code_.max_locals =
        std::max(logs_releases_ ? stack_.local_count() : old.max_locals, probes_.local_limit());
    FinishFrames();
    CopyTables();
    return {std::move(code_), probes_.has_slot()};
  }

 private:
  // Classes that the JVM does not verify may come without frames.
  bool HasAllFrames() const {
    return !body_.code.frames.empty() ||
           (body_.code.handlers.empty() &&
            std::ranges::none_of(body_.code.instructions, [](const Instruction& each) {
              return IsBranch(each.op) || IsSwitch(each.op);
            }));
  }

  uint32_t StretchAt(uint32_t i) const { return stretches_.empty() ? 0 : stretches_[i]; }

  void PlanPads(uint32_t i, Instruction& instruction) {
    const auto route = [&](auto& target) {
      const LocalSet released = plan_.ReleasedOnEdge(i, target);
      if (released.empty()) return;
      target = has_frames_ ? PadFor(target, {Pad::kBranch, released}) : DetourFor(i, target);
    };
    if (IsBranch(instruction.op) && !IsGoto(instruction.op)) route(instruction.operand);
    if (IsSwitch(instruction.op))
      std::ranges::for_each(code_.switches[instruction.operand].targets, route);
    if (!body_.code.handlers.empty()) {
      for (const Cover& cover : {CoverAt(i), BareCoverAt(i)}) {
        for (const Handler& handler : body_.coverage.InRegion(cover.region))
          CatchPad(cover, handler);
      }
    }
  }

  Label PadFor(uint32_t target, Pad wanted) {
    std::vector<Pad>& pads = pads_[target];
    for (const Pad& pad : pads) {
      if (pad.kind == wanted.kind && pad.stretch == wanted.stretch &&
          pad.released == wanted.released) {
        return pad.label;
      }
    }
    wanted.label = code_.AddLabel(0);
    return pads.emplace_back(std::move(wanted)).label;
  }

  // Without frames, a branch's pad follows the branch itself. See stretches.h.
  Label DetourFor(uint32_t branch, uint32_t target) {
    const auto [detour, is_new] = detours_[branch].try_emplace(target);
    if (is_new) detour->second = code_.AddLabel(0);
    return detour->second;
  }

  void EmitDetours(uint32_t i, const std::map<uint32_t, Label>& detours) {
    const Label next = code_.AddLabel(0);
    if (falls_through_) out_.Jump(kGoto, next);
    SetCover(BareCoverAt(i));
    for (const auto& [target, label] : detours) {
      out_.Bind(label);
      ReleaseAndClear(plan_.ReleasedOnEdge(i, target));
      out_.Jump(kGoto, target);
    }
    out_.Bind(next);
  }

  void ReleaseAndClear(const LocalSet& locals) {
    out_.Release(locals);
    out_.Clear(Temporaries(locals));
  }

  Label CatchPad(const Cover& cover, const Handler& handler) {
    const LocalSet released = cover.guard - plan_.At(handler.target).tracked;
    const bool is_bare = cover.is_bare || (released.empty() && !probes_.Watches(handler));
    return PadFor(handler.target, {.kind = is_bare ? Pad::kBareCatch : Pad::kCatch,
                                   .released = released,
                                   .catch_type = handler.catch_type,
                                   .stretch = cover.stretch});
  }

  Cover BareCoverAt(uint32_t i) const {
    return {.region = body_.coverage.RegionOf(i), .stretch = StretchAt(i)};
  }

  Cover CoverAt(uint32_t i) const {
    // The verifier accepts no handler for the call that initialises the receiver.
    if (stack_.CallsSuper(i) || body_.IsInOwnHandler(i) ||
        IsReturn(body_.code.instructions[i].op) || (probes_.is_leaf() && !plan_.MayThrow(i))) {
      return BareCoverAt(i);
    }
    return {body_.coverage.RegionOf(i), plan_.At(i).guard, false, stack_.IsReceiverUnborn(i),
            StretchAt(i)};
  }

  void SetCover(const Cover& next) {
    if (next == cover_) return;
    if (out_.position() > cover_start_) AddHandlers(code_.AddLabel(cover_start_), out_.Here());
    cover_ = next;
    cover_start_ = out_.position();
  }

  void AddHandlers(Label start, Label end) {
    for (const Handler& handler : body_.coverage.InRegion(cover_.region)) {
      code_.handlers.push_back({start, end, CatchPad(cover_, handler), handler.catch_type});
      if (handler.catch_type == 0) return;
    }
    if (cover_.is_bare || (cover_.guard.empty() && !probes_.watches_unwinding())) return;
    const Pad::Kind kind = cover_.receiver_unborn ? Pad::kRethrowUnborn : Pad::kRethrow;
    const Pad rethrow = {.kind = kind, .released = cover_.guard, .stretch = cover_.stretch};
    code_.handlers.push_back({start, end, PadFor(body_.size(), rethrow), 0});
  }

  void EmitInstruction(uint32_t i, const Instruction& instruction) {
    if (const auto pads = pads_.find(i); pads != pads_.end())
      EmitPads(i, std::vector(pads->second));  // It may add more.
    out_.Bind(i);
    AddFrame(i, i, {});
    if (const uint32_t home = stack_.TemporaryForException(i); home != OperandStack::kNoHome) {
      SetCover(BareCoverAt(i));
      Spill(home);
    }
    SetCover(CoverAt(i));

    const ReleasePlan::Step& step = plan_.At(i);
    LocalSet released = step.release;
    if (IsGoto(instruction.op)) released |= plan_.ReleasedOnEdge(i, instruction.operand);
    probes_.Instruction(i, instruction, std::move(released), step.clear);
    if (instruction.op == kNew) allocations_[i] = code_.AddLabel(out_.position() - 1);
    if (marks_settled_ && step.is_settled && MayLoadClass(i)) out_.Emit({kSettledMark});
    Spill(stack_.TemporaryForResult(i));

    falls_through_ = FallsThrough(instruction.op);
    if (const auto found = detours_.find(i); found != detours_.end()) EmitDetours(i, found->second);
    if (!falls_through_) return;
    const bool is_monitor = instruction.op == kMonitorenter || instruction.op == kMonitorexit;
    const LocalSet on_edge = plan_.ReleasedOnEdge(i, i + 1);
    if (is_monitor || !on_edge.empty()) SetCover(BareCoverAt(i + 1));
    if (is_monitor) probes_.AfterMonitor(i);
    out_.Release(on_edge);
  }

  // Other instructions may too, but these are nearly always the first to name a class.
  bool MayLoadClass(uint32_t i) const {
    const Instruction& instruction = body_.code.instructions[i];
    return body_.effects[i].action == Action::kNone &&
           (instruction.op == kNew || instruction.op == kGetstatic ||
            (instruction.op == kInvokestatic &&
             body_.file.pool.Member(instruction.operand).owner != body_.file.name()));
  }

  void Spill(uint32_t temporary) {
    if (temporary == OperandStack::kNoHome || !logs_releases_) return;
    out_.Emit({kDup});
    if (!has_frames_) out_.CastToObject();
    out_.Local(kAstore, temporary);
  }

  void EmitPads(uint32_t target, const std::vector<Pad>& pads) {
    SetCover(BareCoverAt(target));
    for (const Pad& pad : pads) {
      if (std::exchange(falls_through_, true)) out_.Jump(kGoto, target);
      out_.Bind(pad.label);
      AddFrame(pad.label, target, pad.released);
      if (pad.kind == Pad::kBareCatch) {
        out_.Jump(kGoto, target);
        falls_through_ = false;
        continue;
      }
      const Label start = out_.Here();
      ReleaseAndClear(pad.released);
      if (pad.kind != Pad::kCatch) continue;
      probes_.Catch();
      // If the probes overflow the stack, a handler that accepts that must still run.
      if (CatchesStackOverflow(pad.catch_type)) {
        const Label bare = PadFor(target, {.kind = Pad::kBareCatch, .stretch = pad.stretch});
        code_.handlers.push_back({start, out_.Here(), bare, pad.catch_type});
      }
    }
  }

  // A pad with much to release leaves part of it to a smaller one. Without that, the pads of a
  // method with many locals would grow with their square.
  void EmitRethrows(std::vector<Pad> pads) {
    constexpr size_t kLargestWhole = 8;
    std::ranges::stable_sort(pads, {}, [](const Pad& pad) { return pad.released.size(); });
    std::vector<Pad> shared;
    for (const Pad& pad : pads) {
      BindRethrow(pad.label, pad);
      const auto rest = std::find_if(shared.rbegin(), shared.rend(), [&](const Pad& smaller) {
        return smaller.kind == pad.kind && smaller.stretch == pad.stretch &&
               pad.released.Includes(smaller.released);
      });
      const std::optional<Pad> tail = rest == shared.rend() ? std::nullopt : std::optional(*rest);
      // The verifier refuses a backward jump while the receiver is unborn.
      if (pad.released.size() >= kLargestWhole && pad.kind == Pad::kRethrow) {
        out_.Emit({kNop});  // The compilers refuse a jump to a handler's first instruction.
        shared.push_back(pad);
        BindRethrow(shared.back().label = code_.AddLabel(0), pad);
      }
      out_.Release(tail ? pad.released - tail->released : pad.released);
      if (tail) {
        out_.Jump(kGoto, tail->label);
      } else {
        probes_.Unwind();
        out_.Emit({kAthrow});
      }
    }
  }

  void BindRethrow(Label label, const Pad& pad) {
    out_.Bind(label);
    if (!has_frames_) return;
    Frame frame = {label, {}, {context_.constants.Type("java/lang/Throwable")}};
    if (pad.kind == Pad::kRethrowUnborn) DeclareUnbornReceiver(frame);
    if (probes_.is_leaf() && body_.has_receiver())
      frame.locals.push_back(context_.constants.ObjectType());
    probes_.DeclareOwnLocals(frame);
    Declare(pad.released, code_.frames.emplace_back(std::move(frame)));
  }

  // The JVM asks each class loader for the probe class. Answering here keeps that from the
  // loader's own code, which might refuse, or show that it was asked.
  void HideProbeClassFromLoader() {
    if (!IsLoadClass(body_.file, body_.member)) return;
    const Label other_class = code_.AddLabel(0);
    out_.Local(kAload, 1);
    out_.Call(Probe::kProbeClassNamed);
    out_.Emit({kDup});
    out_.Jump(kIfnull, other_class);
    out_.Emit({kAreturn});
    out_.Bind(other_class);
    if (has_frames_) {
      code_.frames.push_back(
          {other_class, code_.entry_frame.locals, {context_.constants.ObjectType()}});
    }
    out_.Emit({kPop});
  }

  bool CatchesStackOverflow(uint16_t catch_type) const {
    if (catch_type == 0) return true;
    const std::string_view name = body_.file.pool.ClassName(catch_type);
    return name == "java/lang/Throwable" || name == "java/lang/Error" ||
           name == "java/lang/VirtualMachineError" || name == "java/lang/StackOverflowError";
  }

  LocalSet Temporaries(const LocalSet& locals) const {
    LocalSet temporaries;
    locals.ForEach([&](uint32_t local) {
      if (local >= body_.code.max_locals) temporaries.Add(local);
    });
    return temporaries;
  }

  // The instruction's own frame, told of the locals that only probes will read.
  void AddFrame(Label label, uint32_t i, const LocalSet& also) {
    if (frame_at_[i] == nullptr || !has_frames_) return;
    Frame& frame = code_.frames.emplace_back(*frame_at_[i]);
    frame.label = label;
    LocalSet homes = logs_releases_ ? stack_.Homes(i) : LocalSet();
    const uint32_t not_yet_stored = stack_.TemporaryForException(i);
    if (not_yet_stored != OperandStack::kNoHome) homes.Remove(not_yet_stored);
    Declare(plan_.At(i).tracked | homes | also, frame);
    probes_.DeclareOwnLocals(frame);
    if (stack_.IsReceiverUnborn(i)) DeclareUnbornReceiver(frame);
  }

  void DeclareUnbornReceiver(Frame& frame) const {
    DeclareLocals(frame, LocalSet(body_.receiver_local), {VerificationType::kUninitializedThis});
  }

  void Declare(const LocalSet& locals, Frame& frame) {
    if (!locals.empty()) DeclareLocals(frame, locals, context_.constants.ObjectType());
  }

  // An uninitialised object is named by its `new`, not by the probes before that.
  void FinishFrames() {
    if (allocations_.empty()) return;
    for (Frame& frame : code_.frames) {
      frame.ForEachAllocation([this](Label& label) { label = allocations_[label]; });
    }
  }

  // Other attributes hold offsets that are now wrong, and the JVM ignores them.
  void CopyTables() {
    const auto is_gone = [this](const auto& entry) {
      return entry.start >= body_.size() || !stack_.IsReachable(entry.start);
    };
    bool has_lines = false;
    for (const CodeTable& old : body_.code.tables) {
      if (old.kind != CodeTable::kLines && old.kind != CodeTable::kVariables) continue;
      if (old.kind == CodeTable::kLines && std::exchange(has_lines, true)) continue;
      CodeTable& table = code_.tables.emplace_back(old);
      if (old.kind == CodeTable::kLines) table.lines = DistinctLineStarts(body_.code);
      std::erase_if(table.lines, is_gone);
      std::erase_if(table.variables, is_gone);
      // Entry probes belong to the first line, and parameters are in scope for them.
      const Label start = code_.AddLabel(0);
      for (LineNumber& line : table.lines) line.start = line.start == 0 ? start : line.start;
      for (LocalVariable& each : table.variables) each.start = each.start == 0 ? start : each.start;
    }
  }

  const MethodBody& body_;
  ClassContext& context_;
  const OperandStack& stack_;
  Code code_;
  Assembler out_;
  ProbeEmitter probes_;
  const bool logs_releases_;
  const bool marks_settled_;
  const ReleasePlan plan_;
  std::vector<const Frame*> frame_at_;
  bool has_frames_ = false;
  std::vector<uint32_t> stretches_;            // By instruction, unless all are in one.
  std::map<uint32_t, std::vector<Pad>> pads_;  // By target; the method's end for rethrows.
  std::map<uint32_t, std::map<uint32_t, Label>> detours_;  // By branch, then by target.
  absl::flat_hash_map<uint32_t, Label> allocations_;
  Cover cover_;
  uint32_t cover_start_ = 0;
  bool falls_through_ = true;
};

RewrittenCode RewriteAsPlanned(const MethodBody& body, ClassContext& context, Fidelity fidelity) {
  const OperandStack stack(body);
  if (stack.needs_shadows() && FollowsFrames(fidelity)) {
    return RewriteAsPlanned(WithStackShadows(body, stack, context), context, fidelity);
  }
  return MethodRewriter(body, stack, context, fidelity).Rewrite();
}

}  // namespace

RewrittenCode RewriteMethod(const MethodBody& body, ClassContext& context, Fidelity fidelity) {
  if (fidelity < Fidelity::kTables || fidelity == Fidelity::kNone) {
    return RewriteAsPlanned(body, context, fidelity);
  }
  return RewriteAsPlanned(WithTablesDeferred(body), context, fidelity);
}

}  // namespace qtrtrace::instrument
