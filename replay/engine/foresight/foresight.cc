#include "replay/engine/foresight/foresight.h"

#include <algorithm>
#include <deque>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "libtrace/support/read_ahead.h"
#include "qtrtrace/status_macros.h"
#include "replay/engine/foresight/kind_tables.h"
#include "replay/engine/graph/handle_set.h"
#include "replay/engine/graph/site_table.h"

namespace qtrtrace {
namespace {

constexpr size_t kMarkWordsInMemory = size_t{1} << 20;

// An object may be named this many events before its birth and still be told from an earlier
// holder of its handle. Beyond that its handle is forgotten, to keep memory flat.
constexpr uint64_t kEarlyMentionEvents = uint64_t{1} << 21;

// What can be learnt from one chunk alone, on any thread.
struct ChunkSurvey {
  // An event at which the scan of the objects column must pause.
  struct Landmark {
    uint32_t event;
    uint32_t objects_before;
    uint32_t births_before;
  };

  void Take(const SiteTable& sites) {
    constexpr uint32_t kNoted = kBirthKinds | KindMask({EventKind::kSnapshot, EventKind::kRecycle});
    struct Noted {
      uint32_t event, objects_before, numbers_before;
    };
    births.clear();
    landmarks.clear();
    bytes = 0;
    Cursor cursor;
    uint32_t numbers = 0;
    std::array<Noted, 2048> noted;
    for (size_t begin = 0; begin < batch.size(); begin += noted.size()) {
      size_t count = 0;
      const auto end = static_cast<uint32_t>(std::min(batch.size(), begin + noted.size()));
      for (auto event = static_cast<uint32_t>(begin); event < end; ++event) {
        const Op op = batch.ops[event];
        noted[count] = {event, cursor.objects(), numbers};
        count += IsAmong(KindOf(op), kNoted);
        cursor.word += StepOf(op);
        numbers += NumberCount(KindOf(op));
      }
      for (const Noted& note : std::span(noted).first(count)) {
        const Op op = batch.ops[note.event];
        const bool is_birth = IsBirth(KindOf(op));
        if (!is_birth || sites[OperandOf(op)].class_object != 0) {
          landmarks.push_back(
              {note.event, note.objects_before, static_cast<uint32_t>(births.size())});
        }
        if (!is_birth) continue;
        births.push_back(batch.objects[note.objects_before]);
        const bool sized = NumberCount(KindOf(op)) != 0;
        bytes +=
            sites.AllocatedBy(sites[OperandOf(op)], sized ? batch.numbers[note.numbers_before] : 0);
      }
    }
    ticks = cursor.ticks();
  }

  EventBatch batch;
  std::vector<Handle> births;
  std::vector<Landmark> landmarks;  // Snapshots, recycles, and births that mention a class.
  uint64_t bytes = 0;
  uint64_t ticks = 0;
};

// Takes the chunks last to first. The first time it meets an object is its last mention.
class BackwardScan {
 public:
  BackwardScan(const TraceReader& trace, const SiteTable& sites, Foresight& foresight)
      : trace_(trace),
        sites_(sites),
        foresight_(foresight),
        deaths_stated_(trace.definitions().run->deaths_stated) {
    mentioned_.Insert(0);
  }

