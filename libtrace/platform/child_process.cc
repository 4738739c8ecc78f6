#include "libtrace/platform/child_process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstdlib>

#include "absl/strings/str_cat.h"

namespace qtrtrace {
namespace {

// Job control is left out: it reaches the whole process group, and must stop this process too.
sigset_t HeldSignals() {
  sigset_t signals;
  sigfillset(&signals);
  for (const int signal : {SIGTSTP, SIGTTIN, SIGTTOU, SIGCONT}) sigdelset(&signals, signal);
  return signals;
}

// The terminal sends these to the whole foreground group, so the child has its own already.
bool CameFromTerminal(const siginfo_t& info) {
  return info.si_code == SI_KERNEL &&
         (info.si_signo == SIGINT || info.si_signo == SIGQUIT || info.si_signo == SIGWINCH);
}

std::vector<char*> NullTerminated(const std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  pointers.reserve(strings.size() + 1);
  for (const std::string& text : strings) pointers.push_back(const_cast<char*>(text.c_str()));
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

absl::StatusOr<ProcessId> StartChild(const std::vector<std::string>& command,
                                     const Environment& environment) {
  std::vector<std::string> variables;
  for (const auto& [name, value] : environment) variables.push_back(absl::StrCat(name, "=", value));

  // A successful exec closes this pipe; a failed one sends its errno through it.
  std::array<int, 2> failure{};
  if (pipe2(failure.data(), O_CLOEXEC) != 0) return absl::ErrnoToStatus(errno, "pipe");

  const sigset_t held = HeldSignals();
  sigset_t inherited_mask;
  sigprocmask(SIG_BLOCK, &held, &inherited_mask);
  const sighandler_t inherited_handler = std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::signal(SIGCHLD, inherited_handler);
    sigprocmask(SIG_SETMASK, &inherited_mask, nullptr);
    execvpe(command.front().c_str(), NullTerminated(command).data(),
            NullTerminated(variables).data());
    const int error = errno;
    [[maybe_unused]] const ssize_t sent = write(failure[1], &error, sizeof error);
    _exit(EXIT_FAILURE);
  }
  int error = errno;
  close(failure[1]);
  const bool failed = child < 0 || read(failure[0], &error, sizeof error) > 0;
  close(failure[0]);
  if (failed) return absl::ErrnoToStatus(error, absl::StrCat("cannot run ", command.front()));

  // A pipeline must see the child close these.
  close(STDIN_FILENO);
  close(STDOUT_FILENO);
  return child;
}

Exit AwaitChild(ProcessId child) {
  const sigset_t held = HeldSignals();
  int status = 0;
  while (waitpid(child, &status, WNOHANG) == 0) {
    siginfo_t info;
    const int signal = sigwaitinfo(&held, &info);
    if (signal > 0 && signal != SIGCHLD && !CameFromTerminal(info)) kill(child, signal);
  }
  return WIFSIGNALED(status) ? Exit{.signal = WTERMSIG(status)} : Exit{WEXITSTATUS(status)};
}

void DieBySignal(int signal) {
  const rlimit no_core_file{};  // It would replace the child's.
  setrlimit(RLIMIT_CORE, &no_core_file);
  std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  sigprocmask(SIG_UNBLOCK, &only, nullptr);
  std::raise(signal);
  _exit(128 + signal);  // The first process of a container cannot signal itself.
}

bool SucceedsQuietly(const std::vector<std::string>& command) {
  posix_spawn_file_actions_t quiet;
  posix_spawn_file_actions_init(&quiet);
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    posix_spawn_file_actions_addopen(&quiet, stream, "/dev/null", O_WRONLY, 0);
  }
  pid_t process = 0;
  const int error = posix_spawnp(&process, command.front().c_str(), &quiet, nullptr,
                                 NullTerminated(command).data(), NullTerminated({}).data());
  posix_spawn_file_actions_destroy(&quiet);
  int status = -1;
  return error == 0 && waitpid(process, &status, 0) == process && status == 0;
}

}  // namespace qtrtrace
