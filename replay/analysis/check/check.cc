// check: fails a build whose memory has got worse than its baseline.

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <fstream>
#include <optional>
#include <sstream>
#include <string>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "qtrtrace/command.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/analysis/check/findings.h"
#include "replay/analysis/check/footprints.h"
#include "replay/analysis/check/junit_xml.h"
#include "replay/analysis/check/leak_faults.h"
#include "replay/analysis/common/amounts.h"
#include "replay/query/output_file.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

constexpr size_t kFailuresSpelledOut = 10;

// Empty if there is none yet. Any other file is refused, so that --update cannot destroy it.
absl::StatusOr<std::optional<Baseline>> LoadBaseline(const std::string& path) {
  std::error_code error;
  const uintmax_t size = std::filesystem::file_size(path, error);
  if (error == std::errc::no_such_file_or_directory || size == 0) return std::nullopt;
  std::ifstream in(path, std::ios::binary);
  std::ostringstream text;
  if (error || !(text << in.rdbuf())) return absl::UnavailableError("cannot read " + path);
  absl::StatusOr<Baseline> baseline = ParseBaseline(text.view());
  if (baseline.ok()) return *std::move(baseline);
  return absl::DataLossError(absl::StrCat(path, " is no baseline: ", baseline.status().message(),
                                          ". Correct it, or remove it and run with --update"));
}

absl::StatusOr<Tolerance> ToleranceOfOptions(const CommandContext& context) {
  Tolerance tolerance;
  for (const Measure measure : kMeasures) {
    const char* option = measure == kPeakBytes ? "peak_tolerance" : "tolerance";
    if (!context.Has(option)) continue;
    if (context.Real(option) < 0 || std::isnan(context.Real(option))) {
      return absl::InvalidArgumentError("a tolerance must be a percentage, 0 or more");
    }
    tolerance.percent[measure] = context.Real(option);
  }
  if (context.Has("slack")) tolerance.slack_bytes = context.Integer("slack");
  return tolerance;
}

// The traces of one run, measured.
struct CheckedRun {
  Footprints footprints;
  std::vector<CheckFinding> faults;  // Those that need no baseline.
};

absl::Status AddTraceToRun(CommandContext& context, bool no_leaks, CheckedRun& run) {
  if (!context.trace().losses().complete) {
    run.faults.push_back({.verdict = Verdict::kIncomplete,
                          .fails = true,
                          .subject = context.trace().path().string()});
  }
  QTR_ASSIGN_OR_RETURN(const Footprints footprints, MeasureFootprints(context));
  AddFootprints(footprints, run.footprints);
  return no_leaks ? AddLeakFaults(context, run.faults) : absl::OkStatus();
}

absl::StatusOr<CheckedRun> MeasureRun(CommandContext& context, bool no_leaks) {
  std::vector<std::unique_ptr<TraceReader>> others;
  std::vector<const TraceReader*> traces = {context.reader};
  for (const std::string& path : context.Texts("more")) {
    QTR_ASSIGN_OR_RETURN(others.emplace_back(), TraceReader::Open(path));
    traces.push_back(others.back().get());
  }
  const auto has_labels = [](const TraceReader* trace) {
    return !trace->definitions().labels.empty();
  };
  const bool any_has_labels = std::ranges::any_of(traces, has_labels);

  CheckedRun run;
  Command for_another = *FindCommand("check");
  for_another.run = [&](CommandContext& other) { return AddTraceToRun(other, no_leaks, run); };
  for (const TraceReader* trace : traces) {
    if (any_has_labels && !has_labels(trace)) {
      context.sink.Note(absl::StrCat("Left out ", trace->path().string(), " (",
                                     trace->definitions().run->program, "), which has no spans."));
    } else if (trace == context.reader) {
      QTR_RETURN_IF_ERROR(AddTraceToRun(context, no_leaks, run));
    } else {
      QTR_RETURN_IF_ERROR(
          RunCommand(for_another, trace, context.arguments, context.sink, context.progress)
              .status());
    }
  }
  return run;
}

void NoteOutcome(std::span<const CheckFinding> findings, TableSink& sink) {
  size_t failures = 0;
  for (const CheckFinding& finding : findings) {
    if (finding.fails && ++failures <= kFailuresSpelledOut) sink.Note(finding.Sentence());
  }
  std::string counts;
  for (auto same = findings.begin(); same != findings.end();) {
    const auto next = std::ranges::upper_bound(findings, same->verdict, {}, &CheckFinding::verdict);
    absl::StrAppend(&counts, counts.empty() ? "" : ", ", next - same, " ",
                    std::string(NameOfVerdict(same->verdict)));
    same = next;
  }
  sink.Note(absl::StrCat(failures == 0 ? "Passed: " : "Failed: ", counts, "."));
}

absl::Status WriteCheckTable(const CommandContext& context,
                             std::span<const CheckFinding> findings) {
  TableBuilder table(
      {{NameColumn("span"), Vital(NameColumn("status")), Vital(NameColumn("measure")),
        Vital(BytesColumn("baseline")), Vital(BytesColumn("actual")), Vital(NameColumn("line")),
        BytesColumn("limit"), PercentColumn("change_percent"), Minor({"lines", ColumnType::kText}),
        Minor({"subject", ColumnType::kText})}},
      context.sink);
  const auto whole = [](std::optional<double> bytes) {
    constexpr double kLargest = 9e18;
    return bytes ? std::optional(std::llround(std::min(*bytes, kLargest))) : std::nullopt;
  };
  const auto text = [](bool has, std::string value) {
    return has ? std::optional(std::move(value)) : std::nullopt;
  };
  for (const CheckFinding& found : findings) {
    if (found.verdict == Verdict::kOk && !context.Flag("all")) continue;
    const bool has_lines = !found.lines.empty();
    table.AddRow(found.SpanName(), NameOfVerdict(found.verdict),
                 found.measure ? std::optional(kMeasureNames[*found.measure]) : std::nullopt,
                 whole(found.baseline), whole(found.actual),
                 text(has_lines, has_lines ? found.lines.front().line : ""), whole(found.limit),
                 found.baseline && found.actual
                     ? Percent(*found.actual - *found.baseline, *found.baseline)
                     : std::nullopt,
                 text(has_lines, found.ListLines()), text(!found.subject.empty(), found.subject));
  }
  return table.Finish();
}

