// What the exports to Elephant Tracks and to QTR-tool share.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <ostream>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/names.h"
#include "qtrtrace/replay.h"

namespace qtrtrace {

// Writes lines of a letter and fields, with numbers in one base.
class RecordWriter {
 public:
  RecordWriter(std::ostream& out, int base) : out_(out), base_(base) {}
  ~RecordWriter() { out_ << buffer_; }

  template <typename... Fields>
  void Write(char letter, const Fields&... fields) {
    buffer_ += letter;
    (Add(fields), ...);
    buffer_ += '\n';
    if (buffer_.size() > kBufferBytes) {
      out_ << buffer_;
      buffer_.clear();
    }
  }

  bool failed() const { return !out_; }

 private:
  static constexpr size_t kBufferBytes = size_t{1} << 18;

  void Add(uint64_t number) {
    std::array<char, 24> digits = {' '};
    buffer_.append(digits.data(), std::to_chars(&digits[1], digits.end(), number, base_).ptr);
  }
  void Add(std::string_view text) { (buffer_ += ' ') += text; }

  std::ostream& out_;
  int base_;
  std::string buffer_;
};

// Neither format has quoting, so this replaces what would end a field or a line.
std::string AsToken(std::string name);

// Numbers names from 1.
class NameNumbering {
 public:
  uint32_t Number(const std::string& name);
  // The name of number n is at n - 1.
  const std::vector<std::string>& names() const { return names_; }

 private:
  absl::flat_hash_map<std::string, uint32_t> numbers_;
  std::vector<std::string> names_;
};

// The part of an exporter that follows objects, fields and threads through a replay.
class RecordObserver : public ReplayObserver {
 public:
  explicit RecordObserver(const Definitions& definitions);

  void OnStart(const ReplayState& state) override { state_ = &state; }

  // Field number n is at n - 1, as `declaring.Class.field`.
  const std::vector<std::string>& field_names() const { return fields_.names(); }
  bool IsStaticField(uint32_t field) const {
    return field < is_static_.size() && is_static_[field];
  }

 protected:
  // The id of an object whose birth has been written; otherwise 0.
  ObjectId IdOf(ObjectIndex object) const {
    const Object described = object == 0 ? Object{} : state_->Describe(object);
    return described.type == kNoIndex ? 0 : described.id;
  }
  // The number of a slot of a holder that is no array.
  uint32_t FieldOf(const Object& holder, uint32_t slot);
  // A thread's id is that of its object. One without gets a number above all handles.
  uint64_t ThreadId(uint32_t thread) const { return thread_ids_[thread]; }

  const Definitions& definitions_;
  const ReplayState* state_ = nullptr;
  std::vector<uint64_t> thread_ids_;

 private:
  Names names_;
  NameNumbering fields_;
  std::vector<bool> is_static_;
  std::vector<std::vector<uint32_t>> fields_of_type_;
  absl::flat_hash_map<std::pair<ObjectId, uint32_t>, uint32_t> added_fields_;
};

}  // namespace qtrtrace
