#pragma once

#include "recorder/classfile/code.h"
#include "recorder/instrument/class_context.h"
#include "recorder/instrument/plan/method_body.h"

namespace qtrtrace::instrument {

struct RewrittenCode {
  classfile::Code code;
  bool has_slot = false;  // Of the shadow stack.
};

// The method with its probes in place. Throws classfile::FormatError.
RewrittenCode RewriteMethod(const MethodBody& body, ClassContext& context, Fidelity fidelity);

}  // namespace qtrtrace::instrument
