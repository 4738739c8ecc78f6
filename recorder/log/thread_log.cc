#include "recorder/log/thread_log.h"

#include <algorithm>
#include <utility>

namespace qtrtrace::agent {
namespace {

constexpr size_t kLookBackWords = 512;

// Returns whether it met an event that makes time advance.
bool AddMentions(std::span<const uint32_t> words, std::vector<Hash>& mentions) {
  while (const std::optional<Record> record = Record::Ending(words)) {
    for (const Hash object : record->objects) {
      if (object != 0) mentions.push_back(object);
    }
    if (ChangesHeap(record->kind)) return true;
    words = words.first(words.size() - RecordWords(record->kind));
  }
  return !words.empty();
}

}  // namespace

ThreadLog::Busy::Busy(ThreadLog& log) : log_(log) {
  while (++log.busy_ == 1 && log.clock_.halted()) {
    --log.busy_;
    log.clock_.AwaitResume();
  }
}

void ThreadLog::Log(EventKind kind, uint32_t operand,
                    std::initializer_list<uint32_t> objects_and_numbers) {
  Append(objects_and_numbers, RecordOp(kind, operand));
}

void ThreadLog::LogStore(Hash holder, uint32_t slot, Hash value, bool is_element) {
  is_element ? Log(EventKind::kElementStore, 0, {holder, value, slot})
             : Log(EventKind::kFieldStore, slot, {holder, value});
}

void ThreadLog::Append(std::initializer_list<uint32_t> words, uint32_t op) {
  uint32_t* at = head_->cursor.load(std::memory_order_relaxed);
  if (at >= head_->limit || clock_.epoch() != head_->seen_epoch) at = Refill();
  at = std::ranges::copy(words, at).out;
  if (op != 0) *at++ = op;
  head_->cursor.store(at, std::memory_order_release);
}

std::span<const uint32_t> ThreadLog::Tail() const {
  if (is_discarding_) return {};
  const std::span<const uint32_t> filled(block_.words.get() + earlier_words_, head_->cursor.load());
  return filled.last(std::min(filled.size(), kLookBackWords));
}

std::vector<Hash> ThreadLog::RecentMentions() const {
  std::vector<Hash> mentions;
  const std::span<const uint32_t> tail = Tail();
  if (!AddMentions(tail, mentions)) {
    const size_t more = std::min(last_block_tail_.size(), kLookBackWords - tail.size());
    AddMentions(std::span(last_block_tail_).last(more), mentions);
  }
  std::ranges::sort(mentions);
  mentions.erase(std::ranges::unique(mentions).begin(), mentions.end());
  return mentions;
}

uint32_t* ThreadLog::Discard() {
  const std::lock_guard lock(mutex_);
  is_discarding_ = true;
  head_->limit = nullptr;
  return discarded_.data();
}

uint32_t* ThreadLog::Refill() {
  if (is_discarding_) return discarded_.data();
  if (head_->cursor.load(std::memory_order_relaxed) >= head_->limit) {
    last_block_tail_.assign(Tail().begin(), Tail().end());
    earlier_words_ = 0;
    Block next = pool_.Take(may_wait_);
    pool_.Retire(block_);
    const std::lock_guard lock(mutex_);
    CloseSegment(std::exchange(block_, std::move(next)));
    open_.words = {block_.words.get(), 0};
    head_->cursor = block_.words.get();
    head_->limit = block_.words.get() + block_.size - kMaxWordsAtOnce;
  }
  uint64_t epoch = clock_.epoch();
  while (clock_.halted() && may_wait_ && busy_ == 0) {
    head_->is_halted = true;
    clock_.AwaitResume();
    head_->is_halted = false;
    epoch = clock_.epoch();
  }
  EnterEpoch(epoch, /*is_owner=*/false);
  return head_->cursor.load(std::memory_order_relaxed);
}

void ThreadLog::RaiseEpoch() {
  head_->owned_epoch = clock_.Raise();
  EnterEpoch(head_->owned_epoch, /*is_owner=*/true);
}

void ThreadLog::EnterEpoch(uint64_t epoch, bool is_owner) {
  if (std::exchange(epoch_, epoch) != epoch) {
    const std::lock_guard lock(mutex_);
    CloseSegment();
    open_.sort_key = EventClock::SortKey(epoch, is_owner);
  }
  // During a halt, every event comes back to ask.
  head_->seen_epoch = clock_.halted() ? 0 : epoch;
}

void ThreadLog::SwitchThread(uint32_t thread) {
  const std::lock_guard lock(mutex_);
  CloseSegment();
  open_.thread = thread;
}

void ThreadLog::Enter(uint32_t recording) {
  if (std::exchange(recording_, recording) == recording || is_discarding_) return;
  last_block_tail_.clear();
  earlier_words_ = head_->cursor.load() - block_.words.get();
  SwitchThread(own_thread_);
  RaiseEpoch();
}

void ThreadLog::Close() {
  pool_.Retire(block_);
  const std::lock_guard lock(mutex_);
  CloseSegment(std::exchange(block_, {}));
  is_closed_ = true;
}

void ThreadLog::CloseSegment(Block finished) {
  if (is_discarding_) return;
  const uint32_t* end = head_->cursor.load(std::memory_order_relaxed);
  open_.words = {open_.words.data(), end};
  if (!open_.words.empty() || finished.size != 0) closed_.push_back({open_, std::move(finished)});
  open_.words = {end, 0};
}

bool ThreadLog::Collect(uint64_t last_key, std::vector<Segment>& segments,
                        std::vector<Block>& blocks, std::vector<StoreInFlight>* in_flight) {
  const std::lock_guard lock(mutex_);
  auto next = closed_.begin();
  for (; next != closed_.end() && next->segment.sort_key <= last_key; ++next) {
    if (!next->segment.words.empty()) segments.push_back(next->segment);
    if (next->finished.size != 0) blocks.push_back(std::move(next->finished));
  }
  closed_.erase(closed_.begin(), next);
  if (is_closed_) return closed_.empty();
  if (is_discarding_) return false;

  const uint32_t* end = head_->cursor.load(std::memory_order_acquire);
  if (open_.sort_key <= last_key && open_.words.data() != end) {
    segments.emplace_back(open_).words = {open_.words.data(), end};
    open_.words = {end, 0};
  }
  if (in_flight != nullptr) {
    if (const auto store = LastStore(end)) in_flight->push_back(*store);
  }
  return false;
}

std::optional<StoreInFlight> ThreadLog::LastStore(const uint32_t* cursor) const {
  const std::optional<Record> last = Record::Ending({block_.words.get(), cursor});
  if (!last) return std::nullopt;
  switch (last->kind) {
    case EventKind::kFieldStore:
      return StoreInFlight{last->objects[0], last->operand, 1};
    case EventKind::kElementStore:
      return StoreInFlight{last->objects[0], last->numbers[0], 1};
    case EventKind::kCopy:
      return StoreInFlight{last->objects[1], last->numbers[1], last->numbers[2]};
    default:
      return std::nullopt;
  }
}

}  // namespace qtrtrace::agent
