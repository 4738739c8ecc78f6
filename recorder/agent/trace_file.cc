#include "recorder/agent/trace_file.h"

#include "libtrace/platform/process.h"

namespace qtrtrace::agent {

absl::StatusOr<std::unique_ptr<TraceWriter>> TraceFiles::CreateFirst() {
  std::filesystem::path& path = first_ = options_.file;
  std::error_code error;
  const bool replaces = options_.force || (!options_.force_token.empty() &&
                                           std::filesystem::remove(options_.force_token, error));
  // Whoever has the old file open keeps it whole, and a symbolic link leads to the new one.
  if (replaces && std::filesystem::is_regular_file(path, error))
    std::filesystem::remove(std::filesystem::canonical(path, error), error);
  auto writer = TraceWriter::Create(path, {.overwrite = replaces});
  if (options_.siblings && absl::IsAlreadyExists(writer.status())) {
    path.replace_extension(std::to_string(CurrentProcessId()) + path.extension().string());
    writer = TraceWriter::Create(path, {});
  }
  return writer;
}

absl::StatusOr<std::unique_ptr<TraceWriter>> TraceFiles::Create() {
  const std::lock_guard lock(mutex_);
  for (int number = count_ + 1;; ++number) {
    std::filesystem::path path = first_;
    path.replace_filename(first_.stem().string() + "-" + std::to_string(number) +
                          first_.extension().string());
    auto writer = number == 1 ? CreateFirst() : TraceWriter::Create(path, {});
    if (number > 1 && absl::IsAlreadyExists(writer.status())) continue;
    if (writer.ok()) {
      count_ = number;
      latest_ = number == 1 ? first_ : path;
    }
    return writer;
  }
}

std::string TraceFiles::latest() const {
  const std::lock_guard lock(mutex_);
  return latest_;
}

}  // namespace qtrtrace::agent
