#pragma once

#include "recorder/classfile/code.h"
#include "recorder/instrument/class_context.h"
#include "recorder/instrument/plan/method_body.h"

namespace qtrtrace::instrument {

// The method with its probes in place. Throws classfile::FormatError.
classfile::Code RewriteMethod(const MethodBody& body, ClassContext& context, Fidelity fidelity);

}  // namespace qtrtrace::instrument
