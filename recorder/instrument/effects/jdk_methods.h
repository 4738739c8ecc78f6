// The JDK's methods that need more than the usual probes, or fewer.
#pragma once

#include <algorithm>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "recorder/classfile/class_file.h"
#include "recorder/instrument/effects/effects.h"

namespace qtrtrace::instrument {

inline bool IsOneOf(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::count(names, name) > 0;
}

bool IsJdkClass(std::string_view name);
// Whether stacks show the class's frames, as they do all that are not the JDK's or hidden.
// `code_source` is empty if its loader gave none.
bool IsListedInStacks(std::string_view name, uint32_t loader, std::string_view code_source);

// Adjusts the effect of a call whose work a probe inside the callee would miss: the callee is
// native, or the compilers replace it.
void ApplyJdkCallRules(const classfile::MemberRef& callee, std::string_view unsafe_class,
                       Effect& effect);

// Whether the method must stay as it is.
bool IsUntouchable(const classfile::ClassFile& file, const classfile::Member& method,
                   const classfile::Code& code, std::string_view unsafe_class);

// Whether the VM calls the method in the middle of an instruction. Callers do expect class
// initializers to take time, except that of a static method's own class.
Upcall UpcallOf(const classfile::ClassFile& file, const classfile::Member& method);
// Whether the VM may call the method with objects that it has just made.
bool ReceivesFromVm(const classfile::ClassFile& file, const classfile::Member& method);
// Whether the VM calls it with an exception that no frame has caught.
bool ReceivesUncaught(const classfile::ClassFile& file, const classfile::Member& method);
bool IsLoadClass(const classfile::ClassFile& file, const classfile::Member& method);

// Whether the class's calls to allocate and free memory are those of buffers or segments.
bool ManagesNativeMemory(std::string_view class_name);
// The local with the owner of what such a method allocates, if it has one.
std::optional<uint32_t> OwnerOfNativeMemory(const classfile::ClassFile& file,
                                            const classfile::Member& method);

// Whether to record entries and exits. They are left out where they would depend on the compiler,
// or be on different threads, and for the frames that stack traces hide.
bool IsTimed(const classfile::ClassFile& file, const classfile::Member& method);

}  // namespace qtrtrace::instrument
