// The header, metadata and checkpoints of versions 1.0 and 2.x.
#include <array>
#include <charconv>
#include <utility>

#include "absl/strings/str_cat.h"
#include "libtrace/import/jfr/jfr_chunk.h"

namespace qtrtrace::import::jfr {
namespace {

struct Primitive {
  std::string_view name;
  Encoding encoding;
  uint8_t width;
};
constexpr std::array<Primitive, 9> kPrimitives = {{
    {"boolean", Encoding::kRaw, 1},
    {"byte", Encoding::kRaw, 1},
    {"float", Encoding::kRaw, 4},
    {"double", Encoding::kRaw, 8},
    {"char", Encoding::kInteger, 2},
    {"short", Encoding::kInteger, 2},
    {"int", Encoding::kInteger, 4},
    {"long", Encoding::kInteger, 8},
    {"java.lang.String", Encoding::kTaggedString, 0},
}};

const Primitive* FindPrimitive(std::string_view name) {
  for (const Primitive& primitive : kPrimitives) {
    if (primitive.name == name) return &primitive;
  }
  return nullptr;
}

// Bounds `cursor`, which is at the start of a record of type `type`, to that record's payload.
Cursor EnterRecord(const Chunk& chunk, uint64_t offset, uint64_t type) {
  Cursor cursor = chunk.At(std::min<uint64_t>(offset, chunk.bytes.size()));
  const size_t available = cursor.remaining();
  const uint64_t size = cursor.Integer(4);
  if (offset < kHeaderBytes || size > available || cursor.failed()) {
    cursor.Fail();
    return cursor;
  }
  cursor = Cursor(chunk.bytes.substr(offset, size), chunk.compressed);
  cursor.Integer(4);
  if (cursor.Integer(8) != type) cursor.Fail();
  cursor.Integer(8);  // Start.
  cursor.Integer(8);  // Duration.
  return cursor;
}

// Turns the metadata's element tree into the chunk's types.
class MetadataReader {
 public:
  MetadataReader(Chunk& chunk, Cursor cursor) : chunk_(chunk), cursor_(cursor) {}

  bool Read() {
    cursor_.Integer(8);  // The metadata's id.
    for (uint32_t left = cursor_.Count(); left > 0 && !cursor_.failed(); --left) {
      strings_.push_back(ReadTaggedString(cursor_).substr(0, kMaxFieldNameBytes));
      if (strings_.size() > kMaxFieldsOfChunk) cursor_.Fail();
    }
    ReadElement(0, kNoIndex);
    return !cursor_.failed() && LinkFields();
  }

 private:
  struct DeclaredField {
    uint32_t owner;
    std::string_view name;
    uint64_t type_id;
    bool is_key;
    bool is_array;
  };

  std::string_view NextString() {
    const uint64_t index = cursor_.Integer(4);
    if (index < strings_.size()) return strings_[index];
    cursor_.Fail();
    return {};
  }

  void ReadElement(int depth, uint32_t enclosing_type) {
    if (depth > kMaxNesting || chunk_.types.size() > kMaxTypes ||
        fields_.size() > kMaxFieldsOfChunk) {
      return cursor_.Fail();
    }
    const std::string_view element = NextString();
    DeclaredField declared = {.owner = enclosing_type};
    for (uint32_t left = cursor_.Count(); left > 0 && !cursor_.failed(); --left) {
      const std::string_view key = NextString();
      const std::string_view value = NextString();
      if (key == "name") declared.name = value;
      if (key == "constantPool") declared.is_key = value == "true";
      if (key == "dimension") declared.is_array = value != "0";
      if (key == (element == "class" ? "id" : "class")) {
        std::from_chars(value.begin(), value.end(), declared.type_id);
      }
    }
    uint32_t type = kNoIndex;
    if (element == "class") {
      type = static_cast<uint32_t>(chunk_.types.size());
      chunk_.types.emplace_back().name = declared.name;
      chunk_.type_of_id[declared.type_id] = type;
    } else if (element == "field" && enclosing_type != kNoIndex) {
      fields_.push_back(declared);
    }
    for (uint32_t left = cursor_.Count(); left > 0 && !cursor_.failed(); --left) {
      ReadElement(depth + 1, type);
    }
  }

