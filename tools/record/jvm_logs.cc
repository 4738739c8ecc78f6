#include "tools/record/jvm_logs.h"

#include <set>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "libtrace/platform/child_process.h"
#include "libtrace/platform/paths.h"
#include "qtrtrace/import.h"

namespace qtrtrace {

absl::Status JvmLogs::Enable(const std::vector<std::string>& kinds,
                             const std::filesystem::path& folder,
                             std::vector<std::string>& command) {
  std::vector<std::string> options;
  for (const std::string& kind : std::set(kinds.begin(), kinds.end())) {
    const std::string file = files_.emplace_back(folder / kind).string();
    if (kind == "jit") {
      options.insert(options.end(), {"-XX:+UnlockDiagnosticVMOptions", "-XX:+LogCompilation",
                                     "-XX:LogFile=" + file});
    } else if (kind == "jfr") {
      options.push_back("-XX:StartFlightRecording=settings=profile,dumponexit=true,filename=" +
                        file);
      // JFR announces itself on the program's stdout. Older JDKs cannot be told not to.
      const std::string silence = "-Xlog:jfr+startup=off";
      if (SucceedsQuietly({command.front(), silence, "-version"})) options.push_back(silence);
    } else {
      return absl::InvalidArgumentError("--with takes jfr and jit, not " + kind);
    }
  }
  // The logs hold the command line, and with it any secrets.
  if (absl::Status status = MakePrivateFolder(folder); !status.ok()) return status;
  folder_ = folder;
  command.insert(command.begin() + 1, options.begin(), options.end());
  return absl::OkStatus();
}

absl::Status JvmLogs::FoldInto(const std::filesystem::path& trace) const {
  absl::Status status;
  std::vector<std::filesystem::path> inputs = {trace};
  for (const std::filesystem::path& file : files_) {
    std::error_code error;
    if (std::filesystem::file_size(file, error) > 0 && !error) {
      inputs.push_back(file);
    } else {
      status = absl::DataLossError("the JVM wrote no " + file.filename().string() + " log");
    }
  }
  if (inputs.size() > 1) status.Update(Import(inputs, trace, {.overwrite = true}).status());
  if (status.ok()) return status;
  return absl::DataLossError(absl::StrCat(trace.string(), " lacks a log: ", status.message()));
}

void JvmLogs::Remove() {
  std::error_code ignored;
  if (!folder_.empty()) std::filesystem::remove_all(std::exchange(folder_, {}), ignored);
}

}  // namespace qtrtrace
