#include "libtrace/import/openj9/verbose_gc.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/time/time.h"

namespace qtrtrace::import {
namespace {

using telemetry::Collection;
using telemetry::Count;
using telemetry::References;

constexpr double kNanosPerMilli = 1e6;
// Real logs overlap two collections at most.
constexpr size_t kMaxRunningCollections = 16;

void AddPause(Collection& collection, uint64_t nanos) {
  collection.pauses = collection.pauses.value_or(0) + 1;
  collection.pause_nanos = collection.pause_nanos.value_or(0) + nanos;
  collection.longest_pause_nanos = std::max(collection.longest_pause_nanos.value_or(0), nanos);
}

Count UsedBytes(Count free, Count total) {
  return free && total && *free <= *total ? Count(*total - *free) : std::nullopt;
}

}  // namespace

void VerboseGcReader::Open(std::string_view element, const XmlAttributes& attributes) {
  if (element == "verbosegc") {
    recognized_ = true;
  } else if (element == "initialized") {
    TimeOf(attributes);
  } else if (element == "attribute") {
    if (attributes.Text("name") == "maxHeapSize") max_capacity_ = attributes.Number("value");
  } else if (element == "warning") {
    AddWarning(attributes.Text("details"));
  } else if (in_old_pause_) {
    OpenInOldPause(element, attributes);
  } else if (element == "af" || element == "sys" ||
             (element == "con" && attributes.Text("event") == "collection")) {
    pause_start_ = TimeOf(attributes);
    if (!pause_start_) return;
    recognized_ = in_pause_ = in_old_pause_ = true;
    requested_ = element == "sys";
    cause_ = log_.AddName(element == "af" ? "allocation failure"
                          : requested_    ? "explicit"
                                          : "concurrent collection");
    old_nursery_ = old_tenured_ = {};
    old_references_ = {};
    old_pause_nanos_.reset();
  } else {
    OpenMarker(element, attributes);
  }
}

void VerboseGcReader::Close(std::string_view element) {
  if (element == "gc-start" || element == "gc-end") memory_of_ = MemoryOf::kNothing;
  if (in_old_collection_ && element == "gc") EndOldCollection();
  // A `con` within a pause only reports progress, and precedes the total time.
  if (in_old_pause_ &&
      (element == "af" || element == "sys" || (element == "con" && old_pause_nanos_.has_value()))) {
    EndPause(old_pause_nanos_);
  }
}

void VerboseGcReader::OpenMarker(std::string_view element, const XmlAttributes& attributes) {
  if (element == "exclusive-start") {
    if (in_pause_) EndPause(std::nullopt);
    recognized_ = in_pause_ = true;
    pause_start_ = TimeOf(attributes);
  } else if (element == "exclusive-end") {
    EndPause(attributes.Nanos("durationms", kNanosPerMilli));
  } else if (element == "af-start") {
    cause_ = log_.AddName("allocation failure");
  } else if (element == "sys-start") {
    const std::string_view reason = attributes.Text("reason");
    cause_ = log_.AddName(reason.empty() ? "explicit" : reason);
    requested_ = true;
  } else if (element == "concurrent-collection-start" || element == "concurrent-global-final") {
    cause_ = log_.AddName("concurrent collection");
  } else if (element == "allocation-taxation") {
    cause_ = log_.AddName("allocation taxation");
  } else if (element == "percolate-collect") {
    cause_ = log_.AddName(std::string("percolate: ").append(attributes.Text("reason")));
  } else if (element == "gc-start") {
    StartCollection(attributes);
  } else if (element == "gc-end") {
    EndCollection(attributes);
  } else if (element == "gc-op") {
    operation_context_ = attributes.Number("contextid").value_or(0);
  } else if (element == "references") {
    AddReferences(attributes.Text("type"), attributes);
  } else if (element == "finalization") {
    AddReferences("final", attributes);
  } else if (element == "mem-info") {
    const Count used = UsedBytes(attributes.Number("free"), attributes.Number("total"));
    if (memory_of_ == MemoryOf::kStart && !running_.empty()) {
      running_.back().collection.used_before = used;
    } else if (memory_of_ == MemoryOf::kEnd && !ended_.empty()) {
      ended_.back().used_after = used;
      ended_.back().capacity = attributes.Number("total");
    }
  }
}

Collection VerboseGcReader::NewCollection(const XmlAttributes& attributes) {
  recognized_ = true;
  const std::string_view type = attributes.Text("type");
  const std::optional<telemetry::Time> own_start = TimeOf(attributes);
  return {
      .gc_id = attributes.Number("totalid").value_or(attributes.Number("id").value_or(0)),
      .name = log_.AddName(type),
      .cause = cause_,
      .is_global = type == "global" || type == "global garbage collect",
      .is_requested = requested_,
      .start = pause_start_ && (ended_.empty() || !own_start) ? pause_start_ : own_start,
      .max_capacity = max_capacity_,
  };
}

VerboseGcReader::Running* VerboseGcReader::RunningIn(uint64_t context) {
  const auto found = std::ranges::find(running_, context, &Running::context);
  return found == running_.end() ? nullptr : &*found;
}

void VerboseGcReader::StartCollection(const XmlAttributes& attributes) {
  if (running_.size() == kMaxRunningCollections) {
    log_.added().collections.push_back(running_.front().collection);
    running_.erase(running_.begin());
  }
  // The latest of a context comes first, in case an earlier one lost its end.
  const uint64_t context = attributes.Number("contextid").value_or(0);
  if (Running* stale = RunningIn(context)) stale->context = UINT64_MAX;
  running_.push_back({context, NewCollection(attributes)});
  memory_of_ = MemoryOf::kStart;
}

void VerboseGcReader::EndCollection(const XmlAttributes& attributes) {
  Collection collection;
  if (Running* running = RunningIn(attributes.Number("contextid").value_or(0))) {
    collection = running->collection;
    running_.erase(running_.begin() + (running - running_.data()));
    // The log leaves out a kind of reference that had no candidates.
    for (References* counts : {&collection.found, &collection.cleared, &collection.enqueued}) {
      for (Count* count : {&counts->soft, &counts->weak, &counts->phantom}) AddTo(*count, 0);
    }
    AddTo(collection.found.final, 0);
    AddTo(collection.enqueued.final, 0);
  } else {
    collection = NewCollection(attributes);  // Its start is in an earlier file.
  }
  collection.finished = true;
  collection.duration_nanos = attributes.Nanos("durationms", kNanosPerMilli);
  ended_.push_back(collection);
  memory_of_ = MemoryOf::kEnd;
}

void VerboseGcReader::AddReferences(std::string_view kind, const XmlAttributes& attributes) {
  Running* running = RunningIn(operation_context_);
  if (running == nullptr && !running_.empty()) running = &running_.back();
  Count References::* field = kind == "soft"      ? &References::soft
                              : kind == "weak"    ? &References::weak
                              : kind == "final"   ? &References::final
                              : kind == "phantom" ? &References::phantom
                                                  : nullptr;
  if (running == nullptr || field == nullptr) return;
  AddTo(running->collection.found.*field, attributes.Number("candidates"));
  AddTo(running->collection.cleared.*field, attributes.Number("cleared"));
  AddTo(running->collection.enqueued.*field, attributes.Number("enqueued"));
}

void VerboseGcReader::OpenInOldPause(std::string_view element, const XmlAttributes& attributes) {
  if (element == "gc") {
    ended_.push_back(NewCollection(attributes));
    ended_.back().found = std::exchange(old_references_, {});
    if (old_tenured_.total > 0) {
      ended_.back().used_before =
          UsedBytes(old_nursery_.free + old_tenured_.free, old_nursery_.total + old_tenured_.total);
    }
    in_old_collection_ = true;
  } else if (element == "nursery" || element == "tenured") {
    Heap& heap = element == "nursery" ? old_nursery_ : old_tenured_;
    heap.free = attributes.Number("freebytes").value_or(0);
    heap.total = attributes.Number("totalbytes").value_or(0);
  } else if (element == "refs" && ended_.empty()) {
    old_references_ = {.soft = attributes.Number("soft"),
                       .weak = attributes.Number("weak"),
                       .phantom = attributes.Number("phantom")};
  } else if (!in_old_collection_) {
    if (element == "time") AddTo(old_pause_nanos_, attributes.Nanos("totalms", kNanosPerMilli));
  } else if (element == "refs_cleared") {
    ended_.back().cleared = {.soft = attributes.Number("soft"),
                             .weak = attributes.Number("weak"),
                             .phantom = attributes.Number("phantom")};
  } else if (element == "finalization") {
    ended_.back().enqueued.final = attributes.Number("objectsqueued");
  } else if (element == "timesms" || element == "time") {
    ended_.back().duration_nanos =
        attributes.Nanos(element == "time" ? "totalms" : "total", kNanosPerMilli);
  }
}

void VerboseGcReader::EndOldCollection() {
  in_old_collection_ = false;
  Collection& collection = ended_.back();
  collection.finished = true;
  if (old_tenured_.total == 0) return;
  collection.capacity = old_nursery_.total + old_tenured_.total;
  collection.used_after = UsedBytes(old_nursery_.free + old_tenured_.free, collection.capacity);
}

std::optional<telemetry::Time> VerboseGcReader::TimeOf(const XmlAttributes& attributes) {
  // The log names no time zone, so UTC stands in for it.
  const std::string text(attributes.Text("timestamp"));
  absl::Time time;
  if (text.empty() ||
      std::ranges::none_of(
          std::initializer_list<const char*>{"%Y-%m-%dT%H:%M:%E*S", "%b %d %H:%M:%S %Y",
                                             "%a %b %d %H:%M:%S %Y"},
          [&](const char* format) { return absl::ParseTime(format, text, &time, nullptr); })) {
    return std::nullopt;
  }
  const int64_t nanos = std::max<int64_t>(absl::ToUnixNanos(time), 1);
  int64_t& origin = log_.added().source.start_unix_nanos;
  // An excerpt begins when the pause before its first one did.
  const auto interval =
      static_cast<int64_t>(attributes.Nanos("intervalms", kNanosPerMilli).value_or(0));
  if (origin == 0) origin = std::max<int64_t>(nanos - interval, 1);
  return nanos - origin;
}

void VerboseGcReader::EndPause(Count nanos) {
  // Where a pause holds several collections, the last takes what the others leave.
  for (Collection& collection : ended_) {
    collection.pauses = std::exchange(carried_.pauses, std::nullopt);
    collection.pause_nanos = std::exchange(carried_.pause_nanos, std::nullopt);
    collection.longest_pause_nanos = std::exchange(carried_.longest_pause_nanos, std::nullopt);
    if (&collection == &ended_.back() && nanos) {
      AddPause(collection, *nanos);
    } else if (collection.duration_nanos) {
      const uint64_t share = std::min(*collection.duration_nanos, nanos.value_or(UINT64_MAX));
      AddPause(collection, share);
      if (nanos) *nanos -= share;
      if (&collection != &ended_.back()) --*collection.pauses;
    }
    log_.FlushIfFull();
    log_.added().collections.push_back(collection);
  }
  if (ended_.empty() && nanos) AddPause(carried_, *nanos);
  ended_.clear();
  in_pause_ = in_old_pause_ = in_old_collection_ = requested_ = false;
  pause_start_.reset();
  cause_ = 0;
}

void VerboseGcReader::AddWarning(std::string_view details) {
  constexpr std::string_view kExcessive = "excessive gc activity detected, ";
  std::vector<Collection>& earlier = ended_.empty() ? log_.added().collections : ended_;
  if (!details.starts_with(kExcessive) || earlier.empty()) return;
  details.remove_prefix(kExcessive.size());
  earlier.back().verdict.raised = true;
  earlier.back().verdict.level = log_.AddName(details.starts_with("will attempt") ? "aggressive"
                                              : details.starts_with("will fail")  ? "fatal"
                                                                                  : "unknown");
}

void VerboseGcReader::Finish(Losses& losses) {
  if (in_pause_) losses.emplace_back("the log ends within a pause, whose length is unknown");
  EndPause(std::nullopt);
  for (const Running& running : running_) log_.added().collections.push_back(running.collection);
}

}  // namespace qtrtrace::import
