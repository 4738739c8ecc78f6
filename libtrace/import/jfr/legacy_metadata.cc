// The metadata and checkpoints of version 0.9, from Oracle JDK 7 and 8 and JRockit.
#include <array>
#include <utility>

#include "libtrace/import/jfr/jfr_chunk.h"

namespace qtrtrace::import::jfr {
namespace {

// The widths of data types 0 to 10, which are numbers.
constexpr std::array<uint8_t, 11> kLegacyWidths = {1, 1, 1, 2, 2, 4, 4, 8, 8, 4, 8};
enum LegacyDataType : uint8_t { kUtfData = 11, kStringData, kArrayData, kStructData, kStructsData };
enum LegacyContentType : uint32_t { kThreadContent = 7, kJavaThreadContent, kStackContent };

class LegacyMetadataReader {
 public:
  LegacyMetadataReader(Chunk& chunk, size_t offset) : chunk_(chunk), cursor_(chunk.At(offset)) {}

  // Returns the offset of the last checkpoint.
  uint64_t Read() {
    cursor_.Bytes(8);  // The record's size and type.
    Repeat([&] { ReadProducer(); });
    chunk_.start_unix_nanos = static_cast<int64_t>(cursor_.Fixed(8) * 1'000'000);
    cursor_.Fixed(8);  // The end.
    chunk_.start_ticks = static_cast<int64_t>(cursor_.Fixed(8));
    chunk_.ticks_per_second = static_cast<int64_t>(cursor_.Fixed(8));
    if (chunk_.ticks_per_second <= 0) cursor_.Fail();

    // Until now a field's pool was a content type, which a later producer may define.
    for (Type& type : chunk_.types) {
      for (Field& field : type.fields) field.pool = PoolOf(field.pool);
    }
    chunk_.java_thread_pool = PoolOf(kJavaThreadContent);
    return cursor_.Fixed(8);
  }

  uint32_t PoolOf(uint64_t content_type) const {
    const auto found = pools_.find(content_type);
    return found == pools_.end() ? kNoIndex : found->second;
  }
  bool failed() const { return cursor_.failed(); }

 private:
  template <typename Function>
  void Repeat(Function read_one) {
    for (uint32_t left = cursor_.Count(); left > 0 && !cursor_.failed(); --left) {
      read_one();
      if (chunk_.types.size() > kMaxTypes || field_count_ > kMaxFieldsOfChunk) cursor_.Fail();
    }
  }

  std::string_view Utf() { return cursor_.Bytes(cursor_.Fixed(2)).substr(0, kMaxFieldNameBytes); }
  void SkipUtfs(int count) {
    for (; count > 0; --count) Utf();
  }

  void ReadProducer() {
    cursor_.Fixed(4);
    SkipUtfs(3);
    Repeat([&] { Utf(); });  // Relations.
    first_struct_ = chunk_.types.size();
    struct_count_ = Cursor(cursor_).Count();
    Repeat([&] {
      Type& type = chunk_.types.emplace_back();
      Repeat([&] { type.fields.push_back(ReadField()); });
    });
    Repeat([&] { ReadEventType(); });
    Repeat([&] { ReadContentType(); });
  }

  uint32_t StructAt(uint64_t index) {
    if (index >= struct_count_) cursor_.Fail();
    return static_cast<uint32_t>(first_struct_ + index);
  }

  void AppendStructFields(Type& type) {
    const uint32_t index = StructAt(cursor_.Fixed(4));
    if (cursor_.failed()) return;
    const std::vector<Field>& fields = chunk_.types[index].fields;
    type.fields.insert(type.fields.end(), fields.begin(), fields.end());
    field_count_ += fields.size();
  }