  bool LinkFields() {
    for (const DeclaredField& declared : fields_) {
      const auto found = chunk_.type_of_id.find(declared.type_id);
      if (found == chunk_.type_of_id.end()) return false;
      Field field = {.name = std::string(declared.name), .is_array = declared.is_array};
      if (declared.is_key) {
        field.pool = found->second;
      } else if (const Primitive* primitive = FindPrimitive(chunk_.types[found->second].name)) {
        field.encoding = primitive->encoding;
        field.width = primitive->width;
      } else {
        field.encoding = Encoding::kStruct;
        field.type = found->second;
      }
      chunk_.types[declared.owner].fields.push_back(std::move(field));
    }
    for (uint32_t index = 0; index < chunk_.types.size(); ++index) {
      Type& type = chunk_.types[index];
      if (const Primitive* primitive = FindPrimitive(type.name)) {
        // Its pool holds bare values.
        type.fields = {{.encoding = primitive->encoding, .width = primitive->width}};
        if (primitive->encoding == Encoding::kTaggedString) chunk_.string_pool = index;
      }
      for (const std::string_view prefix : {"com.oracle.jdk.", "jdk."}) {
        if (type.name.starts_with(prefix)) type.name.erase(0, prefix.size());
      }
    }
    return true;
  }

  Chunk& chunk_;
  Cursor cursor_;
  std::vector<std::string> strings_;
  std::vector<DeclaredField> fields_;
};

absl::Status ReadCheckpoints(Chunk& chunk, uint64_t offset) {
  size_t unread = chunk.bytes.size();  // Ends a chain that runs in a circle.
  while (true) {
    Cursor cursor = EnterRecord(chunk, offset, 1);
    if (cursor.remaining() > unread) cursor.Fail();
    unread -= cursor.remaining();
    const uint64_t delta = cursor.Integer(8);
    cursor.Fixed(1);  // Why it was written.
    for (uint32_t left = cursor.Count(); left > 0 && !cursor.failed(); --left) {
      const auto found = chunk.type_of_id.find(cursor.Integer(8));
      const uint32_t count = cursor.Count();
      if (found != chunk.type_of_id.end()) {
        chunk.ReadPool(chunk.types[found->second], count, 0, cursor);
      } else if (count > 0) {
        cursor.Fail();
      }
    }
    if (cursor.failed()) return Damaged("constant pool", chunk.file_offset + offset);
    if (delta == 0) return absl::OkStatus();
    offset += delta;
  }
}

}  // namespace

absl::Status ReadChunk(Chunk& chunk) {
  Cursor header(chunk.bytes.substr(16), false);
  const uint64_t last_checkpoint = header.Fixed(8);
  const uint64_t metadata = header.Fixed(8);
  chunk.start_unix_nanos = static_cast<int64_t>(header.Fixed(8));
  header.Fixed(8);  // Duration.
  chunk.start_ticks = static_cast<int64_t>(header.Fixed(8));
  chunk.ticks_per_second = static_cast<int64_t>(header.Fixed(8));
  chunk.compressed = (header.Fixed(4) & 1) != 0;
  chunk.first_record = kHeaderBytes;
  if (chunk.ticks_per_second <= 0) return Damaged("chunk header", chunk.file_offset);

  if (!MetadataReader(chunk, EnterRecord(chunk, metadata, 0)).Read()) {
    return Damaged("metadata", chunk.file_offset + metadata);
  }
  if (absl::Status status = chunk.Flatten(); !status.ok()) return status;
  if (last_checkpoint == 0) return absl::OkStatus();
  return ReadCheckpoints(chunk, last_checkpoint);
}

}  // namespace qtrtrace::import::jfr
