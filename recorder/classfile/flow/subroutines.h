#pragma once

#include "recorder/classfile/code.h"

namespace qtrtrace::classfile {

// Gives each `jsr` of freshly decoded code its own copy of the subroutine, so that analyses see
// plain branches. Label i is still instruction i afterwards. Local variable tables are dropped.
// Code without `jsr` is left alone. Throws FormatError.
void InlineSubroutines(Code& code);

}  // namespace qtrtrace::classfile
