#include "replay/query/options.h"

#include "absl/strings/str_cat.h"
#include "qtrtrace/locate.h"

namespace qtrtrace {
namespace {

constexpr size_t kRowsToRead = 30;

}  // namespace

Option RowLimit::option() {
  return {.name = "top",
          .type = OptionType::kInteger,
          .help = absl::StrCat("How many rows to give, or 0 for all (default: ", kRowsToRead,
                               " in a text table, otherwise all)")};
}

RowLimit RowLimit::Of(const CommandContext& context) {
  if (!context.Has("top")) return {context.sink.is_for_reading() ? kRowsToRead : SIZE_MAX, true};
  const auto rows = static_cast<size_t>(context.Integer("top"));
  return {rows == 0 ? SIZE_MAX : rows};
}

void RowLimit::Apply(std::vector<uint32_t>& all, TableSink& sink) const {
  if (all.size() <= rows) return;
  if (is_default) {
    sink.Note(absl::StrCat("Showing ", rows, " of ", all.size(), " rows; --top 0 shows all."));
  }
  all.resize(rows);
}

Option GroupLimitOption() {
  return {.name = "top",
          .type = OptionType::kInteger,
          .help = "How many groups to give, or 0 for all",
          .default_value = int64_t{5}};
}

size_t GroupLimit(const CommandContext& context) {
  return context.Integer("top") == 0 ? SIZE_MAX : context.Integer("top");
}

Option ByOption(std::string help, std::vector<std::string> choices) {
  std::string first = choices.front();
  return {.name = "by",
          .help = std::move(help),
          .default_value = std::move(first),
          .choices = std::move(choices)};
}

Option AtOption(const std::string& help, OptionValue default_value) {
  return {.name = "at",
          .help = help + ": window-end, " + std::string(kMomentSyntax),
          .default_value = std::move(default_value)};
}

}  // namespace qtrtrace
