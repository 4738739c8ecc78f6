#include <algorithm>
#include <filesystem>
#include <string>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/import.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/query/output_file.h"

namespace qtrtrace {
namespace {

// In the order of TextDialect.
std::vector<std::string> DialectNames() { return {"et1", "et2", "et3", "qtr"}; }

absl::Status RunImport(CommandContext& context) {
  ImportOptions options = {.overwrite = context.Flag("force"), .strict = context.Flag("strict")};
  if (context.Has("null_id")) options.null_id = context.Integer("null_id");
  if (context.Has("dialect")) {
    const std::vector<std::string> names = DialectNames();
    options.dialect =
        static_cast<TextDialect>(std::ranges::find(names, context.Text("dialect")) - names.begin());
  }
  const std::vector<std::string> texts = context.Texts("files");
  const std::vector<std::filesystem::path> inputs(texts.begin(), texts.end());
  QTR_ASSIGN_OR_RETURN(const auto files, Import(inputs, context.Text("output"), options));

  TableBuilder table({{{"file", ColumnType::kText},
                       {"format", ColumnType::kName},
                       {"complete", ColumnType::kBool}}},
                     context.sink);
  for (const ImportedFile& file : files) {
    for (const std::string& loss : file.losses) context.sink.Note(file.path.string() + ": " + loss);
    table.AddRow(file.path.string(), file.format, file.losses.empty());
  }
  return table.Finish();
}

const CommandRegistration kImportCommand({
    .name = "import",
    .summary = "Make a trace of JFR, OpenJ9, LogCompilation, Elephant Tracks or QTR-tool files",
    .description =
        "Formats are recognised by content, also when compressed. If one of the files is "
        "a trace, the logs join it on its time line.",
    .options = {{.name = "files",
                 .type = OptionType::kPaths,
                 .help = "The files to import",
                 .required = true,
                 .positional = true},
                OutputOption("The trace to write"),
                ForceOption(),
                {.name = "strict",
                 .type = OptionType::kFlag,
                 .help =
                     "Fail if a file is cut or has unreadable parts, instead of keeping the rest"},
                {.name = "dialect",
                 .help = "The dialect of a text trace, if it is mistaken",
                 .choices = DialectNames()},
                {.name = "null_id",
                 .type = OptionType::kInteger,
                 .help = "The id that stands for null in a QTR-tool trace, if it is mistaken"}},
    .takes_trace = false,
    .run = RunImport,
});

}  // namespace
}  // namespace qtrtrace