absl::Status RefuseClashingReport(const CommandContext& context) {
  std::vector<std::string> inputs = context.Texts("more");
  inputs.push_back(context.Text("baseline"));
  std::error_code ignored;
  const auto resolve = [&](const std::string& path) {
    return std::filesystem::weakly_canonical(std::filesystem::absolute(path, ignored), ignored);
  };
  for (const std::string& input : inputs) {
    if (context.Has("junit") && resolve(input) == resolve(context.Text("junit"))) {
      return absl::InvalidArgumentError("--junit would replace " + input + "; choose another file");
    }
  }
  return absl::OkStatus();
}

absl::Status UpdateBaseline(const CommandContext& context, Baseline baseline, CheckedRun run) {
  for (const CheckFinding& fault : run.faults) {
    if (fault.verdict != Verdict::kIncomplete) continue;
    return absl::FailedPreconditionError(fault.Sentence() + " The baseline was not written");
  }
  baseline.footprints = std::move(run.footprints);
  const std::string path = context.Text("baseline");
  QTR_RETURN_IF_ERROR(ReplaceOutputFile(context, path, [&](std::ostream& out) {
    WriteBaseline(baseline, out);
    return absl::OkStatus();
  }));
  context.sink.Note(absl::StrCat(
      "Wrote ", path, ". Names of spans in it: ", baseline.footprints.spans.size(), "."));
  return absl::OkStatus();
}

absl::Status RunCheck(CommandContext& context) {
  const bool updates = context.Flag("update");
  QTR_RETURN_IF_ERROR(RefuseClashingReport(context));
  QTR_ASSIGN_OR_RETURN(const Tolerance tolerance, ToleranceOfOptions(context));
  QTR_ASSIGN_OR_RETURN(const std::optional<Baseline> old, LoadBaseline(context.Text("baseline")));
  if (!old && !updates) {
    return absl::NotFoundError("there is no baseline " + context.Text("baseline") +
                               "; --update writes it");
  }
  Baseline baseline = old.value_or(Baseline());
  baseline.tolerance = tolerance.Or(baseline.tolerance);
  baseline.no_leaks |= context.Flag("no_leaks");
  QTR_ASSIGN_OR_RETURN(CheckedRun run, MeasureRun(context, baseline.no_leaks));

  if (!old) baseline.footprints = run.footprints;
  std::vector<CheckFinding> findings =
      CompareWithBaseline(baseline, run.footprints, context.Flag("strict"));
  // An update accepts the figures, but no baseline can excuse a leak.
  for (CheckFinding& finding : findings) finding.fails &= !updates;
  findings.insert(findings.end(), run.faults.begin(), run.faults.end());
  std::ranges::stable_sort(findings, {}, &CheckFinding::verdict);
  context.passed = std::ranges::none_of(findings, &CheckFinding::fails);

  if (updates) QTR_RETURN_IF_ERROR(UpdateBaseline(context, std::move(baseline), std::move(run)));
  if (context.Has("junit")) {
    QTR_RETURN_IF_ERROR(ReplaceOutputFile(context, context.Text("junit"), [&](std::ostream& out) {
      WriteJunitXml(findings, out);
      return absl::OkStatus();
    }));
  }
  if (!updates || !context.passed) NoteOutcome(findings, context.sink);
  return WriteCheckTable(context, findings);
}

const CommandRegistration kCheckCommand({
    .name = "check",
    .summary = "Compares a run with a baseline, and fails if its memory got worse",
    .description =
        "It compares the bytes allocated, the bytes kept and the peak, for each name of spans and "
        "for the whole run. A figure is `worse` if it exceeds the baseline by more than both the "
        "tolerance and the slack; the exit status is then 1, and `lines` are those that grew. "
        "--update keeps the baseline's tolerances, and stores those given with it.",
    .options =
        {{.name = "baseline",
          .type = OptionType::kPath,
          .help = "The baseline, a JSON file",
          .required = true},
         {.name = "more",
          .type = OptionType::kPaths,
          .help = "The traces of the run's other JVMs",
          .positional = true},
         {.name = "update", .type = OptionType::kFlag, .help = "Write the baseline from this run"},
         {.name = "tolerance",
          .type = OptionType::kReal,
          .help = "By how many percent bytes allocated and kept may grow (default: the "
                  "baseline's, at first 5)"},
         {.name = "peak_tolerance",
          .type = OptionType::kReal,
          .help = "The same for peaks (default: the baseline's, at first 20)"},
         {.name = "slack",
          .type = OptionType::kInteger,
          .help = "Growth in bytes that always passes (default: the baseline's, at first 65536)"},
         {.name = "no_leaks", .type = OptionType::kFlag, .help = "Also fail if `leaks` finds any"},
         {.name = "strict",
          .type = OptionType::kFlag,
          .help = "Also fail if a span is new or has gone"},
         {.name = "junit",
          .type = OptionType::kPath,
          .help = "Write the result to this file as JUnit XML"},
         {.name = "all", .type = OptionType::kFlag, .help = "Also list the figures that are ok"}},
    .filters = kObjectFilters,
    .run = RunCheck,
});

}  // namespace
}  // namespace qtrtrace
