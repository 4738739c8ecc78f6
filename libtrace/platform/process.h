// This process, and its standard streams.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>

namespace qtrtrace {

using ProcessId = int;
using Environment = std::map<std::string, std::string>;

ProcessId CurrentProcessId();
Environment CurrentEnvironment();
std::filesystem::path CurrentExecutable();  // Empty if it cannot be found.

enum class Stream : uint8_t { kOutput = 1, kError = 2 };

bool IsTerminal(Stream stream);
size_t TerminalColumns(Stream stream);  // 0 if it is no terminal, or does not say.
bool CanSeek(Stream stream);            // A file can, and a pipe cannot.

// These write a line at once, as other processes may share the file, and ignore failure.
void WriteLine(Stream stream, std::string_view line);
void AppendLine(const std::filesystem::path& existing_file, std::string_view line);

}  // namespace qtrtrace
