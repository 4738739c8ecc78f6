#include <algorithm>
#include <numeric>
#include <utility>

#include "recorder/classfile/code.h"
#include "recorder/classfile/descriptor.h"
#include "recorder/classfile/stack_map.h"

namespace qtrtrace::classfile {
namespace {

constexpr uint32_t kNoInstruction = UINT32_MAX;

class CodeDecoder {
 public:
  explicit CodeDecoder(std::string_view attribute) : in_(attribute) {
    code_.max_stack = in_.U2();
    code_.max_locals = in_.U2();
    ReadInstructions(in_.Bytes(in_.U4()));
    for (int left = in_.U2(); left > 0; --left) {
      const Handler handler = {LabelAt(in_.U2()), LabelAt(in_.U2()), InstructionAt(in_.U2()),
                               in_.U2()};
      if (handler.start >= handler.end) throw FormatError("a handler covers nothing");
      code_.handlers.push_back(handler);
    }
  }

  void ReadTables(const ClassFile& file, const Member& method) {
    code_.entry_frame = EntryFrame(file, method);
    bool has_frames = false;
    for (const Attribute& attribute : ReadAttributes(in_)) {
      CodeTable& table = code_.tables.emplace_back(CodeTable{.attribute = attribute});
      const std::string_view name = file.pool.Utf8(attribute.name);
      ByteReader in(attribute.bytes);
      if (name == "StackMapTable" && file.major_version >= kFirstVersionWithFrames) {
        if (std::exchange(has_frames, true)) throw FormatError("a method has two stack maps");
        table.kind = CodeTable::kFrames;
        code_.frames = ReadFrames(in, code_.entry_frame,
                                  [this](uint32_t offset) { return InstructionAt(offset); });
      } else if (name == "LineNumberTable") {
        table.kind = CodeTable::kLines;
        for (int left = in.U2(); left > 0; --left) table.lines.push_back({Near(in.U2()), in.U2()});
      } else if (name == "LocalVariableTable" || name == "LocalVariableTypeTable") {
        table.kind = CodeTable::kVariables;
        for (int left = in.U2(); left > 0; --left) {
          const uint32_t start = in.U2();
          table.variables.push_back({Near(start), Near(start + in.U2()), in.Bytes(6)});
        }
      }
    }
  }

  Code Take() { return std::move(code_); }

 private:
  void ReadInstructions(std::string_view bytes) {
    if (bytes.empty() || bytes.size() > kMaxU2) throw FormatError("a method has a bad length");
    label_at_.assign(bytes.size() + 1, kNoInstruction);
    code_.instructions.reserve(bytes.size() * 2 / 3 + 1);
    for (ByteReader in(bytes); in.remaining() > 0;) {
      label_at_[in.position()] = code_.instructions.size();
      code_.instructions.push_back(ReadInstruction(in));
    }
    label_at_.back() = code_.instructions.size();
    code_.labels.resize(code_.instructions.size() + 1);
    std::iota(code_.labels.begin(), code_.labels.end(), 0);

    for (Instruction& instruction : code_.instructions) {
      const uint32_t base = instruction.offset;
      if (IsBranch(instruction.op)) {
        instruction.operand = static_cast<int32_t>(InstructionAt(base + instruction.operand));
      } else if (IsSwitch(instruction.op)) {
        for (Label& to : code_.switches[instruction.operand].targets) to = InstructionAt(base + to);
      }
    }
  }

  Instruction ReadInstruction(ByteReader& in) {
    Instruction read = {.offset = static_cast<uint16_t>(in.position())};
    read.op = static_cast<Opcode>(in.U1());
    read.wide = read.op == kWide;
    if (read.wide) read.op = static_cast<Opcode>(in.U1());
    const Opcode op = read.op;
    if (op >= kOpcodeCount) throw FormatError("unknown opcode");
    const int length = FixedLength(op);
    const bool names_local = op == kIinc || op == kRet || IsLoad(op) || IsStore(op);
    if (read.wide && (!names_local || length == 1)) throw FormatError("misplaced wide");

    if (IsSwitch(op)) {
      read.operand = ReadSwitch(op, in);
    } else if (length == 1) {
      if (names_local) read.operand = (op - (IsLoad(op) ? kIload0 : kIstore0)) % 4;
    } else if (IsBranch(op)) {
      read.operand = length == 5 ? static_cast<int32_t>(in.U4()) : static_cast<int16_t>(in.U2());
    } else if (length == 2 || op == kIinc) {
      read.operand = read.wide ? in.U2() : in.U1();
      if (op == kIinc) read.extra = read.wide ? in.U2() : in.U1();
    } else {
      read.operand = in.U2();
      if (length > 3) read.extra = length == 4 ? in.U1() : in.U2();
    }
    if (names_local && static_cast<uint32_t>(read.operand) >= code_.max_locals) {
      throw FormatError("an instruction names a local that the method lacks");
    }
    return read;
  }

  int32_t ReadSwitch(Opcode op, ByteReader& in) {
    in.Bytes(-in.position() % 4);
    Switch& table = code_.switches.emplace_back();
    const uint32_t fallback = in.U4();
    if (op == kTableswitch) {
      const int64_t low = static_cast<int32_t>(in.U4());
      const int64_t high = static_cast<int32_t>(in.U4());
      if (low > high) throw FormatError("a switch has no cases");
      for (int64_t key = low; key <= high; ++key) {
        table.targets.push_back(in.U4());
        table.keys.push_back(static_cast<int32_t>(key));
      }
    } else {
      for (uint32_t left = in.U4(); left > 0; --left) {
        table.keys.push_back(static_cast<int32_t>(in.U4()));
        table.targets.push_back(in.U4());
      }
    }
    table.targets.push_back(fallback);
    return static_cast<int32_t>(code_.switches.size() - 1);
  }

