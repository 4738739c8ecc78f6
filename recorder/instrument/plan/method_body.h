#pragma once

#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/definitions.h"
#include "recorder/classfile/code.h"
#include "recorder/classfile/flow/liveness.h"
#include "recorder/instrument/effects/effects.h"

namespace qtrtrace::instrument {

using classfile::Label;  // Rather than that of a span.

Gap MethodGap(const classfile::ClassFile& file, const classfile::Member& method,
              std::string reason);

// A freshly decoded method without subroutines, and the facts that every pass needs.
struct MethodBody {
  MethodBody(const classfile::ClassFile& file, const classfile::Member& member,
             classfile::Code decoded, EffectTable& table);

  uint32_t size() const { return code.instructions.size(); }
  bool has_receiver() const { return !member.Is(classfile::kAccStatic); }
  bool is_synchronized() const { return member.Is(classfile::kAccSynchronized); }
  // The receiver is held throughout by its monitor, or for the constructor's caller.
  bool holds_receiver() const { return has_receiver() && (is_synchronized() || is_constructor); }

  // The locals that hold them on entry. The receiver is none.
  classfile::LocalSet ReferenceArguments() const;

  // Whether the instruction is covered by the handler that it belongs to, as in the code that
  // javac generates to unlock a monitor. The compilers give up on a call in such a place.
  bool IsInOwnHandler(uint32_t instruction) const;

  const classfile::ClassFile& file;
  const classfile::Member& member;
  std::string_view name;
  classfile::Code code;
  classfile::HandlerCoverage coverage;
  std::vector<Effect> effects;
  bool is_constructor = false;
  bool keeps_receiver = false;  // Local 0 is the receiver throughout.
  // Where probes find the receiver that the method holds. If the code reuses local 0, this is an
  // added local, which the entry probes fill.
  uint32_t receiver_local = 0;
  bool has_shadows = false;  // See stack_shadows.h.

  // See tables.h.
  struct Table {
    uint32_t allocation = 0;
    uint32_t nesting = 0;  // How many levels of tables are in it.
  };
  absl::flat_hash_map<uint32_t, Table> tables;  // The outermost ones, by their last store.
  bool defers_statics = false;
};

}  // namespace qtrtrace::instrument
