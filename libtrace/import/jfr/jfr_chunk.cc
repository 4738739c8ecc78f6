#include "libtrace/import/jfr/jfr_chunk.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "libtrace/support/java_names.h"

namespace qtrtrace::import::jfr {
namespace {

enum StringTag : uint8_t { kNullTag, kEmptyTag, kKeyTag, kUtf8Tag, kCharsTag, kLatin1Tag };

std::string ReadChars(Cursor& cursor, bool latin1) {
  std::u16string units(cursor.Count(), u'\0');
  for (char16_t& unit : units) {
    unit = static_cast<char16_t>(latin1 ? cursor.Fixed(1) : cursor.Integer(2));
  }
  return Utf8FromUtf16(units);
}

void SkipTaggedString(Cursor& cursor) {
  switch (cursor.Fixed(1)) {
    case kNullTag:
    case kEmptyTag:
      break;
    case kKeyTag:
      cursor.Integer(8);
      break;
    case kUtf8Tag:
    case kLatin1Tag:
      cursor.Bytes(cursor.Count());
      break;
    case kCharsTag:
      for (uint32_t left = cursor.Count(); left > 0; --left) cursor.Integer(2);
      break;
    default:
      cursor.Fail();
  }
}

// `budget` counts visits, since structs without fields add nothing to `flat`.
bool AppendFlattened(const std::vector<Type>& types, const Type& type, const std::string& prefix,
                     int depth, size_t& budget, std::vector<Field>& flat) {
  if (depth > kMaxNesting) return false;
  for (Field field : type.fields) {
    field.name = (prefix + field.name).substr(0, kMaxFieldNameBytes);
    if (budget-- == 0 || flat.size() == kMaxFieldsOfType) return false;
    if (field.encoding != Encoding::kStruct || field.is_array) {
      flat.push_back(std::move(field));
    } else if (!AppendFlattened(types, types[field.type], field.name + ".", depth + 1, budget,
                                flat)) {
      return false;
    }
  }
  return true;
}

}  // namespace

size_t Type::Find(std::initializer_list<std::string_view> names) const {
  for (const std::string_view wanted : names) {
    const auto found = std::ranges::find(fields, wanted, &Field::name);
    if (found != fields.end()) return static_cast<size_t>(found - fields.begin());
  }
  return fields.size();
}

absl::Status Chunk::Flatten() {
  std::vector<std::vector<Field>> flat(types.size());
  size_t budget = kMaxFieldsOfChunk;
  for (size_t i = 0; i < types.size(); ++i) {
    if (!AppendFlattened(types, types[i], "", 0, budget, flat[i])) {
      return absl::ResourceExhaustedError(absl::StrCat(
          "the metadata has too many fields, or nests them more than ", kMaxNesting, " deep"));
    }
  }
  for (size_t i = 0; i < types.size(); ++i) {
    types[i].fields = std::move(flat[i]);
    types[i].all_integers = compressed && std::ranges::all_of(types[i].fields, [](const Field& f) {
                              return f.encoding == Encoding::kInteger && !f.is_array;
                            });
  }
  return absl::OkStatus();
}

void Chunk::SkipOne(const Field& field, Cursor& cursor, int depth) const {
  switch (field.encoding) {
    case Encoding::kInteger:
      cursor.Integer(field.width);
      break;
    case Encoding::kRaw:
      cursor.Bytes(field.width);
      break;
    case Encoding::kTaggedString:
      SkipTaggedString(cursor);
      break;
    case Encoding::kUtf:
      cursor.Bytes(cursor.Fixed(2));
      break;
    case Encoding::kUtf16:
      cursor.Bytes(size_t{2} * cursor.Count());
      break;
    case Encoding::kStruct:
      if (depth == kMaxNesting) return cursor.Fail();
      for (const Field& inner : types[field.type].fields) ReadField(inner, cursor, depth + 1);
      break;
  }
}

uint64_t Chunk::ReadField(const Field& field, Cursor& cursor, int depth) const {
  const size_t offset = OffsetOf(cursor);
  if (!field.is_array) {
    if (field.encoding == Encoding::kInteger) return cursor.Integer(field.width);
    if (field.encoding == Encoding::kRaw) return cursor.Fixed(field.width);
    SkipOne(field, cursor, depth);
    return offset;
  }
  uint64_t left = cursor.Count();
  const Type* element = field.encoding == Encoding::kStruct ? &types[field.type] : nullptr;
  if (element != nullptr && (element->all_integers || element->fields.empty())) {
    cursor.SkipVarints(left * element->fields.size());
  } else {
    for (; left > 0 && !cursor.failed(); --left) SkipOne(field, cursor, depth);
  }
  return offset;
}

void Chunk::ReadEntry(const Type& pool, const PoolEntry& entry, Values& values) const {
  values.assign(pool.fields.size() + 1, 0);
  Cursor cursor = At(entry.offset);
  for (size_t i = 0; i < pool.fields.size(); ++i) {
    const bool is_last_array = pool.fields[i].is_array && i + 1 == pool.fields.size();
    values[i] = is_last_array ? OffsetOf(cursor) : ReadField(pool.fields[i], cursor, 0);
  }
}

void Chunk::ReadPool(Type& type, uint32_t count, int64_t ticks, Cursor& cursor) const {
  // The count is not checked yet, so it may claim no more memory than the bytes that are left.
  const size_t plausible = std::min<size_t>(count, cursor.remaining() / 16);
  const uint64_t small_keys = legacy ? 0 : std::max(16 * plausible, type.by_small_key.size());
  for (; count > 0 && !cursor.failed(); --count) {
    const uint64_t key = cursor.Integer(type.key_width);
    if (key < small_keys && key >= type.by_small_key.size()) type.by_small_key.resize(key + 1);
    if (key >= small_keys && type.entries.empty()) type.entries.reserve(plausible);
    type.Prefetch(key);
    PoolEntry entry = {static_cast<uint32_t>(OffsetOf(cursor))};
    for (const Field& field : type.fields) ReadField(field, cursor, 0);
    entry.end = OffsetOf(cursor);
    // Checkpoints are read from the last to the first. As in the JDK, the first definition wins.
    if (key < small_keys) {
      type.by_small_key[key] = entry;
    } else if (!legacy) {
      type.entries[key] = entry;
    } else if (!type.entries.try_emplace(key, entry).second) {
      type.earlier_entries[key].push_back({ticks, entry});
    }
  }
}

PoolEntry* Chunk::LookupEarlier(Type& type, uint64_t key, int64_t ticks) {
  const auto found = type.earlier_entries.find(key);
  if (found == type.earlier_entries.end()) return nullptr;
  const auto too_early = std::ranges::partition_point(
      found->second, [&](const EarlierEntry& earlier) { return earlier.ticks >= ticks; });
  return too_early == found->second.begin() ? nullptr : &std::prev(too_early)->entry;
}

std::string Chunk::Text(const Type& type, const Values& values, size_t index, int64_t ticks) {
  if (index >= type.fields.size()) return "";
  const Field* field = &type.fields[index];
  uint64_t value = values[index];
  for (int depth = 0; depth < kMaxNesting && !field->is_array; ++depth) {
    uint32_t pool = field->pool;
    if (field->encoding != Encoding::kInteger && field->encoding != Encoding::kRaw) {
      Cursor cursor = At(value);
      if (field->encoding == Encoding::kUtf) return std::string(cursor.Bytes(cursor.Fixed(2)));
      if (field->encoding == Encoding::kUtf16) return ReadChars(cursor, false);
      if (At(value).Fixed(1) != kKeyTag) return ReadTaggedString(cursor);
      cursor.Fixed(1);
      value = cursor.Integer(8);
      pool = string_pool;
    }
    const PoolEntry* entry = Lookup(pool, value, ticks);
    if (entry == nullptr || types[pool].fields.empty()) break;
    field = &types[pool].fields.front();
    Cursor cursor = At(entry->offset);
    value = ReadField(*field, cursor, 0);
  }
  return "";
}

int64_t Chunk::Nanos(int64_t tick_count) const {
  constexpr int64_t kNanosPerSecond = 1'000'000'000;
  if (ticks_per_second == kNanosPerSecond) return tick_count;
  int64_t product = 0;
  if (!__builtin_mul_overflow(tick_count, kNanosPerSecond, &product)) {
    return product / ticks_per_second;
  }
  return static_cast<int64_t>(__int128_t{tick_count} * kNanosPerSecond / ticks_per_second);
}

int64_t Chunk::SinceOrigin(int64_t ticks) const {
  // Unsigned, so that nonsense wraps around instead of overflowing.
  const uint64_t elapsed = static_cast<uint64_t>(ticks) - static_cast<uint64_t>(start_ticks);
  return static_cast<int64_t>(static_cast<uint64_t>(start_unix_nanos) -
                              static_cast<uint64_t>(origin_unix_nanos) +
                              static_cast<uint64_t>(Nanos(static_cast<int64_t>(elapsed))));
}

std::string ReadTaggedString(Cursor& cursor) {
  const uint64_t tag = cursor.Fixed(1);
  if (tag == kUtf8Tag) return std::string(cursor.Bytes(cursor.Count()));
  if (tag == kCharsTag || tag == kLatin1Tag) return ReadChars(cursor, tag == kLatin1Tag);
  if (tag != kNullTag && tag != kEmptyTag) cursor.Fail();
  return "";
}

absl::Status Damaged(const char* what, uint64_t file_offset) {
  return absl::DataLossError(absl::StrCat("damaged ", what, " at byte ", file_offset));
}

}  // namespace qtrtrace::import::jfr
