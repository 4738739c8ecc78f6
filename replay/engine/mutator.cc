#include "replay/engine/mutator.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace qtrtrace {
namespace {

constexpr uint32_t kRootKinds =
    KindMask({EventKind::kUnroot, EventKind::kThreadEnd, EventKind::kHeld});

static_assert(KindsWhere([](const EventKindInfo& info) { return info.objects > 1; }) ==
                      KindsWith(EventEffect::kStore) &&
                  KindsWith(EventEffect::kStore) ==
                      KindMask({EventKind::kFieldStore, EventKind::kElementStore,
                                EventKind::kCopy}),
              "Perform needs a branch for each kind that stores or names two objects");

// How many slots a store may give an object beyond those it was born with.
constexpr uint32_t kMaxAddedSlots = uint32_t{1} << 24;

bool WantsFrames(const ReplayObserver* observer) {
  const Hooks hooks = observer->hooks();
  return hooks.frames || hooks.tag_frame;
}

}  // namespace

Mutator::Mutator(const Definitions& definitions, const Foresight& foresight,
                 std::span<ReplayObserver* const> observers, ObjectGraph& graph, Reporter& reporter,
                 Reaper& reaper)
    : foresight_(foresight),
      graph_(graph),
      reporter_(reporter),
      reaper_(reaper),
      deaths_stated_(definitions.run->deaths_stated),
      knows_frames_(std::ranges::any_of(observers, WantsFrames)) {
  for (ReplayObserver* observer : observers) {
    const Hooks hooks = observer->hooks();

    const uint32_t kinds = hooks.events | hooks.latest_events;
    hooked_kinds_ |= kinds;
    // Only an event that names one object can be skipped.
    task_kinds_ |= hooks.events | (hooks.latest_events & ~kOneObjectKinds);
    if (kinds != 0) event_observers_.emplace_back(observer, kinds);
    if (hooks.stores) store_observers_.push_back(observer);
  }
}

inline ObjectIndex Mutator::Resolve(Handle handle) {
  const ObjectIndex index = graph_.Find(handle);
  return index != 0 || handle == 0 ? index : AddUnborn(handle);
}

void Mutator::Refuse(const char* fault) {
  status_.Update(
      absl::DataLossError(absl::StrCat("the trace is faulty: event ", now_.event, " ", fault)));
}

ObjectIndex Mutator::AddUnborn(Handle handle) {
  const ObjectIndex index = graph_.Add(handle);
  Node& node = graph_[index];
  node.flags |= Node::kUnborn;
  node.set_birth_event(now_.event);
  ++never_born_count_;
  return index;
}

inline Blow Mutator::BlowTo(ObjectIndex key, Cause cause) {
  const Node& node = graph_[key];
  Blow blow{.at = now_,
            .key = graph_.IdOf(node),
            .key_site = node.Is(Node::kUnborn) ? kNoIndex : node.site,
            .thread = thread_,
            .cause = cause};
  if (knows_frames_) {
    const ChunkFrames::Place& place = frames_.At(now_.event - agenda_->batch.first_event);
    blow.method = place.method;
    blow.frame_tag = place.tag;
  }
  return blow;
}

inline void Mutator::Release(ObjectIndex index, Cause cause) {
  graph_.Unname(graph_[index]);
  reaper_.Strike(index, BlowTo(index, cause));
}

inline void Mutator::PassLastMention(ObjectIndex index, Cause cause) {
  // Its birth may yet come, from further off than the backward pass looks.
  if (graph_[index].Is(Node::kUnborn)) [[unlikely]] {
    expired_.insert(index);
    return;
  }
  Release(index, cause);
}

inline void Mutator::DropFromSlot(ObjectIndex value, ObjectIndex holder, uint32_t slot) {
  if (graph_[value].Is(Node::kNamed)) {
    --graph_[value].references;
    return;
  }
  Blow blow = BlowTo(value, Cause::kField);
  const Node& node = graph_[holder];
  blow.holder = graph_.IdOf(node);
  blow.slot = slot;
  if (!node.Is(Node::kUnborn)) {
    const SiteFacts& site = graph_.sites()[node.site];
    blow.holder_type = site.type;
    if (site.is_reference_array) blow.cause = Cause::kElement;
    if (site.is_class && slot >= site.field_count) blow.cause = Cause::kStatic;
  }
  reaper_.Strike(value, blow);
}

