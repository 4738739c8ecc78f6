#pragma once

#include <cstdint>
#include <functional>

namespace qtrtrace {

// Starts a thread that runs until the process ends. It takes no signals that are meant for the
// program, and a write past a file size limit fails with an error.
void StartBackgroundThread(const char* name, std::function<void()> body);

// Has the effect of a full memory fence on each thread of this process, so that they need none.
void FenceAllThreads();

struct StackBounds {
  uintptr_t low = 0;
  uintptr_t high = 0;
};

// The calling thread's; empty if they cannot be found.
StackBounds CurrentStackBounds();

}  // namespace qtrtrace
