// The JDK's methods that need more than the usual probes, or fewer.
#pragma once

#include <string_view>

#include "recorder/classfile/class_file.h"
#include "recorder/instrument/effects.h"

namespace qtrtrace::instrument {

// Adjusts the effect of a call whose work a probe inside the callee would miss: the callee is
// native, or the compilers replace it.
void ApplyJdkCallRules(const classfile::MemberRef& callee, std::string_view unsafe_class,
                       Effect& effect);

// Whether the method must stay as it is.
bool IsUntouchable(const classfile::ClassFile& file, const classfile::Member& method,
                   const classfile::Code& code, std::string_view unsafe_class);

// Whether to record entries and exits. They are left out where they would depend on the compiler,
// or be on different threads, and for the frames that stack traces hide.
bool IsTimed(const classfile::ClassFile& file, const classfile::Member& method);

}  // namespace qtrtrace::instrument
