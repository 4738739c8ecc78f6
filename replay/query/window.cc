#include "qtrtrace/window.h"

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/str_cat.h"
#include "qtrtrace/locate.h"
#include "qtrtrace/span_list.h"
#include "qtrtrace/status_macros.h"
#include "replay/engine/graph/site_table.h"
#include "replay/query/spans/choose.h"

namespace qtrtrace {
namespace {

// Stretches in order, which do not overlap.
using Track = std::vector<Window::Stretch>;

// Takes them in the order of their beginnings. What nests or overlaps becomes one.
void Extend(Track& track, uint64_t begin, uint64_t end) {
  if (track.empty() || track.back().end.event <= begin) {
    track.push_back({{begin}, {end}});
  } else {
    track.back().end.event = std::max(track.back().end.event, end);
  }
}

// The stretch that has the position, or else the next one, or null.
const Window::Stretch* FirstNotOver(const Track& track, uint64_t position) {
  const auto found = std::ranges::partition_point(
      track, [&](const Window::Stretch& stretch) { return stretch.end.event <= position; });
  return found == track.end() ? nullptr : &*found;
}

}  // namespace

struct Window::Parts {
  explicit Parts(const TraceReader& trace)
      : sites(trace.definitions()), event_count(trace.event_count()) {}

  void Add(const Span& span, uint64_t begin, uint64_t end) {
    if (begin >= end) return;
    if (!span.covers_all_threads && span.thread >= of_thread.size()) {
      of_thread.resize(size_t{span.thread} + 1);
    }
    Extend(span.covers_all_threads ? of_all : of_thread[span.thread], begin, end);
    Extend(of_any, begin, end);
  }

  std::array<const Stretch*, 2> Candidates(uint32_t thread, uint64_t position) const {
    return {FirstNotOver(of_all, position),
            thread < of_thread.size() ? FirstNotOver(of_thread[thread], position) : nullptr};
  }

  // Those of which only the event is known, the earliest last.
  std::vector<Moment*> Edges() {
    std::vector<Moment*> edges = {&bounds.begin, &bounds.end};
    const auto add = [&](Track& track) {
      for (Stretch& stretch : track) edges.insert(edges.end(), {&stretch.begin, &stretch.end});
    };
    add(of_all);
    add(of_any);
    std::ranges::for_each(of_thread, add);
    std::ranges::sort(edges, std::greater(), &Moment::event);
    return edges;
  }

  // Reads the clocks at each edge, and counts the contents. `window` has these parts.
  absl::Status Measure(const TraceReader& trace, const Window& window, const Progress& progress) {
    std::vector<Moment*> edges = Edges();
    Moment now;
    const auto read_clocks = [&] {
      for (; !edges.empty() && edges.back()->event == now.event; edges.pop_back()) {
        *edges.back() = now;
      }
    };
    std::span<const ChunkInfo> chunks = trace.chunks(ChunkKind::kEvents);
    while (!chunks.empty() && chunks.back().first_event >= bounds.end.event) {
      chunks = chunks.first(chunks.size() - 1);
    }
    std::vector<uint8_t> is_seen(trace.definitions().threads.size());
    Walker walker(window);
    QTR_RETURN_IF_ERROR(trace.ForEachBatch(chunks, [&](const EventBatch& batch) {
      for (const Event& event : batch) {
        read_clocks();
        if (walker.Has(event.thread, now.event)) {
          ++contents.events;
          contents.ticks += IsTick(event.kind);
          is_seen[event.thread] = 1;
        }
        if (IsBirth(event.kind)) {
          now.bytes += sites.AllocatedBy(sites[event.operand], event.numbers[0]);
        } else if (event.kind == EventKind::kCollection) {
          const Stretch* open = FirstNotOver(of_any, now.event);
          if (open != nullptr && open->begin.event <= now.event) {
            contents.collections.push_back(event.operand);
          }
        }
        now.ticks += IsTick(event.kind);
        ++now.event;
      }
      return ReportProgress(progress, "Measuring the window",
                            static_cast<double>(batch.first_event) / (bounds.end.event + 1));
    }));
    read_clocks();
    contents.threads = std::ranges::count(is_seen, 1);
    return absl::OkStatus();
  }

