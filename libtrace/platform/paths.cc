#include "libtrace/platform/paths.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <string>
#include <vector>

namespace qtrtrace {
namespace {

std::error_code LastError() { return {errno, std::generic_category()}; }

constexpr int kEndingSignals[] = {SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ};

struct Doomed {
  pid_t owner = getpid();  // A forked child must leave its parent's files alone.
  std::vector<std::string> paths;
};

// A handler can take no lock, so it takes the list itself, which is replaced and never changed.
std::atomic<const Doomed*> published_doomed = nullptr;
std::atomic<bool> is_removing = false;

void RemoveDoomed(int signal) {
  // A second signal must not end the process while another thread is still at work here.
  if (is_removing.exchange(true)) return;
  const Doomed* doomed = published_doomed.exchange(nullptr);
  if (doomed != nullptr && doomed->owner == getpid()) {
    for (const std::string& path : doomed->paths) {
      if (unlink(path.c_str()) != 0) rmdir(path.c_str());
    }
  }
  std::signal(signal, SIG_DFL);
  std::raise(signal);
}

void ReplaceHandlers(sighandler_t expected, sighandler_t replacement) {
  for (const int signal : kEndingSignals) {
    struct sigaction action = {};
    if (sigaction(signal, nullptr, &action) != 0 || action.sa_handler != expected) continue;
    action.sa_handler = replacement;
    sigfillset(&action.sa_mask);
    sigaction(signal, &action, nullptr);
  }
}

void SetDoomed(const std::string& path, bool is_doomed) {
  static std::mutex mutex;
  static std::vector<std::string> paths;
  const std::lock_guard lock(mutex);
  std::erase(paths, path);
  if (is_doomed) paths.insert(paths.begin(), path);
  delete published_doomed.exchange(paths.empty() ? nullptr : new Doomed{.paths = paths});
  paths.empty() ? ReplaceHandlers(RemoveDoomed, SIG_DFL) : ReplaceHandlers(SIG_DFL, RemoveDoomed);
}

}  // namespace

bool IsReadable(const std::filesystem::path& file) { return access(file.c_str(), R_OK) == 0; }

std::error_code CheckWritableFolder(const std::filesystem::path& folder) {
  return access((folder / ".").c_str(), W_OK | X_OK) == 0 ? std::error_code() : LastError();
}

std::error_code MakeEmptyFile(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) return LastError();
  close(descriptor);
  return {};
}

absl::StatusOr<std::filesystem::path> MakeUniqueFile(const std::filesystem::path& prefix) {
  std::string name = prefix.string() + "XXXXXX";
  const int descriptor = mkstemp(name.data());
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot create " + name);
  close(descriptor);
  return name;
}

absl::Status MakePrivateFolder(const std::filesystem::path& folder) {
  if (mkdir(folder.c_str(), S_IRWXU) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot create " + folder.string());
}

void RemoveOnSignal(const std::filesystem::path& path) { SetDoomed(path, true); }
void KeepOnSignal(const std::filesystem::path& path) { SetDoomed(path, false); }

}  // namespace qtrtrace