  Label LabelAt(uint32_t offset) const {
    if (offset >= label_at_.size() || label_at_[offset] == kNoInstruction) {
      throw FormatError("an offset is not that of an instruction");
    }
    return label_at_[offset];
  }

  Label InstructionAt(uint32_t offset) const {
    return LabelAt(offset + 1 == label_at_.size() ? kNoInstruction : offset);
  }

  // The JVM tolerates debugging tables that point into the middle of an instruction.
  Label Near(size_t offset) const {
    if (offset < label_at_.size() && label_at_[offset] != kNoInstruction) return label_at_[offset];
    return std::ranges::lower_bound(code_.instructions, offset, {}, &Instruction::offset) -
           code_.instructions.begin();
  }

  ByteReader in_;
  Code code_;
  std::vector<Label> label_at_;
};

}  // namespace

Code DecodeCode(const ClassFile& file, const Member& method, std::string_view attribute) {
  CodeDecoder decoder(attribute);
  decoder.ReadTables(file, method);
  return decoder.Take();
}

Code DecodeControlFlow(std::string_view attribute) { return CodeDecoder(attribute).Take(); }

void RenumberLabels(Code& code) {
  const auto renumber = [&](auto& label) { label = code.labels[label]; };
  for (Instruction& instruction : code.instructions) {
    if (IsBranch(instruction.op)) renumber(instruction.operand);
  }
  for (Switch& table : code.switches) std::ranges::for_each(table.targets, renumber);
  for (Handler& handler : code.handlers) {
    for (Label* label : {&handler.start, &handler.end, &handler.target}) renumber(*label);
  }
  for (Frame& frame : code.frames) {
    renumber(frame.label);
    frame.ForEachAllocation(renumber);
  }
  for (CodeTable& table : code.tables) {
    for (LineNumber& line : table.lines) renumber(line.start);
    for (LocalVariable& variable : table.variables) {
      for (Label* label : {&variable.start, &variable.end}) renumber(*label);
    }
  }
  code.labels.resize(code.instructions.size() + 1);
  std::iota(code.labels.begin(), code.labels.end(), 0);
}

// As HotSpot has it: of the entries that start at an instruction, the first counts for that one and
// the last for those after it.
std::vector<uint16_t> LinesByInstruction(const Code& code) {
  std::vector<uint16_t> lines(code.instructions.size() + 1);
  std::vector<uint16_t> last(lines.size());
  for (const CodeTable& table : code.tables) {
    for (const LineNumber& line : table.lines) {
      if (lines[line.start] == 0) lines[line.start] = line.line;
      last[line.start] = line.line;
    }
  }
  uint16_t running = 0;
  for (size_t i = 0; i < lines.size(); ++i) {
    if (lines[i] == 0) lines[i] = running;
    if (last[i] != 0) running = last[i];
  }
  return lines;
}

std::vector<LineNumber> DistinctLineStarts(const Code& code) {
  const std::vector<uint16_t> lines = LinesByInstruction(code);
  std::vector<bool> has_entry(lines.size());
  for (const CodeTable& table : code.tables) {
    for (const LineNumber& line : table.lines) has_entry[line.start] = true;
  }
  std::vector<LineNumber> starts;
  for (uint32_t i = 0; i < code.instructions.size(); ++i) {
    if (has_entry[i] || (i > 0 && lines[i] != lines[i - 1])) starts.push_back({i, lines[i]});
  }
  return starts;
}

uint32_t BytecodeLength(std::string_view attribute) {
  ByteReader in(attribute);
  in.U4();
  return in.U4();
}

std::vector<bool> FindTargets(const Code& code) {
  std::vector<bool> is_target(code.instructions.size());
  for (const Instruction& instruction : code.instructions) {
    code.ForEachTarget(instruction, [&](Label target) { is_target[target] = true; });
  }
  for (const Handler& handler : code.handlers) is_target[handler.target] = true;
  return is_target;
}

std::optional<int32_t> ImmediateInt(const Instruction& instruction) {
  if (instruction.op >= kIconst0 && instruction.op <= kIconst5) return instruction.op - kIconst0;
  if (instruction.op == kBipush) return static_cast<int8_t>(instruction.operand);
  if (instruction.op == kSipush) return static_cast<int16_t>(instruction.operand);
  return std::nullopt;
}

std::vector<NamedLocal> NamedReferences(const ClassFile& file, std::string_view attribute) {
  ByteReader tables(attribute.substr(ControlFlowBytes(attribute).size()));
  std::vector<NamedLocal> named;
  for (const Attribute& table : ReadAttributes(tables)) {
    if (file.pool.Utf8(table.name) != "LocalVariableTable") continue;
    ByteReader in(table.bytes);
    for (int left = in.U2(); left > 0; --left) {
      const uint16_t start = in.U2();
      const uint16_t length = in.U2();
      const uint16_t name = in.U2();
      const bool is_reference = IsReference(file.pool.Utf8(in.U2()));
      const uint16_t slot = in.U2();
      if (is_reference) named.push_back({start, length, slot, std::string(file.pool.Utf8(name))});
    }
  }
  return named;
}

std::string_view ControlFlowBytes(std::string_view attribute) {
  constexpr size_t kHeaderSize = 8;
  constexpr size_t kHandlerSize = 8;
  ByteReader in(attribute);
  in.Bytes(kHeaderSize + BytecodeLength(attribute));
  in.Bytes(in.U2() * kHandlerSize);
  return in.Since(0);
}

}  // namespace qtrtrace::classfile
