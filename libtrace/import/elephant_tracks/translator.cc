#include "libtrace/import/elephant_tracks/translator.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/strings/str_cat.h"

namespace qtrtrace::import::et {

bool Translator::ReadAllocation(const Record& record, Allocation& allocation) const {
  const auto& numbers = record.numbers;
  allocation = {.size = numbers[1], .site = record.count > 4 ? numbers[3] : 0};
  if (layout_.dialect == TextDialect::kEt1) {
    allocation.descriptor = record.text;
    allocation.is_array = record.text.starts_with('[');
    if (record.letter == 'I') allocation.origin = Origin::kInitial;
    if (record.letter == 'P' || record.letter == 'V') allocation.origin = Origin::kDiscovered;
  } else {
    allocation.class_id = numbers[2];
    allocation.is_array = record.letter == 'A';
  }
  const uint64_t length = allocation.is_array && record.count >= 6 ? numbers[4] : 0;
  allocation.length = static_cast<uint32_t>(length);
  return numbers[0] != 0 && length <= INT32_MAX && allocation.size <= INT32_MAX + 8 * length;
}

void Translator::Preview(const Record& record) {
  Allocation allocation;
  if (record.letter == 'D') {
    stated_deaths_.push_back({record.numbers[2], record.numbers[0], record.numbers[1]});
  } else if (ReadAllocation(record, allocation)) {
    const auto [entry, is_new] = objects_.try_emplace(record.numbers[0]);
    if (is_new) entry->second = {0, catalog_.SiteOf(allocation), allocation.length, true};
  }
}

void Translator::EndPreview() {
  std::ranges::stable_sort(stated_deaths_, {}, &StatedDeath::tick);
  std::ranges::reverse(stated_deaths_);
}

// Inlining gives each event a constant kind.
[[gnu::flatten]] bool Translator::Translate(const Record& record, uint64_t line) {
  line_ = line;
  return layout_.dialect == TextDialect::kEt1 ? TranslateEt1(record) : TranslateLater(record);
}

bool Translator::TranslateEt1(const Record& record) {
  const auto& numbers = record.numbers;
  const char letter = record.letter;
  if (letter == 'C') return true;  // Counters, which have no place in a trace.
  const bool has_thread = letter == 'D' ? record.count == 2 : letter != 'U' || record.count > 3;
  SetThread(has_thread ? numbers[record.count - 1] : thread_id_);
  switch (letter) {
    case 'M':
      Enter(numbers[0], numbers[1]);
      return true;
    case 'E':
    case 'X':
      Exceptional(EventKind::kUnwind, numbers[0], record.count == 4 ? numbers[2] : 0);
      return true;
    case 'T':
    case 'H':
      Exceptional(letter == 'T' ? EventKind::kThrow : EventKind::kCatch, numbers[0], numbers[2]);
      return true;
    case 'U':
      if (store_fields_ == 0) store_fields_ = record.count;
      if (store_fields_ != record.count) return false;
      Store(numbers[1], record.count == 5 ? std::optional(numbers[3]) : std::nullopt, numbers[0],
            numbers[2]);
      return true;
    case 'R':
      Use(numbers[0]);
      return true;
    case 'D':
      Die(numbers[0]);
      return true;
    default:
      return Allocate(record);
  }
}

bool Translator::TranslateLater(const Record& record) {
  const auto& numbers = record.numbers;
  if (record.letter == 'D') return true;  // Previewed.
  if (record.letter == 'M' || record.letter == 'E') EndTick(ticks_++);
  SetThread(numbers[std::min(record.count, 6) - 1]);
  switch (record.letter) {
    case 'M':
      Enter(numbers[0], numbers[1]);
      return true;
    case 'E':
      Emit(EventKind::kExit, catalog_.MethodOf(numbers[0]));
      return true;
    case 'U': {
      const bool field_second = layout_.dialect == TextDialect::kEt2;
      Store(numbers[0], numbers[field_second ? 1 : 2], 0, numbers[field_second ? 2 : 1]);
      return true;
    }
    case 'W':
      Use(numbers[0]);
      return true;
    default:
      return Allocate(record);
  }
}

bool Translator::IsDead(uint64_t id) const {
  const auto page = dead_ids_.find(id / kIdsPerPage);
  return page != dead_ids_.end() && page->second[id % kIdsPerPage];
}

void Translator::GiveBirth(uint64_t id, Object& object, bool id_is_unused) {
  // An object keeps its id where it can, so that results can be compared with the text.
  if (!layout_.dense_ids) {
    object.handle = ++highest_handle_;
  } else if (id_is_unused && id < spare_handle_) {
    object.handle = static_cast<Handle>(id);
    highest_handle_ = std::max(highest_handle_, object.handle);
  } else {
    object.handle = spare_handle_--;
  }
  out_of_handles_ |= highest_handle_ > spare_handle_;
  const Definitions& definitions = catalog_.definitions();
  const bool sized =
      definitions.types[definitions.sites[object.site].type].kind != TypeKind::kInstance;
  Emit(sized ? EventKind::kSizedBirth : EventKind::kBirth, object.site, object.handle, 0,
       object.length);
}

Translator::Object Translator::Mention(uint64_t id) {
  if (id == 0 || id == layout_.null_id) return {};
  auto found = objects_.find(id);
  if (found == objects_.end()) [[unlikely]] {
    if (IsDead(id)) {
      after_death_.Add(line_);
      return {};
    }
    unallocated_.Add(line_);
    found = objects_.try_emplace(id, Object{.site = catalog_.UnknownSite()}).first;
  }
  if (found->second.handle == 0) GiveBirth(id, found->second, true);
  return found->second;
}

bool Translator::Allocate(const Record& record) {
  Allocation allocation;
  if (!ReadAllocation(record, allocation)) return false;
  const uint64_t id = record.numbers[0];
  const auto [entry, is_new] = objects_.try_emplace(id);
  Object& object = entry->second;
  if (!std::exchange(object.awaits_record, false)) {
    const bool id_is_unused = is_new && !IsDead(id);
    if (!id_is_unused) reused_ids_.Add(line_);
    object = {.site = catalog_.SiteOf(allocation), .length = allocation.length};
    GiveBirth(id, object, id_is_unused);
  } else if (object.handle == 0) {
    GiveBirth(id, object, true);
  } else {
    Emit(EventKind::kRelease, 0, object.handle);  // Born in its constructor, and still held.
  }
  if (object.dies_at_birth) Die(id);
  return true;
}

void Translator::Enter(uint64_t method, uint64_t receiver) {
  const Handle handle = Mention(receiver).handle;
  Emit(handle == 0 ? EventKind::kEnterStatic : EventKind::kEnter, catalog_.MethodOf(method),
       handle);
}

void Translator::Exceptional(EventKind kind, uint64_t method, uint64_t exception) {
  if (const Handle handle = Mention(exception).handle) {
    Emit(kind, catalog_.MethodOf(method), handle);
  } else if (kind == EventKind::kUnwind) {
    Emit(EventKind::kExit, catalog_.MethodOf(method));
  }
}

void Translator::Use(uint64_t id) {
  any_use_ = true;
  if (const Handle handle = Mention(id).handle) Emit(EventKind::kUse, 0, handle);
}

void Translator::Store(uint64_t holder_id, std::optional<uint64_t> field, uint64_t old_value,
                       uint64_t value_id) {
  if (holder_id == 0 || holder_id == layout_.null_id)
    return StoreStatic(field, old_value, value_id);
  const Object holder = Mention(holder_id);
  const Handle value = Mention(value_id).handle;
  if (holder.handle == 0) return;
  const uint32_t type = catalog_.definitions().sites[holder.site].type;
  const TypeKind kind = catalog_.definitions().types[type].kind;

  uint64_t slot = 0;
  if (!field) {
    slot = loose_slots_.Replace(holder.handle, old_value, value_id);
  } else if (kind == TypeKind::kReferenceArray) {
    slot = *field;
  } else if (kind == TypeKind::kInstance && !catalog_.IsUnknown(holder.site)) {
    slot = catalog_.SlotOf(type, *field);
  } else {
    slot = loose_slots_.SlotOfField(holder.handle, *field);
  }
  if (kind == TypeKind::kReferenceArray && slot < holder.length) {
    Emit(EventKind::kElementStore, 0, holder.handle, value, static_cast<uint32_t>(slot));
  } else if (kind != TypeKind::kReferenceArray && slot <= kMaxOperand) {
    Emit(EventKind::kFieldStore, static_cast<uint32_t>(slot), holder.handle, value);
  } else {
    unplaced_stores_.Add(line_);
  }
}

// The text has no class objects, so statics become roots.
void Translator::StoreStatic(std::optional<uint64_t> field, uint64_t old_value, uint64_t value_id) {
  constexpr auto kClassRoot = static_cast<uint32_t>(RootKind::kClass);
  const Handle value = Mention(value_id).handle;
  if (value != 0) {
    ++static_roots_[value];
    Emit(EventKind::kRoot, kClassRoot, value);
  }
  Handle old = 0;
  if (field) {
    old = std::exchange(statics_[*field], value);
  } else if (const auto found = objects_.find(old_value); found != objects_.end()) {
    old = found->second.handle;
  }
  if (const auto roots = static_roots_.find(old); roots != static_roots_.end()) {
    if (--roots->second == 0) static_roots_.erase(roots);
    Emit(EventKind::kUnroot, kClassRoot, old);
  }
}

void Translator::Die(uint64_t id) {
  any_death_ = true;
  const auto found = objects_.find(id);
  if (found == objects_.end()) return;  // Its allocation was filtered out, and it was never used.
  if (found->second.awaits_record) {
    found->second.dies_at_birth = true;
    return;
  }
  const Handle handle = found->second.handle;
  Emit(EventKind::kDeath, 0, handle);
  loose_slots_.Forget(handle);
  static_roots_.erase(handle);
  dead_ids_[id / kIdsPerPage].set(id % kIdsPerPage);
  objects_.erase(found);
}

void Translator::EndTick(uint64_t tick) {
  for (; !stated_deaths_.empty() && stated_deaths_.back().tick <= tick; stated_deaths_.pop_back()) {
    SetThread(stated_deaths_.back().thread);
    Die(stated_deaths_.back().id);
  }
}

absl::Status Translator::Finish(std::vector<std::string>& limits) {
  EndTick(UINT64_MAX);
  Definitions& definitions = catalog_.definitions();
  if (out_of_handles_ ||
      std::max(definitions.sites.size(), definitions.methods.size()) > kMaxOperand) {
    return absl::ResourceExhaustedError("it has more than 2^31 objects, or 2^27 sites or methods");
  }
  const bool is_et1 = layout_.dialect == TextDialect::kEt1;
  RunInfo& run = *definitions.run;
  run.deaths_stated = any_death_ || (is_et1 && !layout_.earliest_et1);
  if (any_use_) run.detail = Detail::kUses;

  limits.emplace_back(
      !run.deaths_stated ? "it has no deaths or roots, so an object counts as dead once nothing "
                           "that is mentioned later, and no static, reaches it"
      : any_death_       ? "deaths are those that it states; it has no roots to check them against"
                         : "it states no deaths, so every object outlives it");
  if (!is_et1) {
    limits.emplace_back("it lacks array stores, exceptional exits and the classes of java.lang");
  }
  if (layout_.dialect == TextDialect::kQtr || layout_.dialect == TextDialect::kEt3) {
    limits.emplace_back("it names the class that allocates an object, not the object's type");
  }
  if (is_et1 && store_fields_ != 0 && store_fields_ < 5) {
    limits.emplace_back("its stores do not name their fields");
  }
  if (layout_.null_id != 0) {
    limits.push_back(absl::StrCat("it does not say which id is null; ", layout_.null_id,
                                  " is taken to be (see --null-id)"));
  }
  unallocated_.Report("objects with no allocation, and so no type or size", "line", limits);
  after_death_.Report("ignored mentions of objects after their stated death", "line", limits);
  reused_ids_.Report("allocations that reuse an id", "line", limits);
  unplaced_stores_.Report("ignored stores beyond the end of their holder", "line", limits);
  return absl::OkStatus();
}

}  // namespace qtrtrace::import::et
