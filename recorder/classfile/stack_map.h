// The StackMapTable attribute. Frames are only ever copied and adjusted, because computing one
// would mean loading classes.
#pragma once

#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "recorder/classfile/code.h"
#include "recorder/classfile/local_set.h"

namespace qtrtrace::classfile {

// The frame that a method starts with. Its label is 0.
Frame EntryFrame(const ClassFile& file, const Member& method);

std::vector<Frame> ReadFrames(ByteReader& in, const Frame& entry,
                              absl::FunctionRef<Label(uint32_t offset)> label_at);

// `label_offsets` is indexed by label. May add the classes of parameters to the pool.
void WriteFrames(const Code& code, std::span<const uint32_t> label_offsets, const Member& method,
                 ConstantPool& pool, ByteWriter& out);

// Gives a one-word type to those of the locals that have no type but Top.
void DeclareLocals(Frame& frame, const LocalSet& locals, VerificationType type);

}  // namespace qtrtrace::classfile
