#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <future>
#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/analysis/common/amounts.h"
#include "replay/analysis/lifetime/sites.h"
#include "replay/query/options.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

constexpr std::array kComparedFigures = {"objects", "bytes", "peak_live_bytes"};
enum ComparedFigure : uint8_t { kComparedObjects, kComparedBytes, kComparedPeak };

using Figures = std::array<int64_t, kComparedFigures.size()>;
using Comparison = std::map<std::vector<std::string>, std::array<Figures, 2>>;

// The JVM names a lambda's class by a serial number and an address, which differ between runs.
std::string WithoutRunDetails(std::string name) {
  if (const size_t slash = name.find('/'); slash != std::string::npos) {
    name.erase(slash, name.find_first_of(".[", slash) - slash);
  }
  constexpr std::string_view kLambda = "$$Lambda";
  if (const size_t lambda = name.find(kLambda); lambda != std::string::npos) {
    const size_t serial = lambda + kLambda.size();
    name.erase(serial, name.find_first_of(".[", serial) - serial);
  }
  return name;
}

absl::Status RunCensus(CommandContext& context, bool merges_lines) {
  const std::string by = context.Text("by");
  Grouping grouping(context, by == "method" ? "site" : by, merges_lines || by == "method");
  Demographics demographics(context, grouping, {});
  QTR_RETURN_IF_ERROR(context.Replay(demographics).status());
  return demographics.Write({}, context.sink);
}

// The two traces' tables, which are made side by side.
absl::StatusOr<std::array<Table, 2>> CountBoth(const CommandContext& context,
                                               const TraceReader& other, bool merges_lines) {
  Command census = *FindCommand("diff");
  census.run = [=](CommandContext& one) { return RunCensus(one, merges_lines); };
  std::array<Table, 2> tables;
  std::atomic<bool> cancelled = false;
  std::atomic<double> second_done = 0;
  std::future<absl::StatusOr<bool>> second = std::async(std::launch::async, [&] {
    return RunCommand(census, &other, context.arguments, tables[1],
                      [&](std::string_view /*stage*/, double fraction) {
                        second_done = fraction;
                        return !cancelled;
                      });
  });
  absl::Status status =
      RunCommand(census, context.reader, context.arguments, tables[0], context.progress).status();
  while (status.ok() &&
         second.wait_for(std::chrono::milliseconds(20)) != std::future_status::ready) {
    status = ReportProgress(context.progress, "Replaying the second trace", second_done);
  }
  cancelled = true;
  if (const absl::Status of_other = second.get().status(); !of_other.ok()) {
    status.Update({of_other.code(),
                   other.path().filename().string() + ": " + std::string(of_other.message())});
  }
  QTR_RETURN_IF_ERROR(status);
  return tables;
}

void AddRun(const Table& table, size_t side, std::span<const std::string> keys, bool merges_lines,
            Comparison& comparison) {
  for (size_t row = 0; row < table.rows(); ++row) {
    std::vector<std::string> names;
    for (const std::string& key : keys) {
      std::string_view name =
          table
              .Get<std::string_view>(
                  row, key == "method" || (merges_lines && key == "line") ? "site" : key)
              .value_or("");
      if (key == "method") name = name.substr(0, name.find_last_of(":@"));
      names.push_back(WithoutRunDetails(std::string(name)));
    }
    Figures& figures = comparison[std::move(names)][side];
    for (size_t i = 0; i < figures.size(); ++i) {
      figures[i] += *table.Get<int64_t>(row, kComparedFigures[i]);
    }
  }
}

absl::Status RunDiff(CommandContext& context) {
  QTR_ASSIGN_OR_RETURN(const std::unique_ptr<TraceReader> other,
                       TraceReader::Open(context.Text("other")));
  std::vector<std::string> keys = {context.Text("by")};
  if (keys.front() == "site" || keys.front() == "method") keys.emplace_back("type");
  if (keys.front() == "site") keys.insert(keys.begin(), "line");
  const bool has_stacks = context.definitions().run->has_stacks;
  const bool other_has_stacks = other->definitions().run->has_stacks;
  if (context.Text("by") == "line" && has_stacks != other_has_stacks) {
    return absl::FailedPreconditionError(
        "only one of the traces has stacks, so their lines differ; compare --by site");
  }
  const bool merges_lines = context.Text("by") == "site" && !(has_stacks && other_has_stacks);
  Comparison comparison;
  QTR_ASSIGN_OR_RETURN(const auto tables, CountBoth(context, *other, merges_lines));
  for (size_t side = 0; side < tables.size(); ++side)
    AddRun(tables[side], side, keys, merges_lines, comparison);
  // The first trace's losses have been noted already.
  const bool has_lines = context.Text("by") == "line" || (keys.front() == "line" && !merges_lines);
  const std::string guess = has_lines ? context.lines().note() : "";
  for (const std::string& note : tables[1].notes()) {
    if (note == guess) continue;
    context.sink.Note(other->path().filename().string() + ": " + note);
  }

  const std::vector<std::pair<std::vector<std::string>, std::array<Figures, 2>>> rows(
      comparison.begin(), comparison.end());
  const auto change = [&](uint32_t row, ComparedFigure figure) {
    return rows[row].second[1][figure] - rows[row].second[0][figure];
  };
  std::vector<uint32_t> order = Rank(
      rows.size(),
      [&](uint32_t row) {
        return std::max(std::abs(change(row, kComparedBytes)),
                        std::abs(change(row, kComparedPeak)));
      },
      [&](uint32_t row) { return rows[row].second[0] != rows[row].second[1]; });
  RowLimit::Of(context).Apply(order, context.sink);

  TableSchema schema;
  for (const std::string& key : keys) schema.columns.push_back(Vital(NameColumn(key)));
  for (const std::string figure : kComparedFigures) {
    const Unit unit = figure == "objects" ? Unit::kCount : Unit::kBytes;
    schema.columns.push_back(Minor(IntegerColumn(figure, unit)));
    const Column change_column = IntegerColumn(figure + "_change", unit);
    schema.columns.push_back(figure == "objects" ? change_column : Vital(change_column));
  }
  TableBuilder table(std::move(schema), context.sink);
  for (const uint32_t row : order) {
    for (const std::string& name : rows[row].first) table.Add(name);
    for (const ComparedFigure figure : {kComparedObjects, kComparedBytes, kComparedPeak}) {
      table.Add(rows[row].second[1][figure]);
      table.Add(change(row, figure));
    }
    table.EndRow();
  }
  return table.Finish();
}

const CommandRegistration kDiffCommand({
    .name = "diff",
    .summary = "What changed between two runs",
    .description = "The second run's figures and their change from the first, largest change in "
                   "bytes or peak first. What did not change is left out. Compare by method if "
                   "lines have moved.",
    .options = {{.name = "other",
                 .type = OptionType::kPath,
                 .help = "The trace of the second run",
                 .required = true,
                 .positional = true},
                ByOption("What a row stands for", {"site", "line", "method", "type"}),
                RowLimit::option()},
    .filters = kObjectFilters,
    .run = RunDiff,
});

}  // namespace
}  // namespace qtrtrace
