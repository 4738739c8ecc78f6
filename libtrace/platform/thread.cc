#include "libtrace/platform/thread.h"

#include <linux/membarrier.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <csignal>
#include <mutex>
#include <thread>
#include <utility>

#include "libtrace/platform/memory.h"

namespace qtrtrace {

void StartBackgroundThread(const char* name, std::function<void()> body) {
  sigset_t blocked;
  sigset_t previous;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &previous);
  std::thread thread(std::move(body));
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  pthread_setname_np(thread.native_handle(), name);
  thread.detach();
}

void FenceAllThreads() {
  const auto ask = [](int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; };
  static const bool is_registered = ask(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED);
  if (is_registered && ask(MEMBARRIER_CMD_PRIVATE_EXPEDITED)) return;

  // Sandboxes may forbid that call. Taking away a page that is in use interrupts every core too.
  static std::mutex mutex;
  static void* const page = ReservePages(1);
  const std::lock_guard lock(mutex);
  if (page == nullptr || mprotect(page, 1, PROT_READ | PROT_WRITE) != 0) return;
  *static_cast<volatile char*>(page) = 1;
  mprotect(page, 1, PROT_NONE);
}

StackBounds CurrentStackBounds() {
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) != 0) return {};
  void* low = nullptr;
  size_t size = 0;
  pthread_attr_getstack(&attributes, &low, &size);
  pthread_attr_destroy(&attributes);
  return {reinterpret_cast<uintptr_t>(low), reinterpret_cast<uintptr_t>(low) + size};
}

}  // namespace qtrtrace