inline ObjectIndex Mutator::Bear(Handle handle, uint32_t site, uint32_t length) {
  ObjectIndex index = graph_.Find(handle);
  index = index == 0 ? graph_.Add(handle) : BearNamed(index);
  const SiteFacts& facts = graph_.sites()[site];
  now_.bytes += graph_.sites().AllocatedBy(facts, length);
  Node& node = graph_[index];
  node.site = site;
  node.thread = thread_;
  node.length = length;
  node.set_birth_event(now_.event);
  node.birth_ticks = now_.ticks;
  node.birth_bytes = now_.bytes;
  // Slots outside the node wait for the first store.
  graph_.EnsureSlots(
      node, std::min(facts.is_reference_array ? length : facts.field_count, Node::kInlineSlots));
  ++birth_count_;
  if (knows_frames_) frames_.Bear(index);
  if (graph_.keeps_callers()) graph_.SetCallers(index, *callers_++ * StackMark{facts.has_callers});
  graph_.Describe(index, reporter_.NextBirth());
  if (facts.weak_slot != kNoIndex || facts.class_object != 0) AttachWeakSlotAndClass(index, facts);
  return index;
}

ObjectIndex Mutator::BearNamed(ObjectIndex index) {
  Node& node = graph_[index];
  if (node.Is(Node::kUnborn)) {
    node.flags &= ~Node::kUnborn;
    expired_.erase(index);
    --never_born_count_;
    return index;
  }
  if (!node.Is(Node::kReported)) ++born_twice_count_;
  const Handle handle = node.handle;
  Release(index, Cause::kFrame);
  return graph_.Add(handle);
}

void Mutator::AttachWeakSlotAndClass(ObjectIndex index, const SiteFacts& site) {
  Node& node = graph_[index];
  if (site.class_object != 0) {
    ObjectIndex& class_node = graph_.class_nodes[site.type];
    // Earlier instances count on `class_node`, so it must not change even if a faulty trace gives
    // the handle to another object. The type itself holds a reference until its last birth.
    if (class_node == 0) {
      class_node = Resolve(site.class_object);
      ++graph_[class_node].references;
    }
    ++graph_[class_node].references;
    node.flags |= Node::kHasClass;
    const Foresight::LastBirth& last = foresight_.last_births[site.type];
    if (last.position == now_.event) {
      --graph_[class_node].references;
      if (last.is_last_mention_of_class && graph_[class_node].Is(Node::kNamed)) {
        PassLastMention(class_node, Cause::kFrame);
      }
    }
  }
  if (site.weak_slot == kNoIndex) return;
  node.flags |= Node::kHasWeakSlot;
  if (site.weak_slot >= node.slot_count) return;
  // A store that ran ahead of the birth took the slot for a strong one.
  if (const ObjectIndex value = std::exchange(node.slots()[site.weak_slot], 0); value != 0) {
    graph_.weak_targets[index] = graph_.IdOf(graph_[value]);
    DropFromSlot(value, index, site.weak_slot);
  }
}

inline bool Mutator::IsWeak(const Node& node, uint32_t slot) const {
  return node.Is(Node::kHasWeakSlot) && graph_.sites()[node.site].weak_slot == slot;
}

bool Mutator::MakeRoom(Node& node, uint64_t slot_count) {
  uint32_t born_with = 0;
  if (!node.Is(Node::kUnborn)) {
    const SiteFacts& site = graph_.sites()[node.site];
    born_with = site.is_reference_array ? node.length : site.field_count;
  }
  if (slot_count > std::min<uint64_t>(uint64_t{born_with} + kMaxAddedSlots, UINT32_MAX)) {
    Refuse("stores far outside an object");
    return false;
  }
  graph_.EnsureSlots(node, std::max(static_cast<uint32_t>(slot_count), born_with));
  return true;
}

void Mutator::NotifyStore(Store store) {
  if (graph_[store.old_value].Is(Node::kReported)) store.old_value = 0;
  for (ReplayObserver* observer : store_observers_) observer->OnStore(store);
}

