#include "tests/replay/random_program.h"

#include <algorithm>
#include <array>
#include <random>
#include <utility>

namespace qtrtrace {
namespace {

constexpr uint32_t kThreads = 3;
constexpr uint32_t kWeakSlot = 1;
// Each type has the one site of the same number. Instances of kLoaded keep a class object alive.
enum Shape : uint32_t { kPair, kWide, kWeak, kArray, kBytes, kClassObject, kLoaded };

class RandomProgram {
 public:
  RandomProgram(uint64_t seed, ScratchTrace& trace) : random_(seed), trace_(trace) {
    for (uint32_t thread = 0; thread < kThreads; ++thread) trace_->Define(Thread{});
    trace_->Define(Method{"Main", "run"});
    Define({.name = "Pair", .base_size = 20, .fields = {"a", "b"}});
    Define({.name = "Wide", .base_size = 32, .fields = {"a", "b", "c", "d", "e"}});
    Define({.name = "Weak", .base_size = 24, .fields = {"a", "weak"}, .weak_slot = kWeakSlot});
    Define({"Object[]", TypeKind::kReferenceArray, 16, 4});
    Define({"byte[]", TypeKind::kPrimitiveArray, 16, 1});
    Define({.name = "java.lang.Class", .base_size = 96, .element_size = 1, .fields = {"loader"}});
  }

  RandomRun Run() {
    for (uint32_t steps = 10 + Below(150); steps != 0; --steps) {
      if (Below(4) == 0) trace_->SetThread(thread_ = Below(kThreads));
      Step();
    }
    while (!planned_fetches_.empty()) Fetch(planned_fetches_.begin()->first);
    if (Below(2) == 0) {
      Snapshot();
    } else {
      for (thread_ = 0; thread_ < kThreads; ++thread_) {
        trace_->SetThread(thread_);
        while (!frames_[thread_].empty()) Release(0);
      }
    }
    return std::move(run_);
  }

 private:
  struct Cell {
    std::vector<ObjectId> slots;
    ObjectId class_object = 0;
  };

  uint32_t Below(size_t limit) { return random_() % limit; }
  static Handle HandleOf(ObjectId id) { return static_cast<Handle>(id); }
  uint32_t ShapeOf(ObjectId id) { return run_.lives.at(id).site; }
  bool IsWeak(ObjectId id, uint32_t slot) { return ShapeOf(id) == kWeak && slot == kWeakSlot; }

  uint32_t Define(Type type) {
    types_.push_back(type);
    return trace_->Define(Site{.type = trace_->Define(std::move(type))});
  }

  void Step() {
    std::vector<ObjectId>& frame = frames_[thread_];
    const uint32_t choice = Below(100);
    if (choice < 20 || frame.empty()) return New(Below(kLoaded));
    const ObjectId object = frame[Below(frame.size())];
    const ObjectId other = frame[Below(frame.size())];
    if (choice < 45) return Store(object, Below(5) == 0 ? 0 : other);
    if (choice < 70) return Release(Below(frame.size()));
    if (choice < 80) return Load(object);
    if (choice < 84) return Copy(object, other);
    if (choice < 87) return Instantiate(object);
    if (choice < 89) return frames_[Below(kThreads)].push_back(object);
    if (choice < 93) return ChangeRoot(object);
    if (choice < 95) return Emit(EventKind::kEnter, 0, {object});
    if (choice < 96) return Emit(EventKind::kExit, 0, {});
    if (choice < 98) return Recycle();
    Snapshot();
  }