  Field ReadField() {
    ++field_count_;
    Field field = {.name = std::string(Utf())};
    SkipUtfs(2);
    cursor_.Fixed(1);  // Transition.
    uint64_t data_type = cursor_.Fixed(1);
    const auto content_type = static_cast<uint32_t>(cursor_.Fixed(4));
    const uint64_t index = cursor_.Fixed(4);
    cursor_.Fixed(4);
    field.is_array = data_type == kArrayData || data_type == kStructsData;
    if (data_type == kArrayData) data_type = index;
    if (data_type < kLegacyWidths.size()) {
      field.width = kLegacyWidths[data_type];
      field.pool = content_type;
    } else if (data_type == kUtfData || data_type == kStringData) {
      field.encoding = data_type == kUtfData ? Encoding::kUtf : Encoding::kUtf16;
    } else if (data_type == kStructData || data_type == kStructsData) {
      field.encoding = Encoding::kStruct;
      field.type = StructAt(index);
    } else {
      cursor_.Fail();
    }
    return field;
  }

  void ReadEventType() {
    const uint64_t id = cursor_.Fixed(4);
    SkipUtfs(2);
    Type type = {.name = std::string(Utf()), .fields = {{.name = "endTime"}}};
    if (cursor_.Fixed(1) != 0) type.fields.push_back({.name = "startTime"});
    if (cursor_.Fixed(1) != 0) {
      type.fields.push_back({.name = "eventThread", .width = 4, .pool = kThreadContent});
    }
    if (cursor_.Fixed(1) != 0) type.fields.push_back({.name = "stackTrace", .pool = kStackContent});
    cursor_.Fixed(1);  // Requestable.
    AppendStructFields(type);
    cursor_.Fixed(4);
    chunk_.type_of_id[id] = static_cast<uint32_t>(chunk_.types.size());
    chunk_.types.push_back(std::move(type));
  }

  void ReadContentType() {
    const uint64_t id = cursor_.Fixed(4);
    SkipUtfs(2);
    const uint64_t key_type = cursor_.Fixed(1);
    if (key_type >= kLegacyWidths.size()) return cursor_.Fail();
    Type type = {.key_width = kLegacyWidths[key_type]};
    AppendStructFields(type);
    pools_[id] = static_cast<uint32_t>(chunk_.types.size());
    chunk_.types.push_back(std::move(type));
  }

  Chunk& chunk_;
  Cursor cursor_;
  size_t first_struct_ = 0;
  size_t struct_count_ = 0;
  size_t field_count_ = 0;
  absl::flat_hash_map<uint64_t, uint32_t> pools_;
};

}  // namespace

absl::Status ReadLegacyChunk(Chunk& chunk) {
  chunk.legacy = true;
  chunk.first_record = kLegacyHeaderBytes;
  size_t limit = chunk.At(8).Fixed(8);  // The metadata's offset.
  LegacyMetadataReader metadata(chunk, limit);
  uint64_t offset = metadata.Read();
  if (metadata.failed()) return Damaged("metadata", chunk.file_offset + limit);
  if (absl::Status status = chunk.Flatten(); !status.ok()) return status;

  while (offset != 0) {
    const uint64_t size = offset < limit ? chunk.At(offset).Fixed(4) : 0;
    if (size == 0 || size > limit - offset)
      return Damaged("constant pool", chunk.file_offset + offset);
    Cursor cursor(chunk.bytes.substr(offset, size), false);
    cursor.Fixed(4);
    if (cursor.Fixed(4) != 1) cursor.Fail();
    const auto ticks = static_cast<int64_t>(cursor.Fixed(8));
    const uint64_t previous = cursor.Fixed(8);
    while (cursor.remaining() > 0) {
      const uint32_t pool = metadata.PoolOf(cursor.Fixed(4));
      if (pool == kNoIndex) {
        cursor.Fail();
      } else {
        chunk.ReadPool(chunk.types[pool], cursor.Count(), ticks, cursor);
      }
    }
    if (cursor.failed()) return Damaged("constant pool", chunk.file_offset + offset);
    limit = std::exchange(offset, previous);
  }
  return absl::OkStatus();
}

}  // namespace qtrtrace::import::jfr
