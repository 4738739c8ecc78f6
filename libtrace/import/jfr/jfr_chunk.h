// One self-contained chunk of a Flight Recorder file, in terms that suit all versions.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "libtrace/import/jfr/cursor.h"
#include "qtrtrace/definitions.h"

namespace qtrtrace::import::jfr {

// The JDK's metadata has some 400 types, 30 fields in the widest and structs three deep.
inline constexpr size_t kMaxChunkBytes = size_t{1} << 31;
inline constexpr size_t kMaxTypes = 65536;
inline constexpr size_t kMaxFieldsOfType = 1024;
inline constexpr size_t kMaxFieldsOfChunk = size_t{1} << 20;
inline constexpr size_t kMaxFieldNameBytes = 512;
inline constexpr int kMaxNesting = 32;

enum class Encoding : uint8_t {
  kInteger,       // `width` bytes, or a varint where the chunk is compressed.
  kRaw,           // `width` bytes.
  kTaggedString,  // Versions 1 and 2.
  kUtf,           // Version 0.9: a u16 length and UTF-8.
  kUtf16,         // Version 0.9: an i32 count and code units.
  kStruct,
};

struct Field {
  std::string name;
  Encoding encoding = Encoding::kInteger;
  uint8_t width = 8;
  bool is_array = false;
  uint32_t type = kNoIndex;  // Of a struct; an index into Chunk::types.
  uint32_t pool = kNoIndex;  // The type whose pool the value is a key of.
};

struct PoolEntry {
  uint32_t offset = 0;
  uint32_t end = 0;
  uint32_t imported = kNoIndex;  // What the importer has made of it.
};

// Version 0.9 reuses keys. A definition holds for the events up to its checkpoint.
struct EarlierEntry {
  int64_t ticks = 0;
  PoolEntry entry;
};

struct Type {
  // The position of the first of these fields that exists, or else fields.size().
  size_t Find(std::initializer_list<std::string_view> names) const;

  // kNoIndex if the field at such a position is no key.
  uint32_t PoolOf(size_t field) const {
    return field < fields.size() ? fields[field].pool : kNoIndex;
  }

  void Prefetch(uint64_t key) const {
    key < by_small_key.size() ? __builtin_prefetch(&by_small_key[key]) : entries.prefetch(key);
  }

  std::string name;           // Without the prefix that depends on the version.
  std::vector<Field> fields;  // After Chunk::Flatten, inline structs appear as `outer.inner`.
  bool all_integers = false;
  uint8_t key_width = 8;
  std::vector<PoolEntry> by_small_key;  // Spares most lookups a hash. Offset 0 means none.
  absl::flat_hash_map<uint64_t, PoolEntry> entries;
  absl::flat_hash_map<uint64_t, std::vector<EarlierEntry>> earlier_entries;  // Latest first.
};

class Chunk {
 public:
  // The values that reading a struct yields: for each field its number, or for an array or string
  // its offset. One more value follows and is 0, to stand for fields that the type lacks.
  using Values = absl::InlinedVector<uint64_t, 16>;

  Cursor At(size_t offset) const { return {bytes.substr(offset), compressed}; }
  size_t OffsetOf(const Cursor& cursor) const {
    return static_cast<size_t>(cursor.position() - bytes.data());
  }

  // Call once the types are there.
  absl::Status Flatten();

  void Read(const Type& type, Cursor& cursor, Values& values) const {
    if (values.size() != type.fields.size() + 1) values.resize(type.fields.size() + 1);
    uint64_t* value = values.data();
    if (type.all_integers) {
      Cursor local = cursor;  // Stays in registers.
      for (size_t left = type.fields.size(); left > 0; --left) *value++ = local.Varint();
      cursor.Bytes(cursor.remaining() - local.remaining() + (local.failed() ? 1 : 0));
    } else {
      for (const Field& field : type.fields) *value++ = ReadField(field, cursor, 0);
    }
    *value = 0;
  }

  // The same for an entry of a pool, which need not be read to its end.
  void ReadEntry(const Type& pool, const PoolEntry& entry, Values& values) const;

  // Reads `count` keys and their values into the pool of `type`.
  void ReadPool(Type& type, uint32_t count, int64_t ticks, Cursor& cursor) const;

  // What `key` meant at the time `ticks`; null if nothing.
  PoolEntry* Lookup(uint32_t pool, uint64_t key, int64_t ticks) {
    if (pool == kNoIndex) return nullptr;
    Type& type = types[pool];
    if (key < type.by_small_key.size() && type.by_small_key[key].offset != 0)
      return &type.by_small_key[key];
    if (!type.earlier_entries.empty()) {
      if (PoolEntry* earlier = LookupEarlier(type, key, ticks)) return earlier;
    }
    const auto found = type.entries.find(key);
    return found == type.entries.end() ? nullptr : &found->second;
  }

  // The string in field `index` of `values`. Keys are followed, and a struct stands for its first
  // field, as symbols and enumerations need. Empty if there is none.
  std::string Text(const Type& type, const Values& values, size_t index, int64_t ticks);

  int64_t Nanos(int64_t tick_count) const;
  // Nanoseconds since origin_unix_nanos.
  int64_t SinceOrigin(int64_t ticks) const;

  std::string_view bytes;
  std::shared_ptr<const void> storage;  // Of `bytes`.
  uint64_t file_offset = 0;
  bool legacy = false;  // Version 0.9.
  bool compressed = false;
  size_t first_record = 0;
  int64_t origin_unix_nanos = 0;  // The same for all chunks of a file.
  int64_t start_unix_nanos = 0;
  int64_t start_ticks = 0;
  int64_t ticks_per_second = 1;
  std::vector<Type> types;
  absl::flat_hash_map<uint64_t, uint32_t> type_of_id;  // In version 0.9, of events only.
  uint32_t string_pool = kNoIndex;
  uint32_t java_thread_pool = kNoIndex;  // Version 0.9 keeps Java's thread ids apart.

 private:
  static PoolEntry* LookupEarlier(Type& type, uint64_t key, int64_t ticks);
  uint64_t ReadField(const Field& field, Cursor& cursor, int depth) const;
  void SkipOne(const Field& field, Cursor& cursor, int depth) const;
};

// Reads a string of versions 1 and 2 that is not a key.
std::string ReadTaggedString(Cursor& cursor);

absl::Status Damaged(const char* what, uint64_t file_offset);

// Each reads the metadata and the pools of `chunk.bytes`.
absl::Status ReadChunk(Chunk& chunk);
absl::Status ReadLegacyChunk(Chunk& chunk);

inline constexpr size_t kHeaderBytes = 68;
inline constexpr size_t kLegacyHeaderBytes = 16;

}  // namespace qtrtrace::import::jfr
