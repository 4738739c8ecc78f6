#include "libtrace/import/common/xml_scanner.h"

#include <expat.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstring>
#include <random>
#include <utility>

#include "absl/strings/str_cat.h"

namespace qtrtrace::import {
namespace {

// expat copies what it is given, so each error wastes at most this much.
constexpr size_t kXmlSliceBytes = size_t{8} << 10;
constexpr size_t kMaxStrayElements = 32;

// Whether `text` starts like `<name attribute='`, which free text seldom does.
bool LooksLikeTag(std::string_view text) {
  constexpr std::string_view kLetters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
  const size_t space = text.find_first_not_of(kLetters, 1);
  if (space == 1 || space == std::string_view::npos || text[space] != ' ') return false;
  const size_t equals = text.find_first_not_of(kLetters, space + 1);
  if (equals == std::string_view::npos) return false;
  return text.substr(equals).starts_with("='") || text.substr(equals).starts_with("=\"");
}

}  // namespace

std::string_view XmlAttributes::Text(const char* name) const {
  for (const char** pair = pairs_; *pair != nullptr; pair += 2) {
    if (**pair == *name && std::strcmp(*pair, name) == 0) return pair[1];
  }
  return {};
}

std::optional<uint64_t> XmlAttributes::Number(const char* name) const {
  std::string_view text = Text(name);
  const bool is_hex = text.starts_with("0x");
  if (is_hex) text.remove_prefix(2);
  uint64_t value = 0;
  if (std::from_chars(text.begin(), text.end(), value, is_hex ? 16 : 10).ec != std::errc()) {
    return std::nullopt;
  }
  return value;
}

std::optional<uint64_t> XmlAttributes::Nanos(const char* name, double unit_nanos) const {
  // HotSpot prints fractions in the user's locale.
  std::string text(Text(name));
  std::ranges::replace(text, ',', '.');
  double units = -1;
  std::from_chars(text.data(), text.data() + text.size(), units);
  const double nanos = units * unit_nanos;
  if (nanos >= 0 && nanos < 1e18) return std::llround(nanos);
  return std::nullopt;
}

XmlScanner::XmlScanner(XmlHandler& handler)
    : handler_(handler), parser_(XML_ParserCreate("UTF-8")), hash_salt_(std::random_device()()) {
  Restart();
}

XmlScanner::~XmlScanner() { XML_ParserFree(parser_); }

void XmlScanner::OnOpen(void* self, const char* element, const char** attributes) {
  XmlScanner& scanner = *static_cast<XmlScanner*>(self);
  const std::string_view name = element;
  const bool stray = name.size() > kMaxElementNameBytes ||
                     (*attributes == nullptr && !scanner.handler_.WantsBare(name));
  scanner.open_.push_back({scanner.open_names_.size(), stray});
  scanner.open_names_ += name;
  if (stray) {
    if (++scanner.strays_ > kMaxStrayElements) XML_StopParser(scanner.parser_, XML_FALSE);
    return;
  }
  scanner.handler_.Open(name, XmlAttributes(attributes));
  if (scanner.open_.size() > kMaxDepth) {
    scanner.too_deep_ = true;
    XML_StopParser(scanner.parser_, XML_FALSE);
  }
}

void XmlScanner::OnClose(void* self, const char* /*element*/) {
  XmlScanner& scanner = *static_cast<XmlScanner*>(self);
  if (!scanner.open_.empty()) scanner.Pop();
}

void XmlScanner::OnText(void* self, const char* text, int size) {
  static_cast<XmlScanner*>(self)->handler_.Text({text, static_cast<size_t>(size)});
}

std::string_view XmlScanner::NameAt(size_t depth) const {
  const size_t end = depth + 1 < open_.size() ? open_[depth + 1].name_begin : open_names_.size();
  return std::string_view(open_names_).substr(0, end).substr(open_[depth].name_begin);
}

void XmlScanner::Pop() {
  if (open_.back().stray) {
    --strays_;
  } else {
    handler_.Close(NameAt(open_.size() - 1));
  }
  open_names_.resize(open_.back().name_begin);
  open_.pop_back();
}

void XmlScanner::Restart() {
  // A root of our own admits excerpts, banners and several documents in a row.
  std::string prologue = "<_>";
  std::vector<OpenElement> kept;
  std::string kept_names;
  for (size_t depth = 0; depth < open_.size(); ++depth) {
    if (open_[depth].stray) continue;
    kept.push_back({kept_names.size(), false});
    kept_names += NameAt(depth);
    prologue.append("<").append(NameAt(depth)).append(">");
  }
  open_ = std::move(kept);
  open_names_ = std::move(kept_names);
  strays_ = 0;

  XML_ParserReset(parser_, "UTF-8");
  XML_SetHashSalt(parser_, hash_salt_);  // Otherwise each restart asks the kernel for one.
  XML_Parse(parser_, prologue.data(), static_cast<int>(prologue.size()), XML_FALSE);
  bytes_fed_ = static_cast<int64_t>(prologue.size());
  XML_SetUserData(parser_, this);
  XML_SetElementHandler(parser_, &OnOpen, &OnClose);
  XML_SetCharacterDataHandler(parser_, &OnText);
}

void XmlScanner::Recover(std::string_view lines, size_t at, uint64_t offset) {
  if (XML_GetErrorCode(parser_) == XML_ERROR_TAG_MISMATCH) {
    const std::string_view rest = lines.substr(at);
    const std::string_view name = rest.substr(0, rest.find_first_of("> \t\r\n"));
    for (size_t depth = open_.size(); depth-- > 0;) {
      if (NameAt(depth) != name) continue;
      while (open_.size() > depth) Pop();
      break;
    }
  } else if (XML_GetErrorCode(parser_) != XML_ERROR_ABORTED) {
    // An error is reported at the start of its tag, inside it, or at the next tag if it was cut.
    const bool at_start = XML_GetErrorCode(parser_) != XML_ERROR_INVALID_TOKEN;
    const size_t start = lines.substr(0, at + (at_start ? 1 : 0)).find_last_of("<>");
    if (start != std::string_view::npos && lines[start] == '<' &&
        LooksLikeTag(lines.substr(start))) {
      broken_tags_.Add(offset + start);
    }
  }
}

absl::Status XmlScanner::Feed(std::string_view lines, uint64_t offset) {
  while (!lines.empty()) {
    const size_t size = std::min(lines.find('\n', kXmlSliceBytes), lines.size() - 1) + 1;
    size_t done = 0;
    size_t untried = 0;  // Restarting twice at one place would never end.
    while (done < size) {
      // Doubling keeps the waste of each error in proportion, even within one long line.
      const size_t piece =
          std::min(size - done, std::max(2 * kXmlSliceBytes, static_cast<size_t>(bytes_fed_)));
      const int64_t piece_index = bytes_fed_;
      bytes_fed_ += static_cast<int64_t>(piece);
      if (XML_Parse(parser_, &lines[done], static_cast<int>(piece), XML_FALSE) == XML_STATUS_OK) {
        done += piece;
        continue;
      }
      const int64_t into_piece =
          std::max<int64_t>(XML_GetCurrentByteIndex(parser_) - piece_index, 0);
      const size_t at = std::min(done + static_cast<size_t>(into_piece), size);
      if (too_deep_) {
        return absl::ResourceExhaustedError(
            absl::StrCat("elements nest more than ", kMaxDepth, " deep at byte ", offset + at));
      }
      const XML_Error error = XML_GetErrorCode(parser_);
      const bool tag_may_start_here =
          error == XML_ERROR_INVALID_TOKEN || error == XML_ERROR_ABORTED;
      Recover(lines, at, offset);
      Restart();
      const size_t from = tag_may_start_here && at >= untried ? at : at + 1;
      done = std::min(lines.substr(0, size).find('<', from), size);
      untried = done + 1;
    }
    lines.remove_prefix(size);
    offset += size;
    if (std::cmp_greater(bytes_fed_ - XML_GetCurrentByteIndex(parser_), kMaxTagBytes)) {
      broken_tags_.Add(offset - kMaxTagBytes);
      Restart();
    }
  }
  return absl::OkStatus();
}

}  // namespace qtrtrace::import
