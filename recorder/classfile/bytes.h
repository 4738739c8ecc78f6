// Big-endian reading and writing, as class files need them.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>
#include <string_view>

namespace qtrtrace::classfile {

// The input is no valid class file. Callers catch it once, around a whole class or method.
class FormatError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The output would pass one of the format's 16-bit limits.
class LimitError : public FormatError {
 public:
  using FormatError::FormatError;
};

inline constexpr uint32_t kMaxU2 = 0xffff;

class ByteReader {
 public:
  explicit ByteReader(std::string_view bytes) : bytes_(bytes) {}

  std::string_view Bytes(size_t count) {
    if (count > remaining()) throw FormatError("the class file is cut short");
    position_ += count;
    return {bytes_.data() + position_ - count, count};
  }
  uint8_t U1() { return static_cast<uint8_t>(Bytes(1)[0]); }
  uint16_t U2() {
    const std::string_view two = Bytes(2);
    return static_cast<uint16_t>(static_cast<uint8_t>(two[0]) << 8 | static_cast<uint8_t>(two[1]));
  }
  uint32_t U4() {
    const uint32_t high = U2();
    return high << 16 | U2();
  }

  size_t position() const { return position_; }
  size_t remaining() const { return bytes_.size() - position_; }
  std::string_view Since(size_t start) const { return bytes_.substr(start, position_ - start); }

 private:
  std::string_view bytes_;
  size_t position_ = 0;
};

class ByteWriter {
 public:
  void U1(uint32_t value) { bytes_.push_back(static_cast<char>(value)); }
  void U2(uint32_t value) {
    U1(value >> 8);
    U1(value);
  }
  void U4(uint32_t value) {
    U2(value >> 16);
    U2(value);
  }
  void Count(size_t count, const char* what) {
    if (count > kMaxU2) throw LimitError(std::string("more than 65,535 ") + what);
    U2(count);
  }
  void Bytes(std::string_view bytes) { bytes_.append(bytes); }
  void SizedBytes(std::string_view bytes) {
    U4(bytes.size());
    Bytes(bytes);
  }

  void Reserve(size_t size) { bytes_.reserve(size); }
  size_t size() const { return bytes_.size(); }
  std::string Take() { return std::move(bytes_); }

 private:
  std::string bytes_;
};

}  // namespace qtrtrace::classfile
