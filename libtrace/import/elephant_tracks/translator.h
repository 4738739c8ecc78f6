#pragma once

#include <bitset>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "libtrace/import/common/losses.h"
#include "libtrace/import/elephant_tracks/catalog.h"
#include "libtrace/import/elephant_tracks/dialect.h"
#include "libtrace/import/elephant_tracks/loose_slots.h"
#include "libtrace/import/elephant_tracks/record.h"
#include "qtrtrace/event_batch.h"

namespace qtrtrace::import::et {

// Turns the records of a text trace into events. Each call returns false if the record's values
// make no sense.
class Translator {
 public:
  Translator(const Layout& layout, Catalog& catalog) : layout_(layout), catalog_(catalog) {}

  // The later dialects write an allocation after its constructor, and deaths at the end. Pass all
  // of their `N`, `A` and `D` records here first.
  void Preview(const Record& record);
  void EndPreview();

  bool Translate(const Record& record, uint64_t line);
  // Completes the definitions, and says what the trace could not record.
  absl::Status Finish(std::vector<std::string>& limits);

  // Write and clear it now and then.
  EventBatch& events() { return events_; }

 private:
  struct Object {
    Handle handle = 0;  // 0 until it is born.
    uint32_t site = 0;
    uint32_t length = 0;
    bool awaits_record = false;  // Previewed, and its allocation is still to come.
    bool dies_at_birth = false;  // Its stated death precedes its allocation.
  };
  struct StatedDeath {
    uint64_t tick = 0;
    uint64_t id = 0;
    uint64_t thread = 0;
  };

  bool TranslateEt1(const Record& record);
  bool TranslateLater(const Record& record);
  bool ReadAllocation(const Record& record, Allocation& allocation) const;

  void SetThread(uint64_t id) {
    if (id != thread_id_ || thread_ == kNoIndex) thread_ = catalog_.ThreadOf(thread_id_ = id);
  }
  void Emit(EventKind kind, uint32_t operand, Handle first = 0, Handle second = 0,
            uint32_t number = 0) {
    events_.Append({kind, operand, thread_, {first, second}, {number}});
  }

  // The object, born now if this is its first mention. A null one for null and for the dead.
  Object Mention(uint64_t id);
  [[gnu::noinline]] void GiveBirth(uint64_t id, Object& object, bool id_is_unused);
  [[gnu::noinline]] bool Allocate(const Record& record);
  void Enter(uint64_t method, uint64_t receiver);
  void Exceptional(EventKind kind, uint64_t method, uint64_t exception);
  void Use(uint64_t id);
  // Without a field, `old_value` finds the slot.
  void Store(uint64_t holder, std::optional<uint64_t> field, uint64_t old_value, uint64_t value);
  [[gnu::noinline]] void StoreStatic(std::optional<uint64_t> field, uint64_t old_value,
                                     uint64_t value);
  [[gnu::noinline]] void Die(uint64_t id);
  // Deaths follow all else that happens in their tick.
  [[gnu::noinline]] void EndTick(uint64_t tick);
  bool IsDead(uint64_t id) const;

  const Layout& layout_;
  Catalog& catalog_;
  EventBatch events_;
  uint64_t line_ = 0;
  uint64_t thread_id_ = 0;
  uint32_t thread_ = kNoIndex;
  uint64_t ticks_ = 0;

  absl::flat_hash_map<uint64_t, Object> objects_;
  static constexpr size_t kIdsPerPage = 256;
  absl::flat_hash_map<uint64_t, std::bitset<kIdsPerPage>> dead_ids_;
  Handle highest_handle_ = 0;                    // Of those that count up or equal their id.
  Handle spare_handle_ = (Handle{1} << 31) - 1;  // Counts down, for ids that cannot be handles.
  bool out_of_handles_ = false;

  LooseSlots loose_slots_;
  int store_fields_ = 0;                           // Of the first `U`; the rest must agree.
  absl::flat_hash_map<uint64_t, Handle> statics_;  // By field.
  absl::flat_hash_map<Handle, uint32_t> static_roots_;
  std::vector<StatedDeath> stated_deaths_;  // The next one last.
  bool any_death_ = false;
  bool any_use_ = false;

  Flaws unallocated_;
  Flaws after_death_;
  Flaws unplaced_stores_;
  Flaws reused_ids_;
};

}  // namespace qtrtrace::import::et
