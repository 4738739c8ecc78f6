#include "replay/analysis/jit/missed_allocations.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "libtrace/support/java_names.h"
#include "qtrtrace/import.h"
#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "qtrtrace/telemetry_reader.h"
#include "replay/analysis/common/amounts.h"
#include "replay/analysis/jit/compilations.h"
#include "replay/analysis/jit/local_sites.h"
#include "replay/analysis/telemetry/spelling.h"
#include "replay/table/columns.h"

namespace qtrtrace::telemetry {
namespace {

constexpr std::string_view kProbeClassPrefix = "java.lang.Qtr";
// HotSpot's default for -XX:EliminateAllocationArraySizeLimit.
constexpr uint32_t kLongestEliminatedArray = 64;

absl::StatusOr<std::vector<Log>> ReadUntracedLogs(CommandContext& context) {
  if (!context.Has("log")) return ReadLogs(context.trace(), Part::kCompilations);
  std::error_code error;
  const std::filesystem::path imported = std::filesystem::temp_directory_path(error) /
                                         absl::StrCat("qtrtrace-", std::random_device()(), ".qtr");
  const std::array<std::filesystem::path, 1> log = {context.Text("log")};
  QTR_ASSIGN_OR_RETURN(const auto files, Import(log, imported));
  const absl::Cleanup remove = [&] { std::filesystem::remove(imported, error); };
  for (const std::string& loss : files.front().losses)
    context.sink.Note(log[0].string() + ": " + loss);
  QTR_ASSIGN_OR_RETURN(const auto trace, TraceReader::Open(imported));
  return ReadLogs(*trace, Part::kCompilations);
}

std::string SignatureOf(const Log& log, uint32_t method) {
  return MethodText(log, method) + log.names[log.methods[method].descriptor];
}

// One copy of a method in C2's code: compiled on its own, or inlined.
struct CompiledBody {
  const Compilation* compilation = nullptr;
  uint32_t node = 0;
};

// What C2 made of the program.
class OptimizedCode {
 public:
  explicit OptimizedCode(const std::vector<Compilation>& compilations) {
    for (const Compilation& compilation : compilations) {
      const CompileTask* task = compilation.task;
      if (task == nullptr || !task->succeeded || compilation.Compiler() != "c2") continue;
      const Log& log = *compilation.task_log;
      for (uint32_t node = 0; node < task->tree.size(); ++node) {
        if (task->tree[node].outcome != InlineOutcome::kInlined) continue;
        bodies_[SignatureOf(log, task->tree[node].method)].push_back({&compilation, node});
      }
      for (const Elimination& elimination : task->eliminations) {
        if (elimination.kind >= EliminationKind::kLock || elimination.frames.empty()) continue;
        const CodePosition& place = elimination.frames.front();
        eliminated_.emplace(SignatureOf(log, place.method), place.bytecode_index);
      }
    }
  }

  bool Eliminates(const std::string& signature, uint32_t bytecode_index) const {
    return eliminated_.contains(std::pair(signature, bytecode_index));
  }
  std::span<const CompiledBody> BodiesOf(const std::string& signature) const {
    const auto found = bodies_.find(signature);
    return found == bodies_.end() ? std::span<const CompiledBody>() : found->second;
  }

 private:
  absl::flat_hash_map<std::string, std::vector<CompiledBody>> bodies_;
  absl::flat_hash_set<std::pair<std::string, uint32_t>> eliminated_;
};

// A call that stayed a call, and so may have made the object escape in C2's eyes.
struct Suspect {
  enum Evidence : uint8_t { kNone, kTakesReference, kTakesType, kHasReceiver };

  // Stronger evidence wins, then newer code, then the call soonest after the allocation.
  auto Rank() const { return std::tuple(evidence, body.compilation->id.number, -distance); }

  Evidence evidence = kNone;
  int64_t distance = 0;
  CompiledBody body;
  uint32_t call = 0;
};

class CauseFinder {
 public:
  CauseFinder(const Definitions& definitions, const LocalSite& local)
      : definitions_(definitions),
        local_(local),
        site_(definitions.sites[local.site]),
        type_(definitions.types[site_.type]),
        descriptor_(DescriptorOf(type_.name)) {}

  std::optional<Suspect> Find(std::span<const CompiledBody> bodies) const {
    std::optional<Suspect> best;
    for (const CompiledBody& body : bodies) {
      const std::vector<CallSite>& tree = body.compilation->task->tree;
      // For each call within the body, where the body's own call that leads to it is.
      std::vector<int64_t> reached_from(tree.size(), -1);
      for (uint32_t i = body.node + 1; i < tree.size(); ++i) {
        const CallSite& call = tree[i];
        reached_from[i] =
            call.parent == body.node ? call.bytecode_index : reached_from[call.parent];
        const int64_t distance = reached_from[i] - site_.bytecode_index;
        if (distance <= 0 || call.outcome == InlineOutcome::kInlined ||
            call.outcome == InlineOutcome::kIntrinsic) {
          continue;
        }
        const Suspect suspect = {EvidenceAgainst(*body.compilation->task_log, call.method),
                                 distance, body, i};
        if (suspect.evidence != Suspect::kNone && (!best || suspect.Rank() > best->Rank()))
          best = suspect;
      }
    }
    return best;
  }

