#include "replay/analysis/jit/local_sites.h"

#include <algorithm>
#include <utility>

#include "qtrtrace/status_macros.h"
#include "replay/analysis/common/pair_numbering.h"
#include "replay/engine/graph/growing_array.h"

namespace qtrtrace::telemetry {
namespace {

class EscapeObserver final : public ReplayObserver {
 public:
  explicit EscapeObserver(const Definitions& definitions)
      : sites_(definitions.sites.size()), escapes_(sites_.size()) {
    for (uint32_t i = 0; i < sites_.size(); ++i) {
      const Site& site = definitions.sites[i];
      sites_[i].site = i;
      escapes_[i] = site.origin != Origin::kAllocated || site.method == kNoIndex;
    }
  }

  Hooks hooks() const override {
    return {.events = kBirthKinds | KindMask({EventKind::kEnter, EventKind::kRoot}),
            .stores = true,
            .frames = true};
  }

  void OnStart(const ReplayState& state) override { state_ = &state; }

  void OnEvent(const Event& event, ObjectIndex object, ObjectIndex /*unused*/) override {
    if (event.kind == EventKind::kBirth || event.kind == EventKind::kSizedBirth) {
      site_of_[object] = event.operand + 1;
    } else if (const uint32_t site = CandidateSite(object); site == kNoIndex) {
      return;
    } else if (event.kind == EventKind::kEnter) {
      calls_.Number(event.operand, site);
    } else if (event.operand != static_cast<uint32_t>(RootKind::kMonitor)) {
      escapes_[site] = true;
    }
  }

  void OnStore(const Store& store) override {
    const uint32_t site = CandidateSite(store.value);
    if (site == kNoIndex) return;
    const uint32_t holder_site = CandidateSite(store.holder);
    if (holder_site == kNoIndex ||
        state_->FrameOf(store.holder).id != state_->FrameOf(store.value).id) {
      escapes_[site] = true;
    } else {
      held_by_.Number(site, holder_site);
    }
  }

  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      const Object& object = death.object;
      site_of_[object.index] = 0;
      if (death.fate == Fate::kOutlived || death.at.event >= state_->FrameOf(object.index).exit) {
        escapes_[object.site] = true;
      }
      if (death.fate != Fate::kDied) continue;
      LocalSite& site = sites_[object.site];
      ++site.objects;
      site.bytes += object.size;
      site.shortest = std::min(site.shortest, object.length);
      site.longest = std::max(site.longest, object.length);
    }
    return absl::OkStatus();
  }

  std::vector<LocalSite> Finish() {
    for (bool changed = true; std::exchange(changed, false);) {
      for (const auto& [site, holder] : held_by_.pairs()) {
        if (escapes_[holder] && !escapes_[site]) escapes_[site] = changed = true;
      }
    }
    for (const auto& [method, site] : calls_.pairs()) sites_[site].called_methods.push_back(method);
    std::erase_if(sites_,
                  [&](const LocalSite& site) { return site.objects == 0 || escapes_[site.site]; });
    return std::move(sites_);
  }

 private:
  // kNoIndex for null, and once the site is known to escape.
  uint32_t CandidateSite(ObjectIndex object) {
    const uint32_t site = site_of_[object] - 1;
    return site == kNoIndex || escapes_[site] ? kNoIndex : site;
  }

  const ReplayState* state_ = nullptr;
  std::vector<LocalSite> sites_;
  std::vector<bool> escapes_;
  GrowingArray<uint32_t> site_of_;   // Plus 1.
  PairNumbering<uint32_t> calls_;    // Method and receiver's site.
  PairNumbering<uint32_t> held_by_;  // Site and holder's site.
};

}  // namespace

absl::StatusOr<std::vector<LocalSite>> FindLocalSites(CommandContext& context) {
  EscapeObserver escapes(context.definitions());
  QTR_RETURN_IF_ERROR(context.Replay(escapes).status());
  return escapes.Finish();
}

}  // namespace qtrtrace::telemetry