  SiteTable sites;
  uint64_t event_count;
  Track of_all;
  std::vector<Track> of_thread;
  Track of_any;
  Stretch bounds;
  Contents contents;
  std::vector<std::string> notes;
};

absl::StatusOr<Window> Window::Find(const TraceReader& trace, const Spec& spec,
                                    const Progress& progress, ReplayCache* cache) {
  Window window;
  if (!spec.since && !spec.until && !spec.span) return window;
  QTR_ASSIGN_OR_RETURN(const uint64_t from,
                       qtrtrace::Locate(trace, spec.since.value_or("start"), progress, cache));
  QTR_ASSIGN_OR_RETURN(const uint64_t until,
                       qtrtrace::Locate(trace, spec.until.value_or("end"), progress, cache));
  const auto parts = std::make_shared<Parts>(trace);
  if (spec.span) {
    QTR_ASSIGN_OR_RETURN(SpanList list, ListSpans(trace, progress));
    QTR_ASSIGN_OR_RETURN(const std::vector<Span> chosen, ChooseSpans(list, *spec.span));
    list.unfinished = 0;
    for (const Span& span : chosen) {
      // The event that ends a span is the window's last.
      parts->Add(span, std::max(span.begin, from), std::min(span.end + 1, until));
      list.unfinished += !span.finished && until == trace.event_count();
    }
    parts->notes = list.Notes();
  } else {
    parts->Add({.covers_all_threads = true}, from, until);
  }
  if (parts->of_any.empty()) {
    parts->bounds = {{from}, {from}};
    parts->notes.push_back(absl::StrCat("The window is empty: no event",
                                        spec.span ? " of the span" : "", " is at or after ", from,
                                        " and before ", until, "."));
  } else {
    parts->bounds = {parts->of_any.front().begin, parts->of_any.back().end};
  }
  window.parts_ = parts;
  QTR_RETURN_IF_ERROR(parts->Measure(trace, window, progress));
  return window;
}

void Window::Walker::Seek(uint32_t thread, uint64_t position) {
  thread_ = thread;
  has_ = window_.is_whole();
  valid_until_ = UINT64_MAX;
  if (has_) return;
  for (const Stretch* next : window_.parts_->Candidates(thread, position)) {
    if (next == nullptr) continue;
    const bool is_open = next->begin.event <= position;
    has_ |= is_open;
    valid_until_ = std::min(valid_until_, is_open ? next->end.event : next->begin.event);
  }
}

const Window::Stretch* Window::StretchAt(uint32_t thread, uint64_t position) const {
  const Stretch* found = nullptr;
  for (const Stretch* next : parts_->Candidates(thread, position)) {
    if (next == nullptr || next->begin.event > position) continue;
    if (found == nullptr || next->end.event > found->end.event) found = next;
  }
  return found;
}

bool Window::HasBirth(const Object& object) const {
  return StretchAt(object.thread, object.birth.event) != nullptr &&
         (parts_->bounds.begin.event == 0 || !parts_->sites[object.site].is_initial);
}

Window::Ending Window::EndWithin(const Death& death) const {
  const Stretch* own = StretchAt(death.object.thread, death.object.birth.event);
  if (own == nullptr || death.at.event < own->end.event || own->end.event == parts_->event_count) {
    return {death.at, death.fate};
  }
  return {own->end, Fate::kOutlived};
}

Window::Stretch Window::Bounds(const Moment& end) const {
  return is_whole() ? Stretch{{}, end} : parts_->bounds;
}

std::span<const Window::Stretch> Window::stretches() const {
  return is_whole() ? std::span<const Stretch>() : parts_->of_any;
}

Window::Contents Window::contents() const { return is_whole() ? Contents() : parts_->contents; }

std::vector<std::string> Window::notes() const {
  return is_whole() ? std::vector<std::string>() : parts_->notes;
}

absl::StatusOr<uint64_t> Window::Locate(const TraceReader& trace, std::string_view moment,
                                        const Progress& progress, ReplayCache* cache) const {
  uint64_t position = Bounds({trace.event_count()}).end.event;
  if (moment == "peak") {
    PeakFinder finder(*this);
    QTR_RETURN_IF_ERROR(Replay(trace, finder, {.progress = progress, .cache = cache}).status());
    position = finder.peak_event();
  } else if (moment != "window-end") {
    QTR_ASSIGN_OR_RETURN(position, qtrtrace::Locate(trace, moment, progress, cache));
  } else if (position != 0 && position != trace.event_count()) {
    --position;
  }
  QTR_ASSIGN_OR_RETURN(const uint64_t start, LocateLateStart(trace, progress));
  return position < start ? start - 1 : position;
}

}  // namespace qtrtrace