  // What rules elimination out even if every call is inlined; null if nothing is known to.
  const char* ArrayObstacle() const {
    if (type_.kind == TypeKind::kInstance) return nullptr;
    if (local_.longest > kLongestEliminatedArray) return "the array has more than 64 elements";
    return local_.shortest != local_.longest ? "the array's length varies" : nullptr;
  }

 private:
  Suspect::Evidence EvidenceAgainst(const Log& log, uint32_t callee) const {
    const MethodName& names = log.methods[callee];
    const std::string& name = log.names[names.name];
    const std::string& descriptor = log.names[names.descriptor];
    if (name == "<init>" && log.names[names.class_name] == type_.name) return Suspect::kHasReceiver;
    for (const uint32_t called : local_.called_methods) {
      const Method& method = definitions_.methods[called];
      if (method.name == name && method.descriptor == descriptor) return Suspect::kHasReceiver;
    }
    const std::string parameters = descriptor.substr(0, descriptor.find(')'));
    if (absl::StrContains(parameters, descriptor_)) return Suspect::kTakesType;
    return absl::StrContains(parameters, ";") ? Suspect::kTakesReference : Suspect::kNone;
  }

  const Definitions& definitions_;
  const LocalSite& local_;
  const Site& site_;
  const Type& type_;
  std::string descriptor_;
};

void AddCauseCells(const CauseFinder& finder, std::span<const CompiledBody> bodies,
                   TableBuilder& table) {
  if (bodies.empty()) return table.AddRow(std::nullopt, "not compiled by C2", std::nullopt);
  const char* obstacle = finder.ArrayObstacle();
  const std::optional<Suspect> suspect = obstacle != nullptr ? std::nullopt : finder.Find(bodies);
  if (!suspect) {
    return table.AddRow(std::nullopt,
                        obstacle != nullptr ? obstacle
                                            : "no call explains it; perhaps a merge, a "
                                              "loop or a variable index",
                        bodies.back().compilation->id.number);
  }
  const Compilation& compilation = *suspect->body.compilation;
  const CallSite& call = compilation.task->tree[suspect->call];
  const Log& log = *compilation.task_log;
  table.AddRow(MethodText(log, call.method),
               "not inlined: " + (call.reason != 0 ? log.names[call.reason] : "virtual call"),
               compilation.id.number);
}

}  // namespace

absl::Status ShowMissedAllocations(CommandContext& context) {
  QTR_RETURN_IF_ERROR(context.Require(Detail::kCalls, "jit --missed"));
  QTR_ASSIGN_OR_RETURN(std::vector<Log> logs, ReadUntracedLogs(context));
  // Probes move bytecodes about and make every object escape.
  std::erase_if(logs, [](const Log& log) {
    return std::ranges::any_of(log.names,
                               [](auto& name) { return name.starts_with(kProbeClassPrefix); });
  });
  const std::vector<Compilation> compilations = JoinCompilations(logs);
  if (compilations.empty()) {
    return absl::FailedPreconditionError(
        "jit --missed needs the log of a run without the recorder: run the program with "
        "-XX:+UnlockDiagnosticVMOptions -XX:+LogCompilation -XX:LogFile=jit.log, and add jit.log "
        "after the trace");
  }
  const OptimizedCode code(compilations);
  QTR_ASSIGN_OR_RETURN(std::vector<LocalSite> sites, FindLocalSites(context));
  std::ranges::stable_sort(sites, std::greater(), &LocalSite::bytes);

  const Definitions& definitions = context.definitions();
  const Names names(definitions);
  const std::vector<std::string> globs = context.Texts("method");
  TableBuilder table(
      {{NameColumn("site"), NameColumn("type"), CountColumn("objects"), BytesColumn("bytes"),
        NameColumn("callee"), NameColumn("cause"), IntegerColumn("compile_id")}},
      context.sink);
  for (const LocalSite& local : sites) {
    const Site& site = definitions.sites[local.site];
    const std::string signature =
        names.Method(site.method) + definitions.methods[site.method].descriptor;
    if (code.Eliminates(signature, site.bytecode_index) ||
        !MatchesAny(globs, names.Method(site.method))) {
      continue;
    }
    table.Add(names.Site(local.site));
    table.Add(definitions.types[site.type].name);
    table.Add(local.objects);
    table.Add(local.bytes);
    AddCauseCells(CauseFinder(definitions, local), code.BodiesOf(signature), table);
  }
  return table.Finish();
}

}  // namespace qtrtrace::telemetry