  absl::Status Scan(size_t chunk, const ChunkSurvey& survey) {
    const EventBatch& batch = survey.batch;
    foresight_.chunk_bytes[chunk] = survey.bytes;
    foresight_.end.bytes += survey.bytes;
    foresight_.end.ticks += survey.ticks;
    foresight_.wall_clock.Add(batch);
    ForgetBirthsFrom(batch.first_event + batch.size() + kEarlyMentionEvents);

    marks_.assign(batch.objects.size() / 64 + 1, 0);
    std::span<const Handle> objects = batch.objects;
    std::span<const Handle> births = survey.births;
    const auto scan_back_to = [&](size_t objects_before, size_t births_before) {
      Mark(objects, objects_before);
      objects = objects.first(objects_before);
      if (births_before == births.size()) return;
      born_.push_back({batch.first_event, {births.begin() + births_before, births.end()}});
      births = births.first(births_before);
    };
    for (auto at = survey.landmarks.rbegin(); at != survey.landmarks.rend(); ++at) {
      const Op op = batch.ops[at->event];
      const uint64_t position = batch.first_event + at->event;
      if (KindOf(op) == EventKind::kSnapshot) {
        scan_back_to(at->objects_before, at->births_before);
        NoteSnapshot(position);
      } else if (KindOf(op) == EventKind::kRecycle) {
        scan_back_to(at->objects_before, at->births_before);
        ForgetBirthsFrom(0);
      } else if (const SiteFacts& site = sites_[OperandOf(op)];
                 foresight_.last_births[site.type].position == UINT64_MAX) {
        scan_back_to(at->objects_before, at->births_before);
        foresight_.last_births[site.type] = {
            position, !deaths_stated_ && mentioned_.Insert(site.class_object)};
      }
    }
    scan_back_to(0, 0);
    return foresight_.last_mentions.Put(chunk, marks_);
  }

 private:
  struct Births {
    uint64_t not_before;
    std::vector<Handle> handles;
  };

  void Mark(std::span<const Handle> objects, size_t begin) {
    any_mention_ |= begin < objects.size();
    if (deaths_stated_) return;
    for (size_t end = objects.size(); end > begin;) {
      const size_t first = std::max(begin, (end - 1) / 64 * 64);
      uint64_t bits = 0;
      for (size_t i = end; i-- > first;) bits = 2 * bits + mentioned_.Insert(objects[i]);
      marks_[first / 64] |= bits << (first % 64);
      end = first;
    }
  }

  void ForgetBirthsFrom(uint64_t position) {
    for (; !born_.empty() && born_.front().not_before >= position; born_.pop_front()) {
      for (const Handle handle : born_.front().handles) mentioned_.Erase(handle);
    }
    mentioned_.Insert(0);
  }

  void NoteSnapshot(uint64_t position) {
    ++snapshots_;
    if (snapshots_ == 2) foresight_.held_from = position;
    if (snapshots_ != 1) return;
    const bool cut = !trace_.losses().complete;
    if (cut || !any_mention_) foresight_.held_until = position;
    if (cut) foresight_.certain_until = position;
  }

