#include "replay/query/output_file.h"

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <utility>

#include "qtrtrace/staged_file.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace {
namespace {

absl::Status WriteStaged(const CommandContext& context, const std::string& path, bool overwrite,
                         absl::FunctionRef<absl::Status(std::ostream&)> write) {
  if (std::error_code ignored; std::filesystem::equivalent(path, context.trace().path(), ignored)) {
    return absl::InvalidArgumentError(path + " is the trace itself; choose another output");
  }
  QTR_ASSIGN_OR_RETURN(StagedFile file, StagedFile::Create(path, overwrite));
  std::ofstream out(file.temporary_path(), std::ios::binary);
  QTR_RETURN_IF_ERROR(write(out));
  out.close();
  if (!out) {
    return absl::UnavailableError("cannot write " + path + ": " +
                                  std::generic_category().message(errno));
  }
  return file.Commit();
}

}  // namespace

Option OutputOption(std::string help) {
  return {.name = "output",
          .type = OptionType::kPath,
          .help = std::move(help),
          .required = true,
          .short_name = 'o'};
}

Option ForceOption() {
  return {.name = "force", .type = OptionType::kFlag, .help = "Replace the output if it exists"};
}

absl::Status WriteOutputFile(const CommandContext& context,
                             absl::FunctionRef<absl::Status(std::ostream&)> write) {
  return WriteOutputFile(context, context.Text("output"), write);
}

absl::Status WriteOutputFile(const CommandContext& context, const std::string& path,
                             absl::FunctionRef<absl::Status(std::ostream&)> write) {
  return WriteStaged(context, path, context.Flag("force"), write);
}

absl::Status ReplaceOutputFile(const CommandContext& context, const std::string& path,
                               absl::FunctionRef<absl::Status(std::ostream&)> write) {
  return WriteStaged(context, path, /*overwrite=*/true, write);
}

}  // namespace qtrtrace
