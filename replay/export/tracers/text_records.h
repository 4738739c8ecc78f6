// What the exports to Elephant Tracks and to QTR-tool share.
#pragma once

#include <algorithm>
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
template <int kBase>
class RecordWriter {
 public:
  explicit RecordWriter(std::ostream& out) : out_(out) {}
  ~RecordWriter() { Flush(); }

  template <typename... Fields>
  void Write(char letter, const Fields&... fields) {
    const size_t most = (2 + ... + MostBytes(fields));
    if (used_ + most > buffer_.size()) {
      Flush();
      buffer_.resize(std::max(kBufferBytes, most));
    }
    char* end = &buffer_[used_];
    *end++ = letter;
    ((*end++ = ' ', end = Put(fields, end)), ...);
    *end++ = '\n';
    used_ = end - buffer_.data();
  }

  bool failed() const { return !out_; }

 private:
  static constexpr size_t kBufferBytes = size_t{1} << 18;
  static constexpr size_t kMostDigits = 20;

  static size_t MostBytes(uint64_t /*number*/) { return 1 + kMostDigits; }
  static size_t MostBytes(std::string_view text) { return 1 + text.size(); }
  static char* Put(uint64_t number, char* at) {
    return std::to_chars(at, at + kMostDigits, number, kBase).ptr;
  }
  static char* Put(std::string_view text, char* at) { return at + text.copy(at, text.size()); }

  void Flush() {
    out_.write(buffer_.data(), static_cast<std::streamsize>(std::exchange(used_, 0)));
  }

  std::ostream& out_;
  std::string buffer_;
  size_t used_ = 0;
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
