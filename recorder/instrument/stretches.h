// Keeps the verifier of code without stack maps from loading more classes than it does untraced.
//
// Where two types meet in a local, that verifier loads their classes, and fails if one is missing.
// It spares the second if the first is an interface. So added code must make no new types meet, and
// must keep the order in which the old ones do:
//
//   - a handler's pad serves only one *stretch* of code, within which no local changes type;
//   - a branch's pad follows the branch, where it would otherwise stand before the target;
//   - what goes into an added local is cast to Object first.
#pragma once

#include <cstdint>
#include <vector>

#include "recorder/instrument/plan/method_body.h"

namespace qtrtrace::instrument {

// The number of each instruction's stretch. Empty if the whole method is one.
std::vector<uint32_t> FindStretches(const MethodBody& body);

}  // namespace qtrtrace::instrument
