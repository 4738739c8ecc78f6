#include "qtrtrace/span_list.h"

#include <algorithm>
#include <cstddef>
#include <span>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace {
namespace {

constexpr uint32_t kLabelKinds =
    KindsWhere([](const EventKindInfo& info) { return info.operand == OperandKind::kLabel; });

class SpanLister {
 public:
  explicit SpanLister(const TraceReader& trace)
      : labels_(trace.definitions().labels), event_count_(trace.event_count()) {
    absl::flat_hash_map<std::string, uint32_t> numbers;
    for (const Label& label : labels_) {
      const auto [entry, is_new] = numbers.try_emplace(label.name, numbers.size());
      if (is_new) list_.names.push_back(label.name);
      name_of_label_.push_back(entry->second);
    }
  }

  void Add(const EventBatch& batch) {
    size_t event = 0;
    for (const ThreadRun& run : batch.runs) {
      for (const size_t end = event + run.events; event < end; ++event) {
        const Op op = batch.ops[event];
        if (IsAmong(KindOf(op), kLabelKinds)) Add(op, run.thread, batch.first_event + event);
      }
    }
  }

  SpanList Finish() && {
    list_.unfinished = std::ranges::count(list_.spans, false, &Span::finished);
    return std::move(list_);
  }

 private:
  void Add(Op op, uint32_t thread, uint64_t position) {
    const uint32_t label = OperandOf(op);
    const uint32_t name = name_of_label_[label];
    if (KindOf(op) == EventKind::kMark) {
      list_.marks.push_back({position, name, thread});
    } else if (KindOf(op) == EventKind::kSpanBegin) {
      open_[{thread, label}].push_back(list_.spans.size());
      list_.spans.push_back(
          {position, event_count_, name, thread, labels_[label].covers_all_threads});
    } else if (const auto open = open_.find({thread, label}); open == open_.end()) {
      ++list_.ends_without_begin;
    } else {
      Span& span = list_.spans[open->second.back()];
      span.end = position;
      span.finished = true;
      open->second.pop_back();
      if (open->second.empty()) open_.erase(open);
    }
  }

  std::span<const Label> labels_;
  uint64_t event_count_;
  std::vector<uint32_t> name_of_label_;
  // By thread and label: indices into the spans, the latest last.
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, std::vector<size_t>> open_;
  SpanList list_;
};

}  // namespace

uint32_t SpanList::FindName(std::string_view name) const {
  const auto found = std::ranges::find(names, name);
  return found == names.end() ? kNoIndex : static_cast<uint32_t>(found - names.begin());
}

std::vector<std::string> SpanList::Notes() const {
  std::vector<std::string> notes;
  if (unfinished != 0) {
    notes.push_back(absl::StrCat("Spans that were still open when the trace ended: ", unfinished,
                                 ". They count until then."));
  }
  if (ends_without_begin != 0) {
    notes.push_back(absl::StrCat(
        "Spans left out because they began before the trace did: ", ends_without_begin, "."));
  }
  return notes;
}

absl::StatusOr<SpanList> ListSpans(const TraceReader& trace, const Progress& progress) {
  if (trace.definitions().labels.empty()) return SpanList();
  SpanLister lister(trace);
  QTR_RETURN_IF_ERROR(trace.ForEachBatch([&](const EventBatch& batch) {
    lister.Add(batch);
    return ReportProgress(progress, "Finding spans",
                          static_cast<double>(batch.first_event) / (trace.event_count() + 1));
  }));
  return std::move(lister).Finish();
}

}  // namespace qtrtrace