void Mutator::WriteWeak(ObjectIndex holder, uint32_t slot, ObjectIndex value) {
  NotifyStore({thread_, holder, slot, 0, value, true});
  if (value == 0) {
    graph_.weak_targets.erase(holder);
    return;
  }
  graph_.weak_targets[holder] = graph_.IdOf(graph_[value]);
  if (foresight_.standing_weak_stores.contains(now_.event)) graph_[value].flags |= Node::kDoubtful;
}

// Writes a strong slot that exists. The old value's reference passes to the caller.
inline ObjectIndex Mutator::Exchange(ObjectIndex holder, uint32_t slot, ObjectIndex value) {
  ObjectIndex& place = graph_[holder].slots()[slot];
  if (!store_observers_.empty()) NotifyStore({thread_, holder, slot, place, value, false});
  ++graph_[value].references;  // Node 0 absorbs null.
  return std::exchange(place, value);
}

// Returns whether the holder now keeps the value alive.
inline bool Mutator::Write(ObjectIndex holder, uint32_t slot, ObjectIndex value) {
  if (holder == 0) [[unlikely]]
    return false;
  Node& node = graph_[holder];
  if (IsWeak(node, slot)) [[unlikely]] {
    WriteWeak(holder, slot, value);
    return false;
  }
  if (slot >= node.slot_count && !MakeRoom(node, uint64_t{slot} + 1)) return false;
  const ObjectIndex old_value = Exchange(holder, slot, value);
  if (old_value != 0) DropFromSlot(old_value, holder, slot);
  return true;
}

void Mutator::Copy(ObjectIndex source, ObjectIndex target, const uint32_t* numbers) {
  const uint32_t from = numbers[0];
  const uint32_t to = numbers[1];
  if (source == 0 || target == 0) return;
  Node& node = graph_[target];
  // Beyond the slots that exist, null replaces null. So the count cannot claim memory by itself.
  const auto slots_from = [](const Node& holder, uint32_t first) {
    return holder.slot_count - std::min(first, holder.slot_count);
  };
  const uint32_t count =
      std::min(numbers[2], std::max(slots_from(graph_[source], from), slots_from(node, to)));
  if (count == 0) return;
  const uint64_t end = uint64_t{to} + count;
  if (end > node.slot_count && !MakeRoom(node, end)) return;
  const std::span<const ObjectIndex> slots = graph_[source].slots();
  const auto present = slots.subspan(std::min<size_t>(from, slots.size()));
  copied_.assign(present.begin(), present.begin() + std::min<size_t>(count, present.size()));
  copied_.resize(count);
  // Every new reference is counted before an old one is dropped, as a value may only be moving.
  for (uint32_t i = 0; i < count; ++i) {
    if (!IsWeak(node, to + i)) [[likely]] {
      copied_[i] = Exchange(target, to + i, copied_[i]);
      continue;
    }
    const auto found = graph_.weak_targets.find(source);
    const bool from_weak = IsWeak(graph_[source], from + i) && found != graph_.weak_targets.end();
    const ObjectId weak_target = from_weak ? found->second : 0;
    WriteWeak(target, to + i, std::exchange(copied_[i], 0));
    if (from_weak) graph_.weak_targets[target] = weak_target;
  }
  for (uint32_t i = 0; i < count; ++i) {
    if (copied_[i] != 0) DropFromSlot(copied_[i], target, to + i);
  }
}

void Mutator::Unroot(ObjectIndex index, RootKind kind) {
  const auto found = root_counts_.find({index, kind});
  if (found == root_counts_.end()) return;
  if (--found->second == 0) root_counts_.erase(found);
  --graph_[index].references;
}

void Mutator::Recycle() {
  graph_.recycles.push_back(now_.event);
  std::vector<ObjectIndex> expired(expired_.begin(), expired_.end());
  expired_.clear();
  std::ranges::sort(expired);
  for (const ObjectIndex index : expired) Release(index, Cause::kFrame);
}

