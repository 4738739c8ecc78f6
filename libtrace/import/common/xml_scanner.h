#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "libtrace/import/common/losses.h"

struct XML_ParserStruct;

namespace qtrtrace::import {

// Valid during the call that it is passed to.
class XmlAttributes {
 public:
  explicit XmlAttributes(const char** pairs) : pairs_(pairs) {}

  // Empty if absent.
  std::string_view Text(const char* name) const;
  // Decimal, or hexadecimal after `0x`. Empty if absent, negative or no number.
  std::optional<uint64_t> Number(const char* name) const;
  // Scales a decimal fraction that counts units of `unit_nanos`.
  std::optional<uint64_t> Nanos(const char* name, double unit_nanos) const;

 private:
  const char** pairs_;
};

class XmlHandler {
 public:
  virtual ~XmlHandler() = default;

  virtual void Open(std::string_view element, const XmlAttributes& attributes) = 0;
  virtual void Close(std::string_view element) = 0;
  // Arrives in pieces.
  virtual void Text(std::string_view /*text*/) {}
  // A tag without attributes may be stray text, like `<init>`. It is passed on only if wanted.
  virtual bool WantsBare(std::string_view /*element*/) const { return false; }
};

// Streams the XML that JVMs write through expat. Such logs are cut short, mixed with free text and
// not always UTF-8, so after an error it carries on at the next tag. It reads no DTD and so expands
// no entities but XML's own.
class XmlScanner {
 public:
  static constexpr size_t kMaxDepth = 1024;
  static constexpr size_t kMaxElementNameBytes = 64;  // A longer one is stray text.
  static constexpr size_t kMaxTagBytes = size_t{1} << 20;

  explicit XmlScanner(XmlHandler& handler);
  XmlScanner(const XmlScanner&) = delete;
  XmlScanner& operator=(const XmlScanner&) = delete;
  ~XmlScanner();

  // Takes whole lines, which start at byte `offset` of the file.
  absl::Status Feed(std::string_view lines, uint64_t offset);

  // Tags that could not be read. Their places are byte offsets.
  const Flaws& broken_tags() const { return broken_tags_; }

 private:
  struct OpenElement {
    size_t name_begin = 0;
    bool stray = false;
  };

  static void OnOpen(void* self, const char* element, const char** attributes);
  static void OnClose(void* self, const char* element);
  static void OnText(void* self, const char* text, int size);

  std::string_view NameAt(size_t depth) const;
  void Pop();
  // Starts expat afresh inside the elements that are open.
  void Restart();
  // Deals with an error at `lines[at]`.
  void Recover(std::string_view lines, size_t at, uint64_t offset);

  XmlHandler& handler_;
  XML_ParserStruct* parser_;
  uint64_t hash_salt_;
  int64_t bytes_fed_ = 0;  // Since the last restart.
  std::vector<OpenElement> open_;
  std::string open_names_;
  size_t strays_ = 0;
  bool too_deep_ = false;
  Flaws broken_tags_;
};

}  // namespace qtrtrace::import
