// What std::filesystem cannot do with a path.
#pragma once

#include <filesystem>
#include <system_error>

#include "absl/status/statusor.h"

namespace qtrtrace {

bool IsReadable(const std::filesystem::path& file);
// Why no file could be made in the folder, if so.
std::error_code CheckWritableFolder(const std::filesystem::path& folder);

// Fails if the path exists.
std::error_code MakeEmptyFile(const std::filesystem::path& path);
// An empty file whose name starts with `prefix`. It and the folder below are for this user alone.
absl::StatusOr<std::filesystem::path> MakeUniqueFile(const std::filesystem::path& prefix);
absl::Status MakePrivateFolder(const std::filesystem::path& folder);

// Until the matching call below, a signal that asks this process to end first removes the file or
// empty folder, latest first. Signals that the program handles or ignores are left to it.
void RemoveOnSignal(const std::filesystem::path& path);
void KeepOnSignal(const std::filesystem::path& path);

}  // namespace qtrtrace
