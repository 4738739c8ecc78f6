#include "recorder/classfile/stack_map.h"

#include <algorithm>

#include "recorder/classfile/descriptor.h"

namespace qtrtrace::classfile {
namespace {

using Verified = VerificationType;

// Frame types. Chopping and appending up to three locals lie on either side of kSameExtended.
constexpr uint32_t kSameWithStackItem = 64;
constexpr uint32_t kFirstReserved = 128;
constexpr uint32_t kSameWithStackItemExtended = 247;
constexpr uint32_t kSameExtended = 251;
constexpr uint32_t kFullFrame = 255;

Verified ParameterType(std::string_view type, uint32_t position) {
  if (IsReference(type)) return {Verified::kObject, Verified::kFirstParameter + position};
  if (type == "J") return {Verified::kLong};
  if (type == "D") return {Verified::kDouble};
  return {type == "F" ? Verified::kFloat : Verified::kInteger};
}

void ReadTypes(ByteReader& in, uint32_t count, absl::FunctionRef<Label(uint32_t)> label_at,
               VerificationTypes& types) {
  for (; count > 0; --count) {
    Verified type = {static_cast<Verified::Kind>(in.U1())};
    if (type.kind > Verified::kUninitialized) throw FormatError("unknown verification type");
    if (type.kind == Verified::kObject) type.value = in.U2();
    if (type.kind == Verified::kUninitialized) type.value = label_at(in.U2());
    types.push_back(type);
  }
}

class FrameWriter {
 public:
  FrameWriter(std::span<const uint32_t> label_offsets, const Member& method, ConstantPool& pool,
              ByteWriter& out)
      : label_offsets_(label_offsets),
        descriptor_(MethodDescriptor::Parse(pool.Utf8(method.descriptor))),
        pool_(pool),
        out_(out) {}

  void Write(const Frame& frame, const Frame& previous, uint32_t delta) {
    const int added = static_cast<int>(frame.locals.size() - previous.locals.size());
    const size_t shared = std::min(frame.locals.size(), previous.locals.size());
    const bool continues =
        std::equal(frame.locals.begin(), frame.locals.begin() + shared, previous.locals.begin(),
                   [this](Verified a, Verified b) { return Same(a, b); });
    if (continues && added == 0 && frame.stack.size() <= 1) {
      if (delta < kSameWithStackItem) {
        out_.U1(delta + (frame.stack.empty() ? 0 : kSameWithStackItem));
      } else {
        out_.U1(frame.stack.empty() ? kSameExtended : kSameWithStackItemExtended);
        out_.U2(delta);
      }
      WriteTypes(frame.stack);
    } else if (continues && std::abs(added) <= 3 && frame.stack.empty()) {
      out_.U1(kSameExtended + added);
      out_.U2(delta);
      WriteTypes(std::span(frame.locals).subspan(shared));
    } else {
      out_.U1(kFullFrame);
      out_.U2(delta);
      for (const VerificationTypes* types : {&frame.locals, &frame.stack}) {
        out_.Count(types->size(), "types in a frame");
        WriteTypes(*types);
      }
    }
  }

 private:
  std::string_view ClassName(Verified type) const {
    if (type.value < Verified::kFirstParameter) return pool_.ClassName(type.value);
    return ClassNameOf(descriptor_.parameters[type.value - Verified::kFirstParameter]);
  }

  bool Same(Verified a, Verified b) const {
    return a == b || (a.kind == Verified::kObject && b.kind == Verified::kObject &&
                      std::max(a.value, b.value) >= Verified::kFirstParameter &&
                      ClassName(a) == ClassName(b));
  }

  void WriteTypes(std::span<const Verified> types) {
    for (const Verified type : types) {
      out_.U1(type.kind);
      if (type.kind == Verified::kUninitialized) out_.U2(label_offsets_[type.value]);
      if (type.kind == Verified::kObject) {
        out_.U2(type.value < Verified::kFirstParameter ? type.value
                                                       : pool_.AddClass(ClassName(type)));
      }
    }
  }

  std::span<const uint32_t> label_offsets_;
  MethodDescriptor descriptor_;
  ConstantPool& pool_;
  ByteWriter& out_;
};

}  // namespace

Frame EntryFrame(const ClassFile& file, const Member& method) {
  Frame frame;
  if (!method.Is(kAccStatic)) {
    const bool unborn = file.super_class != 0 && file.pool.Utf8(method.name) == "<init>";
    frame.locals.push_back(unborn ? Verified{Verified::kUninitializedThis}
                                  : Verified{Verified::kObject, file.this_class});
  }
  uint32_t position = 0;
  for (const auto type : MethodDescriptor::Parse(file.pool.Utf8(method.descriptor)).parameters) {
    frame.locals.push_back(ParameterType(type, position++));
  }
  return frame;
}

std::vector<Frame> ReadFrames(ByteReader& in, const Frame& entry,
                              absl::FunctionRef<Label(uint32_t offset)> label_at) {
  // A frame of one byte can repeat thousands of locals.
  constexpr size_t kMaxTypes = size_t{1} << 24;
  size_t types = 0;
  std::vector<Frame> frames;
  const size_t count = in.U2();
  frames.reserve(std::min(count, in.remaining()));
  for (uint32_t offset = -1; frames.size() < count;) {
    Frame frame = {.locals = (frames.empty() ? entry : frames.back()).locals};
    const uint32_t kind = in.U1();
    if (kind >= kFirstReserved && kind < kSameWithStackItemExtended) {
      throw FormatError("unknown kind of frame");
    }
    offset += 1 + (kind < kFirstReserved ? kind % kSameWithStackItem : in.U2());
    frame.label = label_at(offset);
    if (kind == kFullFrame) {
      frame.locals.clear();
      ReadTypes(in, in.U2(), label_at, frame.locals);
      ReadTypes(in, in.U2(), label_at, frame.stack);
    } else if (kind >= kSameExtended) {
      ReadTypes(in, kind - kSameExtended, label_at, frame.locals);
    } else if (kind > kSameWithStackItemExtended) {
      if (kSameExtended - kind > frame.locals.size()) throw FormatError("a frame chops too much");
      frame.locals.resize(frame.locals.size() - (kSameExtended - kind));
    } else if (kind >= kSameWithStackItem) {
      ReadTypes(in, 1, label_at, frame.stack);
    }
    types += frame.locals.size();
    if (types > kMaxTypes) throw FormatError("a method's frames hold too many types");
    frames.push_back(std::move(frame));
  }
  return frames;
}

void WriteFrames(const Code& code, std::span<const uint32_t> label_offsets, const Member& method,
                 ConstantPool& pool, ByteWriter& out) {
  FrameWriter writer(label_offsets, method, pool, out);
  out.Count(code.frames.size(), "frames");
  const Frame* previous = &code.entry_frame;
  uint32_t next_offset = 0;
  for (const Frame& frame : code.frames) {
    const uint32_t offset = label_offsets[frame.label];
    if (offset < next_offset) throw FormatError("two frames share an offset");
    writer.Write(frame, *previous, offset - next_offset);
    previous = &frame;
    next_offset = offset + 1;
  }
}

void DeclareLocals(Frame& frame, const LocalSet& locals, VerificationType type) {
  uint32_t at = 0;
  size_t index = 0;
  locals.ForEach([&](uint32_t slot) {
    for (; at <= slot; at += frame.locals[index++].words()) {
      if (index == frame.locals.size()) frame.locals.emplace_back();
      if (at == slot && frame.locals[index].kind == Verified::kTop) frame.locals[index] = type;
    }
  });
}

}  // namespace qtrtrace::classfile
