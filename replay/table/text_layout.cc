#include "replay/table/text_layout.h"

#include <algorithm>
#include <string_view>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"

namespace qtrtrace {
namespace {

constexpr size_t kColumnGap = 2;
// One long text must not push all the other columns apart.
constexpr size_t kWidestPadding = 80;
constexpr size_t kNarrowestText = 10;

bool StartsCharacter(char byte) { return (byte & 0xc0) != 0x80; }

size_t CharactersIn(std::string_view utf8) { return std::ranges::count_if(utf8, StartsCharacter); }

size_t Widest(const std::string& heading, const std::vector<std::string>& cells) {
  size_t width = CharactersIn(heading);
  for (const std::string& cell : cells) width = std::max(width, CharactersIn(cell));
  return width;
}

bool IsInName(char c) { return absl::ascii_isalnum(c) || c == '_' || c == '$' || (c & 0x80) != 0; }

// `HashMap$Node` for `java.util.HashMap$Node`, anywhere in the text. A hidden class loses its
// address.
std::string WithoutPackages(std::string_view text) {
  const auto name_end = [&](size_t at) {
    return std::find_if_not(text.begin() + at, text.end(), IsInName) - text.begin();
  };
  std::string out;
  for (size_t at = 0; at < text.size();) {
    if (text.substr(at).starts_with("/0x")) {
      at = name_end(at + 1);
      continue;
    }
    if (at == 0 || (!IsInName(text[at - 1]) && text[at - 1] != '.')) {
      size_t next = at;
      while (next < text.size() && absl::ascii_islower(text[next]) &&
             text.substr(name_end(next)).starts_with('.')) {
        next = name_end(next) + 1;
      }
      const char first = next < text.size() ? text[next] : ' ';
      if (IsInName(first) && !absl::ascii_islower(first) && !absl::ascii_isdigit(first)) at = next;
    }
    out += text[at++];
  }
  return out;
}

// Keeps the indentation, and after it so many thirds of the room for the start of the text.
std::string CutTo(size_t width, size_t thirds, std::string_view text) {
  const size_t count = CharactersIn(text);
  if (count <= width) return std::string(text);
  const auto offset = [&](size_t characters) {
    size_t at = 0;
    for (; at < text.size() && (!StartsCharacter(text[at]) || characters-- != 0);) ++at;
    return at;
  };
  const size_t indent = std::min(text.find_first_not_of(' '), width / 2);
  const size_t head = indent + (width - 1 - indent) * thirds / 3;
  return std::string(text.substr(0, offset(head))) + "…" +
         std::string(text.substr(offset(count - (width - 1 - head))));
}

// Shortens the cells, but not two that differ and would then read the same. Returns whether any
// has changed.
bool Abridge(std::vector<std::string>& cells,
             absl::FunctionRef<std::string(std::string_view)> shorten) {
  absl::flat_hash_map<std::string, std::string> shorts;
  absl::flat_hash_map<std::string, size_t> claims;
  for (const std::string& cell : cells) {
    const auto [entry, is_new] = shorts.try_emplace(cell);
    if (is_new) ++claims[entry->second = shorten(cell)];
  }
  bool has_changed = false;
  for (std::string& cell : cells) {
    const std::string& shorter = shorts[cell];
    if (shorter == cell || claims[shorter] != 1) continue;
    cell = shorter;
    has_changed = true;
  }
  return has_changed;
}

}  // namespace

TextLayout::TextLayout(const std::vector<Column>& columns, TextWidth limit, const Cells& first_rows)
    : limit_(limit), cap_(limit.cuts_names ? limit.columns : kWidestPadding) {
  for (size_t i = 0; i < columns.size(); ++i) {
    Place& place = places_.emplace_back(Place{columns[i]});
    place.column.name = FormatCell(columns[i].name, Unit::kNone);
    place.width = Widest(place.column.name, first_rows[i]);
  }
  if (limit.columns == 0 || places_.empty() || Fits(SIZE_MAX)) return;
  places_.front().column.need = Need::kVital;
  const auto is_figure = [](const Place& place) { return place.column.unit != Unit::kNone; };
  const auto figure = std::ranges::find_if(places_, is_figure);
  if (figure != places_.end() && std::ranges::none_of(places_, [&](const Place& place) {
        return is_figure(place) && place.column.need == Need::kVital;
      })) {
    figure->column.need = Need::kVital;
  }

  // From what loses least to what loses most.
  DropRepeats(first_rows);
  for (size_t i = places_.size() - 1; i > 0; --i) DropPackages(i, first_rows);
  DropColumns(Need::kMinor, SIZE_MAX);
  DropPackages(0, first_rows);
  const size_t readable = std::clamp<size_t>(limit.columns / 5, 18, 40);
  DropColumns(Need::kUsual, readable);
  while (cap_ > (limit.cuts_names ? kNarrowestText : readable) && !Fits(cap_)) --cap_;
}

// The first column says most about its row.
size_t TextLayout::WidthOf(const Place& place, size_t cap) const {
  if (!place.is_text() || cap == SIZE_MAX) return place.width;
  if (&place == places_.data() && limit_.columns != 0) cap += cap / 4;
  return std::min(place.width, std::max(cap, CharactersIn(place.column.name)));
}

bool TextLayout::Fits(size_t cap) const {
  size_t total = 0;
  for (const Place& place : places_) total += place.is_shown ? WidthOf(place, cap) + kColumnGap : 0;
  return total <= limit_.columns + kColumnGap;
}

// Those that are empty, or that repeat a column of names, say nothing.
void TextLayout::DropRepeats(const Cells& cells) {
  for (size_t i = 1; i < places_.size() && !cells[i].empty(); ++i) {
    Place& place = places_[i];
    const auto twin = std::find(cells.begin(), cells.begin() + i, cells[i]) - cells.begin();
    if (place.is_text() && std::cmp_less(twin, i) && places_[twin].is_shown) {
      place.is_shown = false;
      places_[twin].column.need = std::max(places_[twin].column.need, place.column.need);
    } else if (std::ranges::all_of(cells[i], &std::string::empty)) {
      place.column.need = Need::kMinor;
    }
  }
}

void TextLayout::DropPackages(size_t column, const Cells& cells) {
  Place& place = places_[column];
  if (!place.is_text() || !place.is_shown || Fits(SIZE_MAX)) return;
  std::vector<std::string> shorter = cells[column];
  place.loses_packages = true;
  Abridge(shorter, WithoutPackages);
  place.width = Widest(place.column.name, shorter);
}

void TextLayout::DropColumns(Need need, size_t cap) {
  for (auto place = places_.rbegin(); place != places_.rend() && !Fits(cap); ++place) {
    if (place->column.need == need) place->is_shown = false;
  }
}

void TextLayout::Append(Cells cells, std::string& out) {
  if (places_.empty()) return;
  for (size_t i = 0; i < places_.size(); ++i) {
    Place& place = places_[i];
    if (!place.is_shown) continue;
    if (place.loses_packages) has_shortened_ |= Abridge(cells[i], WithoutPackages);
    // Later rows widen a column, unless that would push the table off the screen.
    const size_t widest = Widest(place.column.name, cells[i]);
    const size_t before = std::exchange(place.width, std::max(place.width, widest));
    if (place.is_text() && limit_.cuts_names && !Fits(cap_)) place.width = before;
    const size_t width = WidthOf(place, cap_);
    for (const size_t thirds : {1, 0, 2, 3}) {
      if (!place.is_text() || !limit_.cuts_names || Widest("", cells[i]) <= width) break;
      has_shortened_ |= Abridge(cells[i], [&](auto text) { return CutTo(width, thirds, text); });
    }
    if (!has_headings_) cells[i].insert(cells[i].begin(), place.column.name);
  }
  has_headings_ = true;

  for (size_t row = 0; row < cells.front().size(); ++row) {
    size_t start = 0;  // Of the column. A text that overflows pushes on only as far as it must.
    size_t written = 0;
    for (size_t i = 0; i < places_.size(); ++i) {
      if (!places_[i].is_shown) continue;
      const std::string& cell = cells[i][row];
      const size_t length = CharactersIn(cell);
      const size_t width = WidthOf(places_[i], cap_);
      const ColumnType type = places_[i].column.type;
      const bool is_right = type == ColumnType::kInteger || type == ColumnType::kReal;
      const size_t at =
          std::max(is_right ? start + width - length : start, i == 0 ? 0 : written + kColumnGap);
      start += width + kColumnGap;
      if (cell.empty()) continue;
      out.append(at - written, ' ').append(cell);
      written = at + length;
    }
    out += '\n';
  }
}

std::string TextLayout::Note() const {
  std::vector<std::string> hidden;
  for (const Place& place : places_) {
    if (!place.is_shown) hidden.push_back(place.column.name);
  }
  if (hidden.empty() && !has_shortened_) return "";
  return absl::StrCat("To fit ", limit_.columns, " columns, ",
                      has_shortened_ ? "names are shortened" : "",
                      has_shortened_ && !hidden.empty() ? " and " : "",
                      hidden.empty() ? "" : "these are left out: ", absl::StrJoin(hidden, ", "),
                      ". COLUMNS=0 or --format csv gives all.");
}

}  // namespace qtrtrace
