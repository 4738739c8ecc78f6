#pragma once

namespace qtrtrace::agent {

// What each thread's stack size is multiplied by. Probes and their temporaries make frames larger,
// and keep the compilers from inlining as much.
inline constexpr int kStackGrowth = 4;

}  // namespace qtrtrace::agent
