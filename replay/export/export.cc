#include <algorithm>
#include <array>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "qtrtrace/collapsed.h"
#include "qtrtrace/command.h"
#include "qtrtrace/hprof.h"
#include "qtrtrace/pprof.h"
#include "qtrtrace/status_macros.h"
#include "replay/analysis/calls/profiler.h"
#include "replay/analysis/telemetry/samples.h"
#include "replay/export/collapsed_samples.h"
#include "replay/export/hprof_stacks.h"
#include "replay/export/perfetto.h"
#include "replay/export/tracers/other_tracers.h"
#include "replay/query/options.h"
#include "replay/query/output_file.h"

namespace qtrtrace {
namespace {

absl::StatusOr<uint64_t> ExportedMoment(CommandContext& context, const char* by_default) {
  return context.Locate(context.Has("at") ? context.Text("at") : by_default);
}

// These bound a file's size, whatever the number of call paths.
constexpr uint64_t kPprofFrames = 16 << 20;
constexpr uint64_t kCollapsedBytes = 32 << 20;

class LiveBirths final : public ReplayObserver {
 public:
  explicit LiveBirths(uint64_t position) : position_(position) {}

  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      const uint64_t birth = death.object.birth.event;
      if (birth <= position_ && (death.lasts || death.at.event > position_))
        births.push_back(birth);
    }
    return absl::OkStatus();
  }

  std::vector<uint64_t> births;

 private:
  uint64_t position_;
};

absl::Status ExportHprof(CommandContext& context) {
  return WriteOutputFile(context, [&](std::ostream& out) {
    QTR_ASSIGN_OR_RETURN(const uint64_t position, ExportedMoment(context, "peak"));
    QTR_ASSIGN_OR_RETURN(const HeapGraph heap, context.HeapAt(position));
    QTR_ASSIGN_OR_RETURN(const StackTraces traces, TracesOf(heap, context));
    WriteHprof(heap, context.definitions(), out, traces);
    context.sink.Note(
        "A trace does not record primitive values, so they read as zero in the dump.");
    return absl::OkStatus();
  });
}

absl::Status ExportPprof(CommandContext& context) {
  return WriteOutputFile(context, [&](std::ostream& out) {
    QTR_ASSIGN_OR_RETURN(const uint64_t position, ExportedMoment(context, "window-end"));
    LiveBirths live(position);
    QTR_RETURN_IF_ERROR(context.Replay(live).status());
    std::ranges::sort(live.births);
    LightPaths light;
    QTR_ASSIGN_OR_RETURN(
        AllocationProfile profile,
        MakeProfile(context, {.tells_lines_apart = true, .live_births = live.births}, light));
    light.Fit(profile, kPprofFrames, [](uint32_t /*method*/) { return 1; }, /*merges_sites=*/false);
    light.Note(profile, context.sink);
    return WritePprof(profile, out);
  });
}

absl::Status ExportCollapsed(CommandContext& context) {
  return WriteOutputFile(context, [&](std::ostream& out) {
    if (context.Has("kind") || context.trace().event_count() == 0) {
      return telemetry::WriteCollapsedSamples(context, out);
    }
    LightPaths light;
    QTR_ASSIGN_OR_RETURN(AllocationProfile profile, MakeProfile(context, {}, light));
    const std::vector<Method>& methods = context.definitions().methods;
    const auto length = [&](uint32_t method) {
      return method == kNoIndex
                 ? sizeof kMergedFrames
                 : methods[method].class_name.size() + methods[method].name.size() + 2;
    };
    light.Fit(profile, kCollapsedBytes, length, /*merges_sites=*/true);
    light.Note(profile, context.sink);
    WriteCollapsedStacks(profile, out);
    return absl::OkStatus();
  });
}

struct ExportFormat {
  const char* name;
  const char* help;
  absl::Status (*write)(CommandContext&);
  bool takes_moment = false;
  bool takes_filters = false;
};

constexpr std::array kExportFormats = {
    ExportFormat{.name = "hprof",
                 .help = "a heap dump for Eclipse MAT or VisualVM, by default of the peak",
                 .write = ExportHprof,
                 .takes_moment = true},
    ExportFormat{.name = "pprof",
                 .help = "allocations by call stack, and what is in use, by default at the end",
                 .write = ExportPprof,
                 .takes_moment = true,
                 .takes_filters = true},
    ExportFormat{.name = "collapsed",
                 .help = "bytes allocated, or JFR samples, by call stack, for flame graph tools",
                 .write = ExportCollapsed,
                 .takes_filters = true},
    ExportFormat{.name = "et",
                 .help = "an Elephant Tracks 1 trace with its deaths, and its names file",
                 .write = ExportElephantTracks},
    ExportFormat{.name = "qtr",
                 .help = "a folder with a QTR-tool trace and its lists",
                 .write = ExportQtrTool},
    ExportFormat{.name = "perfetto",
                 .help = "collections, compilations and live bytes on a time line",
                 .write = ExportPerfetto},
};

absl::Status RunExport(CommandContext& context) {
  const std::string name = context.Text("to");
  const ExportFormat& format = *std::ranges::find(kExportFormats, name, &ExportFormat::name);
  for (const std::string option :
       {"at", "type", "site", "under", "thread", "since", "until", "span"}) {
    if (context.Has(option) && !(option == "at" ? format.takes_moment : format.takes_filters)) {
      return absl::InvalidArgumentError("--" + option + " does not apply to " + name);
    }
  }
  if ((context.Has("kind") && name != "collapsed") || (context.Has("names") && name != "et") ||
      (context.Flag("uses") && name != "et" && name != "qtr")) {
    return absl::InvalidArgumentError(
        "--kind applies only to collapsed, --names to et, and --uses to et and qtr");
  }
  return format.write(context);
}

Command ExportCommand() {
  Option to = {.name = "to", .help = "The format", .required = true};
  std::string description;
  for (const ExportFormat& format : kExportFormats) {
    to.choices.emplace_back(format.name);
    description += std::string(description.empty() ? "" : "\n") + format.name + ": " + format.help;
  }
  return {
      .name = "export",
      .summary = "Write the trace in another tool's format",
      .description = std::move(description),
      .options = {std::move(to),
                  OutputOption("Where to write it"),
                  ForceOption(),
                  AtOption("The moment of an hprof or pprof heap", {}),
                  {.name = "kind",
                   .type = OptionType::kTexts,
                   .help = "For collapsed: JFR samples of this kind",
                   .choices = telemetry::SampleKindNames()},
                  {.name = "names",
                   .type = OptionType::kPath,
                   .help = "For et: where to write the names file"},
                  {.name = "uses",
                   .type = OptionType::kFlag,
                   .help =
                       "For et and qtr: add a record where a frame uses or releases an object"}},
      .filters = kObjectFilters & ~kAppOption,
      .run = RunExport};
}

const CommandRegistration kExportCommand(ExportCommand());

}  // namespace
}  // namespace qtrtrace
