#include "replay/analysis/calls/profiler.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "libtrace/support/read_ahead.h"
#include "qtrtrace/status_macros.h"
#include "replay/analysis/calls/context_tree.h"
#include "replay/analysis/common/pair_numbering.h"
#include "replay/engine/birth_tagger.h"

namespace qtrtrace {
namespace {

// Interpreters and compilers can have nearly as many paths as births.
constexpr size_t kMostContexts = size_t{1} << 20;
constexpr size_t kKeptContexts = size_t{1} << 18;
constexpr size_t kMostSamples = size_t{1} << 20;
constexpr size_t kKeptSamples = size_t{1} << 18;

class Profiler {
 public:
  Profiler(const CommandContext& context, const ProfileOptions& options, LightPaths& light)
      : definitions_(context.definitions()),
        filter_(context.filter),
        source_(options.prefers_calls && definitions_.run->detail >= Detail::kCalls
                    ? CallerSource::kCalls
                    : BestCallerSource(*definitions_.run)),
        live_births_(options.live_births),
        light_(light),
        tagger_(definitions_, source_, {this}),
        profile_{&definitions_} {
    NumberFrames(options.tells_lines_apart);
    if (filter_.spec().under.empty()) return;
    const CallerSource source = BestCallerSource(*definitions_.run);
    marker_.emplace(definitions_, source, FoldOf(context.known_lines->marks(), source));
  }

  // May run ahead of Add, on another thread.
  void Mark(const Agenda& agenda, std::vector<StackMark>& marks) {
    if (marker_) marker_->Follow(agenda, marks);
  }

  void Add(const Agenda& agenda, const std::vector<StackMark>& marks) {
    tagger_.Follow(agenda, contexts_);
    const EventBatch& batch = agenda.batch;
    const uint32_t* number = batch.numbers.data();
    size_t event = 0;
    size_t birth = 0;
    for (const ThreadRun& run : batch.runs) {
      for (const size_t end = event + run.events; event < end; ++event) {
        const EventKind kind = KindOf(batch.ops[event]);
        if (IsBirth(kind)) {
          Count({.birth = {batch.first_event + event},
                 .site = OperandOf(batch.ops[event]),
                 .thread = run.thread,
                 .length = NumberCount(kind) != 0 ? *number : 0,
                 .callers = marker_ ? marks[birth] : 0},
                contexts_[birth]);
          ++birth;
        }
        number += NumberCount(kind);
      }
    }
    if (tree_.size() > kMostContexts || profile_.samples.size() > most_samples_) Thin();
  }

  AllocationProfile Finish() && {
    profile_.contexts = tree_.List();
    for (CallingContext& context : profile_.contexts) {
      if (context.method == kNoIndex) continue;
      const auto [method, line] = frames_.pairs()[context.method];
      context = {context.parent, method, line};
    }
    return std::move(profile_);
  }

 private:
  struct ContextFold {
    uint32_t operator()(uint32_t context, uint32_t frame) const {
      return profiler->tree_.Child(context, profiler->frame_numbers_[frame]);
    }

    Profiler* profiler;
  };

  void NumberFrames(bool tells_lines_apart) {
    if (source_ == CallerSource::kCalls) {
      for (uint32_t method = 0; method < definitions_.methods.size(); ++method) {
        frame_numbers_.push_back(frames_.Number(method, 0));
      }
      return;
    }
    const std::vector<uint32_t> namesakes = FirstNamesakes(definitions_);
    for (const auto [method, line] : definitions_.call_sites) {
      frame_numbers_.push_back(frames_.Number(namesakes[method], tells_lines_apart ? line : 0));
    }
  }

  void Count(Object object, uint32_t context) {
    const bool is_live = !live_births_.empty() && live_births_.front() == object.birth.event;
    if (is_live) live_births_ = live_births_.subspan(1);
    const Site& site = definitions_.sites[object.site];
    if (site.origin != Origin::kAllocated) context = object.callers = 0;
    if (!filter_.Has(object)) return;
    const uint32_t number = sample_numbers_.Number(object.site, context);
    if (number == profile_.samples.size()) profile_.samples.push_back({context, object.site});
    AllocationProfile::Sample& sample = profile_.samples[number];
    const uint64_t size =
        SizeOf(definitions_.types[site.type], object.length, definitions_.run->object_alignment);
    if (site.origin != Origin::kInitial) {
      ++sample.objects;
      sample.bytes += size;
    }
    if (is_live) {
      ++sample.live_objects;
      sample.live_bytes += size;
    }
  }

  void Thin() {
    profile_.contexts = std::exchange(tree_, {}).List();
    sample_numbers_ = {};
    const size_t kept_samples = kKeptSamples + definitions_.sites.size();
    light_.KeepHeaviest(profile_, kKeptContexts, kept_samples);
    most_samples_ = std::max(kMostSamples, 2 * kept_samples);
    tree_ = ContextTree(profile_.contexts);
    for (const auto& sample : profile_.samples) sample_numbers_.Number(sample.site, sample.context);
    tagger_.Retag();
  }

  const Definitions& definitions_;
  const Filter& filter_;
  const CallerSource source_;
  std::span<const uint64_t> live_births_;
  LightPaths& light_;
  PairNumbering<uint32_t> frames_;  // A method and a line. Until Finish, contexts have its numbers.
  std::vector<uint32_t> frame_numbers_;
  ContextTree tree_;
  BirthTagger<ContextFold> tagger_;
  std::vector<uint32_t> contexts_;  // Of a chunk's births.
  std::optional<BirthTagger<MarkFold>> marker_;
  PairNumbering<uint32_t> sample_numbers_;  // A site and a context.
  size_t most_samples_ = kMostSamples;
  AllocationProfile profile_;
};

}  // namespace

std::vector<uint32_t> FirstNamesakes(const Definitions& definitions) {
  absl::flat_hash_map<std::pair<std::string_view, std::string_view>, uint32_t> firsts;
  std::vector<uint32_t> namesakes;
  for (const Method& method : definitions.methods) {
    namesakes.push_back(
        firsts.try_emplace({method.class_name, method.name}, namesakes.size()).first->second);
  }
  return namesakes;
}

absl::StatusOr<AllocationProfile> MakeProfile(const CommandContext& context,
                                              const ProfileOptions& options, LightPaths& light) {
  Profiler profiler(context, options, light);
  const std::span<const ChunkInfo> chunks = context.trace().chunks(ChunkKind::kEvents);
  std::vector<Agenda> agendas(ReadAheadDepth());
  std::vector<std::vector<StackMark>> marks(agendas.size());
  QTR_RETURN_IF_ERROR(ReadAhead(
      chunks.size(),
      [&](size_t i) {
        return ReadUnmarked(context.trace(), chunks[i], agendas[i % agendas.size()]);
      },
      [&](size_t i) { profiler.Mark(agendas[i % agendas.size()], marks[i % marks.size()]); },
      [&](size_t i) {
        profiler.Add(agendas[i % agendas.size()], marks[i % marks.size()]);
        return ReportProgress(context.progress, "Following stacks",
                              static_cast<double>(i + 1) / chunks.size());
      }));
  return std::move(profiler).Finish();
}

}  // namespace qtrtrace
