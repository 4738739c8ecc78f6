#include "replay/query/spans/choose.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <string>

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace {
namespace {

constexpr size_t kNamesListed = 30;

template <typename Item>
std::vector<Item> AllNamed(const SpanList& list, const std::vector<Item>& items,
                           std::string_view text) {
  const uint32_t name = list.FindName(text);
  std::vector<Item> named;
  std::ranges::copy_if(items, std::back_inserter(named),
                       [&](const Item& item) { return item.name == name; });
  return named;
}

// `the spans are 'load' (1), 'query' (200)`
template <typename Item>
std::string ListNames(const SpanList& list, const std::vector<Item>& items,
                      const std::string& kind) {
  if (items.empty()) return absl::StrCat("this trace has no ", kind, "s");
  std::map<uint32_t, uint64_t> counts;
  for (const Item& item : items) ++counts[item.name];
  std::vector<std::string> parts;
  for (const auto& [name, count] : counts) {
    if (parts.size() == kNamesListed) {
      parts.push_back(absl::StrCat("and ", counts.size() - kNamesListed, " more"));
      break;
    }
    parts.push_back(absl::StrCat("'", list.names[name], "' (", count, ")"));
  }
  return absl::StrCat("the ", kind, "s are ", absl::StrJoin(parts, ", "));
}

// Never none.
template <typename Item>
absl::StatusOr<std::vector<Item>> Choose(const SpanList& list, const std::vector<Item>& items,
                                         const std::string& text, const std::string& kind) {
  std::vector<Item> named = AllNamed(list, items, text);
  if (!named.empty()) return named;
  const size_t colon = text.rfind(':');
  const std::string name = text.substr(0, colon);
  const std::string ordinal = text.substr(colon + 1);
  if (colon != std::string::npos) named = AllNamed(list, items, name);
  uint64_t number = named.size();
  if (named.empty() || (ordinal != "last" && !absl::SimpleAtoi(ordinal, &number))) {
    return absl::OutOfRangeError(
        absl::StrCat("there is no ", kind, " '", text, "'; ", ListNames(list, items, kind)));
  }
  if (number == 0 || number > named.size()) {
    return absl::OutOfRangeError(absl::StrCat("there is no ", kind, " ", number, " of '", name,
                                              "'; this trace has ", named.size(),
                                              ", counted from 1"));
  }
  return std::vector<Item>{named[number - 1]};
}

}  // namespace

absl::StatusOr<std::vector<Span>> ChooseSpans(const SpanList& list, std::string_view text) {
  return Choose(list, list.spans, std::string(text), "span");
}

absl::StatusOr<Mark> ChooseMark(const SpanList& list, std::string_view text) {
  QTR_ASSIGN_OR_RETURN(const std::vector<Mark> marks,
                       Choose(list, list.marks, std::string(text), "mark"));
  return marks.front();
}

}  // namespace qtrtrace
