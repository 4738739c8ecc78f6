// Lets a process answer requests from other processes of its own user. The socket is local, is
// named after the process id, and leaves no file behind.
#pragma once

#include <string>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/statusor.h"
#include "libtrace/platform/process.h"

namespace qtrtrace {

inline constexpr size_t kLongestRequest = 4096;

class ControlListener {
 public:
  using Handler = absl::FunctionRef<absl::StatusOr<std::string>(std::string_view request)>;

  static absl::StatusOr<ControlListener> Open();

  ControlListener(ControlListener&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ControlListener& operator=(ControlListener&&) = delete;
  ~ControlListener();

  // Answers a request, if one is waiting.
  void Serve(Handler handler) const;

 private:
  explicit ControlListener(int descriptor) : descriptor_(descriptor) {}

  int descriptor_;
};

// Waits for the answer. If the process does not listen and has one child, as a launcher does, the
// request goes there. NotFound if none listens.
absl::StatusOr<std::string> AskProcess(ProcessId process, std::string_view request);

}  // namespace qtrtrace