void Mutator::PerformHeld(ObjectIndex index, RootKind root) {
  Node& node = graph_[index];
  if (foresight_.held_from <= now_.event && now_.event < foresight_.held_until) {
    if (foresight_.certain_until == UINT64_MAX) {
      ++root_counts_[{index, root}];
      ++node.references;
      return;
    }
    node.flags |= Node::kDoubtful;
  }
  if (root != RootKind::kFrame && root != RootKind::kMonitor) {
    next_held_.push_back({node.handle, now_.event, root});
  }
}

void Mutator::PerformRare(const Task& task, ObjectIndex first) {
  const EventKind kind = KindOf(task.op);
  if (kind == EventKind::kSnapshot) held_ = std::exchange(next_held_, {});
  if (kind == EventKind::kRecycle) Recycle();
  if (first == 0) return;
  Node& node = graph_[first];
  const bool of_thread = kind == EventKind::kThreadStart || kind == EventKind::kThreadEnd;
  const auto root = of_thread ? RootKind::kThread : static_cast<RootKind>(OperandOf(task.op));
  if (kind == EventKind::kRoot || kind == EventKind::kThreadStart) {
    ++root_counts_[{first, root}];
    ++node.references;
  } else if (kind == EventKind::kUnroot || kind == EventKind::kThreadEnd) {
    Unroot(first, root);
  } else if (kind == EventKind::kHeld) {
    PerformHeld(first, root);
  }
}

inline void Mutator::NotifyEvent(const Task& task, ObjectIndex first, ObjectIndex second) {
  if (IsAmong(KindOf(task.op), hooked_kinds_)) CallEventHooks(task, first, second);
}

void Mutator::CallEventHooks(const Task& task, ObjectIndex first, ObjectIndex second) {
  const EventBatch& batch = agenda_->batch;
  Event event{KindOf(task.op), OperandOf(task.op), thread_, {}, {}, now_.event};
  // Not copy_n, whose call to memmove would cost as much as all the rest.
  const Handle* objects = batch.objects.data() + task.before.objects();
  const uint32_t object_count = Cursor{StepOf(task.op)}.objects();
  if (object_count > 0) event.objects[0] = objects[0];
  if (object_count > 1) event.objects[1] = objects[1];
  const int number_count = NumberCount(event.kind);
  if (number_count > 0) event.numbers[0] = number_[0];
  if (number_count > 1) event.numbers[1] = number_[1];
  if (number_count > 2) event.numbers[2] = number_[2];
  for (const auto& [observer, kinds] : event_observers_) {
    if (IsAmong(event.kind, kinds)) observer->OnEvent(event, first, second);
  }
}

inline void Mutator::PerformBirth(const Task& task, uint32_t length) {
  const Handle handle = agenda_->batch.objects[task.before.objects()];
  if (handle == 0) [[unlikely]]
    return Refuse("is the birth of null");
  const ObjectIndex index = Bear(handle, OperandOf(task.op), length);
  NotifyEvent(task, index, 0);
  if (agenda_->IsLastMention(task.before.objects())) Release(index, Cause::kFrame);
}

inline void Mutator::PerformStore(const Task& task, uint32_t slot) {
  const uint32_t at = task.before.objects();
  const ObjectIndex holder = Resolve(agenda_->batch.objects[at]);
  const ObjectIndex value = Resolve(agenda_->batch.objects[at + 1]);
  const bool strong = Write(holder, slot, value);
  NotifyEvent(task, holder, value);
  if (agenda_->IsLastMention(at + 1)) {
    Node& node = graph_[value];
    if (strong && value != holder && !node.Is(Node::kUnborn)) {
      // It needs no stamp: its holder is alive now, so the blow that frees it is still to come.
      graph_.Unname(node);
      --node.references;
    } else {
      PassLastMention(value, Cause::kFrame);
    }
  }
  if (agenda_->IsLastMention(at)) PassLastMention(holder, Cause::kFrame);
}

[[gnu::flatten]] void Mutator::PerformCopy(const Task& task) {
  const uint32_t at = task.before.objects();
  const ObjectIndex source = Resolve(agenda_->batch.objects[at]);
  const ObjectIndex target = Resolve(agenda_->batch.objects[at + 1]);
  Copy(source, target, number_);
  NotifyEvent(task, source, target);
  if (agenda_->IsLastMention(at)) PassLastMention(source, Cause::kFrame);
  if (agenda_->IsLastMention(at + 1)) PassLastMention(target, Cause::kFrame);
}

