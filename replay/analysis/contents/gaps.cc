#include "qtrtrace/command.h"
#include "qtrtrace/table_builder.h"

namespace qtrtrace {
namespace {

absl::Status RunGaps(CommandContext& context) {
  TableBuilder table({{{"subject", ColumnType::kText}, {"reason", ColumnType::kName}}},
                     context.sink);
  for (const Gap& gap : context.definitions().gaps) table.AddRow(gap.subject, gap.reason);
  return table.Finish();
}

const CommandRegistration kGapsCommand({
    .name = "gaps",
    .summary = "What the trace could not record, and why",
    .run = RunGaps,
});

}  // namespace
}  // namespace qtrtrace
