#include <algorithm>

#include "absl/container/flat_hash_map.h"
#include "recorder/classfile/code.h"
#include "recorder/classfile/stack_map.h"

namespace qtrtrace::classfile {
namespace {

uint32_t EncodedLength(const Code& code, const Instruction& instruction, uint32_t offset) {
  if (IsSwitch(instruction.op)) {
    const size_t cases = code.switches[instruction.operand].keys.size();
    return 4 - offset % 4 + (instruction.op == kTableswitch ? 12 + 4 * cases : 8 + 8 * cases);
  }
  return FixedLength(instruction.op) * (instruction.wide ? 2 : 1);
}

class CodeEncoder {
 public:
  CodeEncoder(Code code, ClassFile& file, const Member& method)
      : code_(std::move(code)), file_(file), method_(method) {}

  std::string Encode() {
    do {
      Lay();
    } while (offsets_.back() > INT16_MAX && ExtendBranches());

    out_.Reserve(offsets_.back() * 2 + 64);
    out_.Count(code_.max_stack, "stack words");
    out_.Count(code_.max_locals, "locals");
    out_.U4(offsets_.back());
    for (size_t i = 0; i < code_.instructions.size(); ++i) {
      WriteInstruction(code_.instructions[i], offsets_[i]);
    }
    out_.Count(code_.handlers.size(), "handlers");
    for (const Handler& handler : code_.handlers) {
      for (const Label label : {handler.start, handler.end, handler.target}) {
        out_.U2(label_offsets_[label]);
      }
      out_.U2(handler.catch_type);
    }
    WriteTables();
    return out_.Take();
  }

 private:
  void Lay() {
    offsets_.resize(code_.instructions.size() + 1);
    for (size_t i = 0; i < code_.instructions.size(); ++i) {
      offsets_[i + 1] = offsets_[i] + EncodedLength(code_, code_.instructions[i], offsets_[i]);
    }
    if (offsets_.back() > kMaxU2) throw LimitError("more than 65,535 bytes of code");
    label_offsets_.resize(code_.labels.size());
    for (size_t i = 0; i < code_.labels.size(); ++i) label_offsets_[i] = offsets_[code_.labels[i]];
  }

  // A conditional branch has no wide form, and inverting it would take a new frame. But every
  // place is within reach of the method's start or end, so it can go through a goto_w there, which
  // shares its target's frame. Returns whether anything changed.
  bool ExtendBranches() {
    bool changed = false;
    absl::flat_hash_map<Label, Label> relays[2];
    std::vector<std::pair<Label, Label>> added[2];
    for (size_t i = 0; i < code_.instructions.size(); ++i) {
      Instruction& branch = code_.instructions[i];
      if (!IsBranch(branch.op) || FixedLength(branch.op) == 5) continue;
      const auto distance = static_cast<int32_t>(label_offsets_[branch.operand] - offsets_[i]);
      if (distance == static_cast<int16_t>(distance)) continue;
      changed = true;
      if (branch.op == kGoto) {
        branch.op = kGotoW;
        continue;
      }
      const bool at_end = offsets_[i] > offsets_.back() / 2;
      const auto [relay, is_new] = relays[at_end].try_emplace(branch.operand);
      if (is_new) added[at_end].emplace_back(relay->second = code_.AddLabel(0), branch.operand);
      branch.operand = static_cast<int32_t>(relay->second);
    }
    if (!added[false].empty()) MakeRoomAtStart(added[false].size());
    uint32_t position = 1;
    for (const auto& [relay, target] : added[false]) PlaceRelay(position++, relay, target);
    for (const auto& [relay, target] : added[true]) {
      code_.instructions.emplace_back();
      PlaceRelay(code_.instructions.size() - 1, relay, target);
    }
    std::ranges::sort(code_.frames, {}, [&](const Frame& f) { return code_.labels[f.label]; });
    return changed;
  }

  void MakeRoomAtStart(size_t relays) {
    const Label start = code_.AddLabel(0);
    if (!code_.frames.empty() && code_.labels[code_.frames[0].label] != 0) {
      code_.frames.insert(code_.frames.begin(), code_.entry_frame)->label = start;
    }
    for (uint32_t& instruction : code_.labels) instruction += relays + 1;
    code_.instructions.insert(code_.instructions.begin(), relays + 1,
                              {.op = kGotoW, .operand = static_cast<int32_t>(start)});
  }

