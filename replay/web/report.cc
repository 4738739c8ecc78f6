#include <ostream>
#include <sstream>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "qtrtrace/locate.h"
#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_writers.h"
#include "replay/analysis/calls/profiler.h"
#include "replay/analysis/common/amounts.h"
#include "replay/analysis/common/late_start.h"
#include "replay/analysis/leaks/leaks.h"
#include "replay/analysis/lifetime/sites.h"
#include "replay/analysis/lifetime/survival.h"
#include "replay/analysis/lifetime/timeline.h"
#include "replay/query/output_file.h"
#include "replay/table/columns.h"
#include "replay/web/flame_graph.h"
#include "replay/web/page.h"

namespace qtrtrace {
namespace {

// These keep the page's size independent of the trace's.
constexpr size_t kReportPoints = 400;
constexpr size_t kReportTimelineTypes = 8;
constexpr size_t kReportSurvivalTypes = 4;
constexpr size_t kReportSites = 3000;
constexpr size_t kReportLines = 200;
constexpr size_t kReportLeaks = 200;
constexpr size_t kReportFlameFrames = 6000;

// Gathers tables into one JSON object that is safe inside a script element.
class PageData {
 public:
  // Returns the table's notes.
  std::string Add(const char* name, absl::FunctionRef<absl::Status(TableSink&)> write) {
    json_ << (json_.tellp() == 0 ? "{\"" : ",\"") << name << "\":";
    std::ostringstream notes;
    status_.Update(write(*MakeTableWriter(TableFormat::kJson, json_, notes)));
    return notes.str();
  }

  absl::StatusOr<std::string> Finish() const {
    QTR_RETURN_IF_ERROR(status_);
    return absl::StrReplaceAll(json_.str() + "}", {{"<", "\\u003c"}});
  }

