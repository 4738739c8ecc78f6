#include "recorder/instrument/plan/method_body.h"

#include <algorithm>

#include "libtrace/support/java_names.h"
#include "recorder/classfile/descriptor.h"

namespace qtrtrace::instrument {

Gap MethodGap(const classfile::ClassFile& file, const classfile::Member& method,
              std::string reason) {
  return {DottedClassName(file.name()) + "." + CleanUtf8(file.pool.Utf8(method.name)),
          std::move(reason)};
}

MethodBody::MethodBody(const classfile::ClassFile& file, const classfile::Member& member,
                       classfile::Code decoded, EffectTable& table)
    : file(file),
      member(member),
      name(file.pool.Utf8(member.name)),
      code(std::move(decoded)),
      coverage(code),
      effects(table.Of(code)),
      is_constructor(name == "<init>") {
  keeps_receiver = has_receiver() && std::ranges::none_of(code.instructions, [](const auto& each) {
                     return classfile::IsStore(each.op) && each.operand == 0;
                   });
  if (holds_receiver() && !keeps_receiver) receiver_local = code.max_locals++;
}

classfile::LocalSet MethodBody::ReferenceArguments() const {
  classfile::LocalSet arguments;
  uint32_t local = 0;
  for (const classfile::VerificationType type : code.entry_frame.locals) {
    arguments.Set(local, type.value >= classfile::VerificationType::kFirstParameter);
    local += type.words();
  }
  return arguments;
}

bool MethodBody::IsInOwnHandler(uint32_t instruction) const {
  // An unlock handler stores the exception, loads the lock and exits. Some compilers add to that.
  constexpr uint32_t kLongestUnlock = 4;
  return std::ranges::any_of(coverage.At(instruction), [&](const classfile::Handler& handler) {
    return handler.target <= instruction && handler.start <= handler.target &&
           handler.end - handler.target <= kLongestUnlock;
  });
}

}  // namespace qtrtrace::instrument