  void PlaceRelay(uint32_t position, Label relay, Label target) {
    code_.instructions[position] = {.op = kGotoW, .operand = static_cast<int32_t>(target)};
    code_.labels[relay] = position;
    const auto frame = std::ranges::find(code_.frames, target, &Frame::label);
    if (frame == code_.frames.end()) return;
    // A relay turns a forward jump into a backward one, which the verifier would refuse here.
    if (frame->HasUninitialized()) throw LimitError("an uninitialised object crosses a long jump");
    code_.frames.push_back({relay, frame->locals, frame->stack});
  }

  void WriteInstruction(const Instruction& instruction, uint32_t offset) {
    const Opcode op = instruction.op;
    if (instruction.wide) out_.U1(kWide);
    out_.U1(op);
    const int length = FixedLength(op);
    if (length == 1) return;
    if (IsSwitch(op)) {
      WriteSwitch(op, code_.switches[instruction.operand], offset);
    } else if (IsBranch(op)) {
      const uint32_t distance = label_offsets_[instruction.operand] - offset;
      length == 5 ? out_.U4(distance) : out_.U2(distance);
    } else if (length == 2 || op == kIinc) {
      instruction.wide ? out_.U2(instruction.operand) : out_.U1(instruction.operand);
      if (op == kIinc) instruction.wide ? out_.U2(instruction.extra) : out_.U1(instruction.extra);
    } else {
      out_.U2(instruction.operand);
      if (length > 3) length == 4 ? out_.U1(instruction.extra) : out_.U2(instruction.extra);
    }
  }

  void WriteSwitch(Opcode op, const Switch& table, uint32_t offset) {
    for (uint32_t at = offset + 1; at % 4 != 0; ++at) out_.U1(0);
    out_.U4(label_offsets_[table.targets.back()] - offset);
    if (op == kTableswitch) {
      out_.U4(table.keys.front());
      out_.U4(table.keys.back());
    } else {
      out_.U4(table.keys.size());
    }
    for (size_t i = 0; i < table.keys.size(); ++i) {
      if (op == kLookupswitch) out_.U4(table.keys[i]);
      out_.U4(label_offsets_[table.targets[i]] - offset);
    }
  }

  void WriteTables() {
    if (!code_.frames.empty() &&
        std::ranges::count(code_.tables, CodeTable::kFrames, &CodeTable::kind) == 0) {
      code_.tables.push_back({CodeTable::kFrames, {file_.pool.AddUtf8("StackMapTable")}});
    }
    out_.Count(code_.tables.size(), "attributes");
    for (const CodeTable& table : code_.tables) {
      out_.U2(table.attribute.name);
      out_.SizedBytes(EncodeTable(table));
    }
  }

  std::string EncodeTable(const CodeTable& table) {
    ByteWriter out;
    switch (table.kind) {
      case CodeTable::kFrames:
        WriteFrames(code_, label_offsets_, method_, file_.pool, out);
        break;
      case CodeTable::kLines:
        out.Count(table.lines.size(), "lines");
        for (const LineNumber& line : table.lines) {
          out.U2(label_offsets_[line.start]);
          out.U2(line.line);
        }
        break;
      case CodeTable::kVariables:
        out.Count(table.variables.size(), "variables");
        for (const LocalVariable& variable : table.variables) {
          out.U2(label_offsets_[variable.start]);
          out.U2(label_offsets_[variable.end] - label_offsets_[variable.start]);
          out.Bytes(variable.name_type_and_slot);
        }
        break;
      case CodeTable::kOpaque:
        out.Bytes(table.attribute.bytes);
        break;
    }
    return out.Take();
  }

  Code code_;
  ClassFile& file_;
  const Member& method_;
  std::vector<uint32_t> offsets_;  // Of each instruction, then of the end.
  std::vector<uint32_t> label_offsets_;
  ByteWriter out_;
};

}  // namespace

std::string EncodeCode(Code code, ClassFile& file, const Member& method) {
  return CodeEncoder(std::move(code), file, method).Encode();
}

}  // namespace qtrtrace::classfile
