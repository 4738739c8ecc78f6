#include "libtrace/platform/socket/control_socket.h"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <optional>
#include <system_error>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/str_cat.h"
#include "libtrace/platform/file.h"

namespace qtrtrace {
namespace {

// An answer begins with one of these.
constexpr char kDone = '+';
constexpr char kRefused = '-';

absl::Status SocketError(const char* action) {
  return absl::UnavailableError(
      absl::StrCat("cannot ", action, " a local socket: ", std::generic_category().message(errno)));
}

int NewSocket(int flags) {
  const int descriptor = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | flags, 0);
  return descriptor < 0 ? descriptor : AboveStandardStreams(descriptor);
}

// Containers may share these names and still number their processes apart.
template <typename Call>
bool WithAddressOf(ProcessId process, int descriptor, Call call) {
  struct stat numbering{};
  stat("/proc/self/ns/pid", &numbering);
  const std::string name = absl::StrCat("qtrtrace-", numbering.st_ino, "-", process);
  sockaddr_un address = {.sun_family = AF_UNIX};
  const size_t length =
      offsetof(sockaddr_un, sun_path) + 1 + name.copy(address.sun_path + 1, name.size());
  return call(descriptor, reinterpret_cast<const sockaddr*>(&address), length) == 0;
}

std::optional<ProcessId> PeerOfOwnUser(int descriptor) {
  ucred peer = {};
  socklen_t size = sizeof peer;
  const bool is_own =
      getsockopt(descriptor, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == geteuid();
  return is_own ? std::optional(peer.pid) : std::nullopt;
}

void Send(int descriptor, std::string_view message) {
  send(descriptor, message.data(), message.size(), MSG_NOSIGNAL);
}

// Empty if none comes.
std::string Receive(int descriptor) {
  std::string message(2 * kLongestRequest, '\0');
  const ssize_t size = TEMP_FAILURE_RETRY(recv(descriptor, message.data(), message.size(), 0));
  message.resize(std::max<ssize_t>(size, 0));
  return message;
}

std::optional<ProcessId> OnlyChildOf(ProcessId process) {
  std::ifstream children(absl::StrCat("/proc/", process, "/task/", process, "/children"));
  ProcessId first = 0;
  ProcessId second = 0;
  return children >> first && !(children >> second) ? std::optional(first) : std::nullopt;
}

}  // namespace

absl::StatusOr<ControlListener> ControlListener::Open() {
  constexpr int kBacklog = 16;
  ControlListener listener(NewSocket(SOCK_NONBLOCK));
  if (!WithAddressOf(CurrentProcessId(), listener.descriptor_, bind) ||
      listen(listener.descriptor_, kBacklog) != 0)
    return SocketError("listen on");
  return listener;
}

ControlListener::~ControlListener() {
  if (descriptor_ >= 0) close(descriptor_);
}

void ControlListener::Serve(Handler handler) const {
  const int accepted = accept4(descriptor_, nullptr, nullptr, SOCK_CLOEXEC);
  if (accepted < 0) return;
  const int client = AboveStandardStreams(accepted);
  const absl::Cleanup hang_up = [client] { close(client); };
  if (!PeerOfOwnUser(client)) return;
  const timeval patience = {.tv_sec = 1};
  setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const absl::StatusOr<std::string> answer = handler(Receive(client));
  Send(client, answer.ok() ? kDone + *answer : kRefused + std::string(answer.status().message()));
}

absl::StatusOr<std::string> AskProcess(ProcessId process, std::string_view request) {
  if (request.size() > kLongestRequest)
    return absl::InvalidArgumentError(
        absl::StrCat("the request is over ", kLongestRequest, " bytes long"));
  const int descriptor = NewSocket(0);
  if (descriptor < 0) return SocketError("open");
  const absl::Cleanup hang_up = [descriptor] { close(descriptor); };
  while (!WithAddressOf(process, descriptor, connect)) {
    const std::optional<ProcessId> child = OnlyChildOf(process);
    if (!child) return absl::NotFoundError("it is no JVM that runs under the agent");
    process = *child;
  }
  if (PeerOfOwnUser(descriptor) != process)
    return absl::PermissionDeniedError("it belongs to another user");
  Send(descriptor, request);
  const std::string answer = Receive(descriptor);
  if (answer.empty()) return absl::UnavailableError("it ended before it answered");
  if (answer[0] != kDone) return absl::FailedPreconditionError(answer.substr(1));
  return answer.substr(1);
}

}  // namespace qtrtrace