  // Call it once the event has had its effect.
  void Emit(EventKind kind, uint32_t operand, std::array<ObjectId, 2> objects,
            std::array<uint32_t, 3> numbers = {}) {
    now_.event = trace_->position();
    now_.ticks += kind == EventKind::kEnter || kind == EventKind::kExit;
    trace_->Add(kind, operand, {HandleOf(objects[0]), HandleOf(objects[1])}, numbers);
    const std::set<ObjectId> reachable = Reachable();
    std::set<ObjectId> dying;
    for (const auto& [id, cell] : cells_) {
      if (!run_.lives[id].death && !reachable.contains(id)) dying.insert(id);
    }
    for (const ObjectId id : dying) run_.lives[id].death = now_;
    for (const ObjectId id : dying) {
      std::vector<ObjectId> referents;
      for (const auto& [slot, target] : EdgesOf(id)) referents.push_back(target);
      const std::set<ObjectId> behind = Closure(referents);
      if (!behind.contains(id)) continue;
      for (const ObjectId target : behind) run_.lives[target].in_cycle |= dying.contains(target);
    }
    if (kind == EventKind::kHeld || kind == EventKind::kSnapshot || Below(40) != 0) return;
    for (const ObjectId id : reachable) run_.heaps[now_.event].objects[id] = EdgesOf(id);
  }

  std::map<uint32_t, ObjectId> EdgesOf(ObjectId id) {
    std::map<uint32_t, ObjectId> edges;
    const Cell& cell = cells_.at(id);
    for (uint32_t slot = 0; slot < cell.slots.size(); ++slot) {
      if (cell.slots[slot] != 0 && !IsWeak(id, slot)) edges[slot] = cell.slots[slot];
    }
    if (cell.class_object != 0) edges[HeapGraph::kClassSlot] = cell.class_object;
    return edges;
  }

  std::set<ObjectId> Closure(std::vector<ObjectId> pending) {
    std::set<ObjectId> reached;
    while (!pending.empty()) {
      const ObjectId id = pending.back();
      pending.pop_back();
      if (id == 0 || !reached.insert(id).second) continue;
      const Cell& cell = cells_.at(id);
      pending.push_back(cell.class_object);
      for (uint32_t slot = 0; slot < cell.slots.size(); ++slot) {
        if (!IsWeak(id, slot)) pending.push_back(cell.slots[slot]);
      }
    }
    return reached;
  }

  std::set<ObjectId> Reachable() {
    std::vector<ObjectId> roots(roots_.begin(), roots_.end());
    for (const auto& frame : frames_) roots.insert(roots.end(), frame.begin(), frame.end());
    // An object dies when no root reaches it "ever again", so one that is fetched back never left.
    for (const auto& [holder, target] : planned_fetches_) roots.push_back(target);
    return Closure(roots);
  }

  void New(uint32_t site, ObjectId class_object = 0) {
    Handle handle = 0;
    if (free_handles_.empty()) {
      handle = ++last_handle_ + (Below(2) << 27) + (Below(2) << 30);
    } else {
      handle = free_handles_.back();
      free_handles_.pop_back();
    }
    const ObjectId id = handle + (recycles_ << 32);
    const Type& type = types_[site];
    const uint32_t length = type.element_size != 0 ? Below(8) : 0;
    const uint64_t size = (type.base_size + length * type.element_size + 7) / 8 * 8;
    now_.bytes += size;
    cells_[id] = {std::vector<ObjectId>(site == kArray ? length : type.fields.size()),
                  class_object};
    run_.lives[id] = {site, thread_, size, {trace_->position(), now_.ticks, now_.bytes}};
    frames_[thread_].push_back(id);
    Emit(type.element_size != 0 ? EventKind::kSizedBirth : EventKind::kBirth, site, {id}, {length});
  }

  void Instantiate(ObjectId object) {
    if (ShapeOf(object) != kClassObject) return;
    if (!loaded_sites_.contains(object)) {
      loaded_sites_[object] = Define(
          {.name = "Loaded", .base_size = 16, .fields = {"a"}, .class_object = HandleOf(object)});
    }
    New(loaded_sites_[object], object);
  }

  void Store(ObjectId holder, ObjectId value) {
    std::vector<ObjectId>& slots = cells_[holder].slots;
    if (ShapeOf(holder) == kClassObject) slots.resize(slots.size() + Below(3));
    if (slots.empty()) return;
    const uint32_t slot = Below(slots.size());
    if (IsWeak(holder, slot)) Fetch(holder);
    slots[slot] = value;
    if (ShapeOf(holder) == kArray)
      return Emit(EventKind::kElementStore, 0, {holder, value}, {slot});
    Emit(EventKind::kFieldStore, slot, {holder, value});
    if (IsWeak(holder, slot) && value != 0 && Below(2) == 0) planned_fetches_[holder] = value;
  }

