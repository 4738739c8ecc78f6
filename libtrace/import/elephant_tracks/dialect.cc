#include "libtrace/import/elephant_tracks/dialect.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <vector>

namespace qtrtrace::import::et {
namespace {

// Nearly all identity hashes are larger, and the first ids of a counter smaller.
constexpr uint64_t kSmallNumber = uint64_t{1} << 22;

template <unsigned kBase>
std::vector<Record> ParseAll(const std::string& lines) {
  std::vector<Record> records;
  for (const char* at = lines.data(); at != lines.data() + lines.size();) {
    Record record;
    at = ParseRecord<kBase>(at, record);
    if (record.letter != 0) records.push_back(record);
  }
  return records;
}

size_t CountFitting(const std::vector<Record>& records, TextDialect dialect) {
  const Layout layout = {.dialect = dialect};
  return std::ranges::count_if(records, [&](const Record& r) { return layout.Fits(r); });
}

// The object that a record of the later dialects names first, or 0.
uint64_t SubjectOf(const Record& record) {
  return record.letter == 'E' ? 0 : record.numbers[record.letter == 'M' ? 1 : 0];
}

TextDialect DecimalDialect(const std::vector<Record>& records, bool dense_ids) {
  int field_second = 0;
  for (const Record& record : records) {
    if (record.letter == 'D') return TextDialect::kEt3;
    if (record.letter == 'A' && record.count == 7) return TextDialect::kQtr;
    if (record.letter == 'U' && record.numbers[1] != 0 && record.numbers[2] != 0) {
      field_second +=
          int{record.numbers[2] >= kSmallNumber} - int{record.numbers[1] >= kSmallNumber};
    }
  }
  if (dense_ids) return TextDialect::kQtr;
  return field_second > 0 ? TextDialect::kEt2 : TextDialect::kEt3;
}

// Null is stored often, holds the statics, and is never allocated or called.
uint64_t InferNullId(const std::vector<Record>& records) {
  struct Uses {
    bool real = false;
    bool holds = false;
    size_t stored = 0;
  };
  std::map<uint64_t, Uses> ids;
  for (const Record& record : records) {
    if (record.letter != 'U') {
      ids[SubjectOf(record)].real = true;
    } else if (record.numbers[0] == 0 || record.numbers[1] == 0) {
      return 0;
    } else {
      ids[record.numbers[0]].holds = true;
      ++ids[record.numbers[1]].stored;
    }
  }
  uint64_t best = 0;
  size_t most = 0;
  for (const auto& [id, uses] : ids) {
    if (!uses.real && uses.holds && uses.stored > most)
      std::tie(best, most) = std::tie(id, uses.stored);
  }
  return best;
}

// Whether most allocations take the id after the last one's, as from a counter that starts high.
bool CountsUp(const std::vector<Record>& records) {
  int64_t majority = 0;
  uint64_t last = 0;
  for (const Record& record : records) {
    if (!IsAllocation(record.letter)) continue;
    majority += SubjectOf(record) == last + 1 ? 1 : -1;
    last = SubjectOf(record);
  }
  return majority > 0;
}

}  // namespace

std::optional<Layout> DetectLayout(std::string_view start, std::optional<TextDialect> dialect) {
  const std::string lines = std::string(start) + '\n';
  std::vector<Record> hex = ParseAll<16>(lines);
  std::vector<Record> decimal = ParseAll<10>(lines);
  const size_t as_et1 = CountFitting(hex, TextDialect::kEt1);
  const size_t as_later = CountFitting(decimal, TextDialect::kQtr);
  if (!dialect && std::max(as_et1, as_later) * 2 <= hex.size()) return std::nullopt;

  const bool is_et1 = dialect ? dialect == TextDialect::kEt1 : as_et1 > as_later;
  Layout layout = {.dialect = is_et1 ? TextDialect::kEt1 : TextDialect::kQtr};
  std::vector<Record>& records = is_et1 ? hex : decimal;
  std::erase_if(records, [&](const Record& record) { return !layout.Fits(record); });
  size_t hashes = 0;
  size_t counted = 0;
  for (const Record& record : records) {
    if (IsAllocation(record.letter)) {
      layout.aligned_sizes &= record.numbers[1] % 8 == 0;
      layout.earliest_et1 |= record.count == 4;
    }
    if (const uint64_t id = SubjectOf(record); id != 0) ++(id < kSmallNumber ? counted : hashes);
  }
  if (is_et1) return layout;
  layout.dense_ids = hashes <= counted || CountsUp(records);
  layout.dialect = dialect.value_or(DecimalDialect(records, layout.dense_ids));
  if (layout.dialect == TextDialect::kQtr) layout.null_id = InferNullId(records);
  return layout;
}

std::string_view NameOf(TextDialect dialect) {
  constexpr std::array<std::string_view, 4> kNames = {"Elephant Tracks 1", "Elephant Tracks 2",
                                                      "Elephant Tracks 3", "QTR-tool"};
  return kNames[static_cast<size_t>(dialect)];
}

}  // namespace qtrtrace::import::et