 private:
  std::ostringstream json_;
  absl::Status status_;
};

absl::Status WriteRun(const CommandContext& context, const AllocationProfile& profile,
                      uint64_t peak_bytes, TableSink& sink) {
  const TraceReader& trace = context.trace();
  const Window& window = context.filter.window();
  const Window::Contents contents =
      window.is_whole() ? Window::Contents{.events = trace.event_count(),
                                           .threads = trace.definitions().threads.size()}
                        : window.contents();
  Amount allocated;
  for (const auto& sample : profile.samples) allocated += {sample.objects, sample.bytes};
  const RunInfo& run = *trace.definitions().run;
  const std::string file = trace.path().filename();
  TableBuilder table({{NameColumn("program"),
                       NameColumn("description"),
                       CountColumn("objects"),
                       BytesColumn("bytes"),
                       BytesColumn("peak_live_bytes"),
                       CountColumn("events"),
                       CountColumn("threads"),
                       {"has_callers", ColumnType::kBool}},
                      /*single_row=*/true},
                     sink);
  table.AddRow(run.program.empty() ? file : run.program,
               absl::StrCat(file, ", at detail ", std::string(NameOf(run.detail)),
                            run.jvm.empty() ? "" : ", on ", run.jvm),
               allocated.objects, allocated.bytes, peak_bytes, contents.events, contents.threads,
               run.has_stacks || run.detail >= Detail::kCalls);
  return table.Finish();
}

absl::Status WriteWarnings(const CommandContext& context, const ReplayTotals& totals,
                           TableSink& sink) {
  TableBuilder table({{NameColumn("text")}}, sink);
  if (!context.trace().losses().complete) table.AddRow(context.trace().losses().reason);
  if (totals.unknown != 0) {
    table.AddRow(absl::StrCat(
        "The deaths of ", totals.unknown,
        " objects are unknown. They count as live only while the trace shows them alive, so live "
        "bytes and lifetimes are lower bounds. Grey in a chart is what may be alive as well."));
  }
  if (const std::vector<Gap>& gaps = context.definitions().gaps; !gaps.empty()) {
    table.AddRow(absl::StrCat("Gaps in the recording: ", gaps.size(), ", such as ", gaps[0].subject,
                              ": ", gaps[0].reason));
  }
  for (const char* option : {"type", "site", "under", "thread"}) {
    if (context.Has(option)) table.AddRow(absl::StrCat("Only what --", option, " chose is shown."));
  }
  std::string window;
  for (const char* option : kWindowOptions) {
    if (context.Has(option)) absl::StrAppend(&window, " --", option, " ", context.Text(option));
  }
  if (!window.empty()) {
    table.AddRow("Only what is born in the window" + window +
                 " is shown. Survivors are those alive at its end.");
  }
  for (const std::string& note : context.filter.window().notes()) table.AddRow(note);
  if (const RunInfo& run = *context.definitions().run; run.late_by_nanos != 0) {
    table.AddRow(LateStartNote(run));
  }
  return table.Finish();
}

absl::Status WriteReport(CommandContext& context, std::ostream& out) {
  Grouping all(context, "all");
  Grouping types(context, "type");
  Grouping sites(context, "site");
  AllocatingFrames callers(context.definitions(), {});
  AllocatingFrames* const frames =
      context.definitions().run->detail >= Detail::kCalls ? &callers : nullptr;
  PeakFinder peak(context.filter.window());
  Demographics by_site(context, sites, {.frames = frames, .by_caller = frames != nullptr});
  Grouping lines(context, context.lines().knows_callers() ? "line" : "all");
  Demographics by_line(context, lines, {});
  Timeline timeline(context, types, Clock(), kReportPoints);
  Survival survival(context, all, Clock());
  Survival survival_by_type(context, types, Clock());
  std::vector<ReplayObserver*> observers = {&peak, &by_site, &timeline, &survival,
                                            &survival_by_type};
  const bool has_lines = lines.lines() != nullptr;
  if (has_lines) observers.insert(observers.begin(), &by_line);
  if (frames != nullptr) observers.insert(observers.begin(), frames);
  QTR_ASSIGN_OR_RETURN(const ReplayTotals totals, context.Replay(observers));
  LightPaths light;
  QTR_ASSIGN_OR_RETURN(const AllocationProfile profile, MakeProfile(context, {}, light));
  light.Note(profile, context.sink);

  PageData data;
  data.Add("run",
           [&](TableSink& sink) { return WriteRun(context, profile, peak.peak_bytes(), sink); });
  data.Add("warnings", [&](TableSink& sink) { return WriteWarnings(context, totals, sink); });
  data.Add("sites", [&](TableSink& sink) { return by_site.Write({kReportSites}, sink); });
  data.Add("lines", [&](TableSink& sink) { return by_line.Write({kReportLines}, sink); });
  data.Add("own_code", [&](TableSink& sink) {
    TableBuilder table({{NameColumn("text")}, /*single_row=*/true}, sink);
    table.AddRow(context.lines().note());
    return table.Finish();
  });
  data.Add("timeline", [&](TableSink& sink) { return timeline.Write(kReportTimelineTypes, sink); });
  data.Add("survival", [&](TableSink& sink) { return survival.Write(1, sink); });
  data.Add("survival_by_type",
           [&](TableSink& sink) { return survival_by_type.Write(kReportSurvivalTypes, sink); });
  const std::string leak_notes = data.Add("leaks", [&](TableSink& sink) {
    return WriteLeaks(context, kDefaultMinGrowth, {kReportLeaks}, sink);
  });
  data.Add("leak_notes", [&](TableSink& sink) {
    TableBuilder table({{NameColumn("text")}, /*single_row=*/true}, sink);
    table.AddRow(absl::StrReplaceAll(leak_notes, {{"note: ", ""}}));
    return table.Finish();
  });
  data.Add("flame",
           [&](TableSink& sink) { return WriteFlameGraph(profile, kReportFlameFrames, sink); });
  QTR_ASSIGN_OR_RETURN(const std::string json, data.Finish());

  constexpr std::string_view kPlaceholder = "{{data}}";
  const size_t place = kReportPage.find(kPlaceholder);
  out << kReportPage.substr(0, place) << json << kReportPage.substr(place + kPlaceholder.size());
  return absl::OkStatus();
}

const CommandRegistration kReportCommand({
    .name = "report",
    .summary = "Write a page with the live heap, lifetimes, leaks and allocation sites",
    .description = "The page is one HTML file, and needs no network.",
    .options = {OutputOption("The HTML file to write"), ForceOption()},
    .filters = kObjectFilters,
    .run =
        [](CommandContext& context) {
          return WriteOutputFile(context,
                                 [&](std::ostream& out) { return WriteReport(context, out); });
        },
});

}  // namespace
}  // namespace qtrtrace