  void Release(size_t which) {
    std::vector<ObjectId>& frame = frames_[thread_];
    const ObjectId object = frame[which];
    Fetch(object);
    frame.erase(frame.begin() + static_cast<ptrdiff_t>(which));
    Emit(EventKind::kRelease, 0, {object});
  }

  // Reads the planned weak slot of this holder, before the program lets go of it or changes it.
  void Fetch(ObjectId holder) {
    if (auto fetch = planned_fetches_.extract(holder)) frames_[thread_].push_back(fetch.mapped());
  }

  void Load(ObjectId holder) {
    const std::vector<ObjectId>& slots = cells_[holder].slots;
    if (slots.empty()) return;
    const uint32_t slot = Below(slots.size());
    if (slots[slot] != 0 && !IsWeak(holder, slot)) frames_[thread_].push_back(slots[slot]);
  }

  void Copy(ObjectId source, ObjectId target) {
    if (ShapeOf(source) == kWeak || ShapeOf(target) == kWeak) return;
    const std::vector<ObjectId> values = cells_[source].slots;
    std::vector<ObjectId>& slots = cells_[target].slots;
    const uint32_t count = Below(std::min(values.size(), slots.size()) + 1);
    const uint32_t from = Below(values.size() - count + 1);
    const uint32_t to = Below(slots.size() - count + 1);
    std::copy_n(values.begin() + from, count, slots.begin() + to);
    Emit(EventKind::kCopy, 0, {source, target}, {from, to, count});
  }

  void ChangeRoot(ObjectId object) {
    const auto jni = static_cast<uint32_t>(RootKind::kJni);
    if (Below(2) == 0) {
      roots_.insert(object);
      return Emit(EventKind::kRoot, jni, {object});
    }
    if (!roots_.empty() && Below(4) != 0) object = *std::next(roots_.begin(), Below(roots_.size()));
    if (const auto root = roots_.find(object); root != roots_.end()) roots_.erase(root);
    Emit(EventKind::kUnroot, jni, {object});
  }

  void Recycle() {
    for (const auto& [id, life] : run_.lives) {
      if (life.death && cells_.erase(id) != 0) free_handles_.push_back(HandleOf(id));
    }
    std::shuffle(free_handles_.begin(), free_handles_.end(), random_);
    ++recycles_;
    Emit(EventKind::kRecycle, 0, {});
  }

  void Snapshot() {
    SnapshotPart part{.snapshot = snapshots_++};
    for (const ObjectId id : Reachable()) {
      part.objects.push_back(HandleOf(id));
      part.types.push_back(ShapeOf(id));
      part.slot_counts.push_back(cells_[id].slots.size());
      for (const ObjectId target : cells_[id].slots) part.slots.push_back(HandleOf(target));
    }
    trace_->Write(part);
    for (const auto& frame : frames_) {
      for (const ObjectId id : frame) Emit(EventKind::kHeld, 0, {id});
    }
    Emit(EventKind::kSnapshot, part.snapshot, {});
  }

  std::mt19937_64 random_;
  ScratchTrace& trace_;
  RandomRun run_;
  Moment now_;
  uint32_t thread_ = 0;
  std::vector<Type> types_;
  std::map<ObjectId, uint32_t> loaded_sites_;
  std::map<ObjectId, Cell> cells_;
  std::array<std::vector<ObjectId>, kThreads> frames_;
  std::multiset<ObjectId> roots_;
  std::map<ObjectId, ObjectId> planned_fetches_;  // Weak targets, by holder.
  std::vector<Handle> free_handles_;
  Handle last_handle_ = 0;
  uint64_t recycles_ = 0;
  uint32_t snapshots_ = 0;
};

}  // namespace

RandomRun RunRandomProgram(uint64_t seed, ScratchTrace& trace) {
  return RandomProgram(seed, trace).Run();
}

}  // namespace qtrtrace