inline void Mutator::PerformOther(const Task& task) {
  const EventKind kind = KindOf(task.op);
  const uint32_t at = task.before.objects();
  const bool has_object = Cursor{StepOf(task.op)}.objects() != 0;
  const bool is_last = has_object && agenda_->IsLastMention(at);
  const bool needs_object =
      is_last || (has_object && IsAmong(kind, ~kPassiveKinds | hooked_kinds_));
  const ObjectIndex object = needs_object ? Resolve(agenda_->batch.objects[at]) : 0;
  if (!IsAmong(kind, kPassiveKinds)) PerformRare(task, object);

  NotifyEvent(task, object, 0);
  if (kind == EventKind::kDeath && object != 0) [[unlikely]]
    PerformDeath(object);
  if (is_last) PassLastMention(object, IsAmong(kind, kRootKinds) ? Cause::kRoot : Cause::kFrame);
}

void Mutator::PerformDeath(ObjectIndex object) {
  if (graph_[object].Is(Node::kUnborn)) return;
  reaper_.Execute(object, BlowTo(object, Cause::kStated));
  if (deaths_stated_) Release(object, Cause::kStated);
}

inline void Mutator::Perform(const Task& task) {
  now_.event = agenda_->batch.first_event + task.event;
  now_.ticks = ticks_before_chunk_ + Cursor{task.before.word + StepOf(task.op)}.ticks();
  const EventKind kind = KindOf(task.op);
  if (kind == EventKind::kFieldStore || kind == EventKind::kElementStore) {
    PerformStore(task, kind == EventKind::kFieldStore ? OperandOf(task.op) : *number_);
  } else if (IsBirth(kind)) {
    PerformBirth(task, NumberCount(kind) != 0 ? *number_ : 0);
  } else if (kind == EventKind::kCopy) {
    PerformCopy(task);
  } else {
    PerformOther(task);
  }
  number_ += NumberCount(kind);
}

void Mutator::Begin(const Agenda& agenda, const ChunkFrames& frames, const StackMark* callers) {
  callers_ = callers;
  if (knows_frames_) frames_.Begin(frames);
  agenda_ = &agenda;
  ticks_before_chunk_ += cursor_.ticks();
  cursor_ = {};
  number_ = agenda.batch.numbers.data();
}

[[gnu::flatten]] absl::Status Mutator::Apply(uint32_t begin, uint32_t end, uint32_t thread) {
  thread_ = thread;
  const std::span<const Task> tasks =
      agenda_->Select(begin, end, task_kinds_, cursor_, tasks_.data());
  graph_.Reserve(2 * tasks.size());
  for (const Task& task : tasks) Perform(task);
  now_.event = agenda_->batch.first_event + end - 1;
  now_.ticks = ticks_before_chunk_ + cursor_.ticks();
  return status_;
}

std::vector<HeapGraph::Root> Mutator::KnownRoots() {
  std::vector<HeapGraph::Root> roots;
  for (const auto& [root, count] : root_counts_) roots.push_back({root.first, root.second});
  // A frame is the least telling of an object's roots, so it goes last.
  std::ranges::sort(roots, {}, [&](const HeapGraph::Root& root) {
    return std::tuple(root.kind == RootKind::kFrame, root.kind, graph_[root.node].birth_event(),
                      root.node);
  });
  for (const Held& held : held_) {
    const ObjectIndex index = graph_.Find(held.handle);
    if (index != 0 && graph_[index].birth_event() <= held.seen) roots.push_back({index, held.kind});
  }
  return roots;
}

Object Mutator::Describe(ObjectIndex object) const {
  const Node& node = graph_[object];
  Object described{.index = object, .site = kNoIndex, .type = kNoIndex};
  if (object == 0) return described;
  if (node.Is(Node::kUnborn)) {
    described.id = graph_.IdOf(node);
  } else {
    graph_.Describe(object, described);
  }
  return described;
}

}  // namespace qtrtrace