  const TraceReader& trace_;
  const SiteTable& sites_;
  Foresight& foresight_;
  const bool deaths_stated_;
  HandleSet mentioned_;
  std::deque<Births> born_;  // Still in `mentioned_`; the latest first.
  std::vector<uint64_t> marks_;
  bool any_mention_ = false;
  uint64_t snapshots_ = 0;
};

// Finds the stores whose value a weak slot still holds at the last snapshot. Whether its holder is
// still alive is not asked, which errs toward "unknown".
absl::Status FindStandingWeakStores(const TraceReader& trace, const SiteTable& sites,
                                    const Progress& progress, Foresight& foresight) {
  struct WeakSlot {
    uint32_t slot = kNoIndex;
    uint64_t store = UINT64_MAX;
  };
  absl::flat_hash_map<Handle, WeakSlot> holders;
  std::array<bool, 64> may_be_weak{};
  for (const Type& type : trace.definitions().types) {
    if (type.weak_slot != kNoIndex) may_be_weak[type.weak_slot % may_be_weak.size()] = true;
  }
  if (may_be_weak == decltype(may_be_weak){}) return absl::OkStatus();
  auto& standing = foresight.standing_weak_stores;
  bool recycled = false;
  return trace.ForEachBatch([&](const EventBatch& batch) {
    for (const Event& event : batch) {
      if (event.position >= foresight.certain_until) break;
      if (IsBirth(event.kind)) {
        const uint32_t weak_slot = sites[event.operand].weak_slot;
        if (weak_slot != kNoIndex) {
          holders[event.objects[0]] = {weak_slot};
        } else if (recycled) {
          holders.erase(event.objects[0]);
        }
      } else if (event.kind == EventKind::kFieldStore) {
        if (!may_be_weak[event.operand % may_be_weak.size()]) continue;
        const auto holder = holders.find(event.objects[0]);
        if (holder == holders.end() || holder->second.slot != event.operand) continue;
        standing.erase(std::exchange(holder->second.store, event.position));
        if (event.objects[1] != 0) standing.insert(event.position);
      } else if (event.kind == EventKind::kCopy) {
        // The copy names the value too, so no later store to the source withdraws it.
        const auto source = holders.find(event.objects[0]);
        if (source != holders.end()) source->second.store = UINT64_MAX;
      } else if (event.kind == EventKind::kRecycle) {
        recycled = true;
      }
    }
    return ReportProgress(progress, "Following weak references",
                          static_cast<double>(batch.first_event) / (trace.event_count() + 1));
  });
}

}  // namespace

absl::Status LastMentions::Put(size_t chunk, const std::vector<uint64_t>& bits) {
  chunks_[chunk].words = bits.size();
  if (words_in_memory_ + bits.size() <= kMarkWordsInMemory) {
    words_in_memory_ += bits.size();
    chunks_[chunk].bits = bits;
    return absl::OkStatus();
  }
  if (!spill_) {
    QTR_ASSIGN_OR_RETURN(File file, File::CreateTemporary());
    spill_.emplace(std::move(file));
  }
  chunks_[chunk].spill_offset = spill_->size();
  return spill_->Append(std::as_bytes(std::span(bits)));
}

absl::Status LastMentions::Get(size_t chunk, std::vector<uint64_t>& bits) const {
  const Chunk& stored = chunks_[chunk];
  if (!stored.bits.empty()) {
    bits = stored.bits;
    return absl::OkStatus();
  }
  bits.resize(stored.words);
  return spill_->Read(stored.spill_offset, std::as_writable_bytes(std::span(bits)));
}

void BlankEvents(std::span<const uint64_t> positions, EventBatch& batch) {
  auto next = std::ranges::lower_bound(positions, batch.first_event);
  Handle* objects = batch.objects.data();
  for (size_t event = 0; event < batch.size() && next != positions.end(); ++event) {
    const int count = ObjectCount(KindOf(batch.ops[event]));
    if (*next == batch.first_event + event) {
      std::fill_n(objects, count, 0);
      ++next;
    }
    objects += count;
  }
}

absl::StatusOr<Foresight> LookAhead(const TraceReader& trace, const Progress& progress,
                                    std::span<const uint64_t> blanked_events) {
  const std::span<const ChunkInfo> chunks = trace.chunks(ChunkKind::kEvents);
  Foresight foresight{.last_mentions = LastMentions(chunks.size())};
  foresight.last_births.resize(trace.definitions().types.size());
  foresight.chunk_bytes.resize(chunks.size());
  foresight.end.event = trace.event_count();
  if (!trace.losses().complete) foresight.certain_until = 0;

  const SiteTable sites(trace.definitions());
  BackwardScan scan(trace, sites, foresight);
  std::vector<ChunkSurvey> surveys(ReadAheadDepth());
  const auto survey = [&](size_t i) {
    ChunkSurvey& buffer = surveys[i % surveys.size()];
    QTR_RETURN_IF_ERROR(trace.ReadEvents(chunks[chunks.size() - 1 - i], buffer.batch));
    BlankEvents(blanked_events, buffer.batch);
    buffer.Take(sites);
    return absl::OkStatus();
  };
  QTR_RETURN_IF_ERROR(ReadAhead(chunks.size(), survey, [&](size_t i) {
    QTR_RETURN_IF_ERROR(scan.Scan(chunks.size() - 1 - i, surveys[i % surveys.size()]));
    return ReportProgress(progress, "Reading", static_cast<double>(i + 1) / chunks.size());
  }));
  foresight.wall_clock.Finish();

  if (trace.definitions().run->deaths_stated) {
    foresight.certain_until = UINT64_MAX;
  } else if (!trace.losses().complete) {
    QTR_RETURN_IF_ERROR(FindStandingWeakStores(trace, sites, progress, foresight));
  }
  return foresight;
}

}  // namespace qtrtrace
