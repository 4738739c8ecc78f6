#pragma once

#include <pthread.h>

#include <csignal>
#include <thread>
#include <utility>

namespace qtrtrace::agent {

// Starts a thread that the JVM knows nothing of, and that runs until the process ends. It takes no
// signals that are meant for the program, and a write past a file size limit fails with an error.
template <typename Body>
void StartBackgroundThread(const char* name, Body body) {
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

}  // namespace qtrtrace::agent
