// A slower way to follow the operand stack, for the rare method where temporaries cannot.
//
// A temporary is filled once, from the top of the stack, and serves every word that meets its value
// where paths join. That fails if two of those words are on the stack together, as after a `swap`
// on one path only, or if a constructor leaves its object below the top. Such a method gets a
// *shadow* local for each height of the stack, and plain bytecode that keeps it in step:
//
//     invokestatic make          invokestatic make;  dup;  astore shadow0
//     invokestatic work    =>    invokestatic work
//     putstatic field            aload shadow0;  pop;  putstatic field
//
// A shadow is live just while its word is on the stack, so it is released like any other local.
#pragma once

#include "recorder/instrument/class_context.h"
#include "recorder/instrument/plan/method_body.h"
#include "recorder/instrument/plan/operand_stack.h"

namespace qtrtrace::instrument {

// Throws classfile::FormatError.
MethodBody WithStackShadows(const MethodBody& body, const OperandStack& stack,
                            ClassContext& context);

}  // namespace qtrtrace::instrument
