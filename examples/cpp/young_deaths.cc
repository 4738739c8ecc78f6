// A custom analysis: of each type's objects, how many die before 64 KiB more are allocated?

#include <iostream>
#include <span>
#include <vector>

#include "qtrtrace/replay.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "qtrtrace/table_writers.h"

struct YoungDeaths final : qtrtrace::ReplayObserver {
  explicit YoungDeaths(size_t types) : born(types), died_young(types) {}

  absl::Status OnBirths(std::span<const qtrtrace::Object> births) override {
    for (const qtrtrace::Object& object : births) ++born[object.type];
    return absl::OkStatus();
  }

  absl::Status OnDeaths(std::span<const qtrtrace::Death> deaths) override {
    for (const qtrtrace::Death& death : deaths) {
      const uint64_t age = death.at.bytes - death.object.birth.bytes;
      if (death.fate == qtrtrace::Fate::kDied && age < 64 * 1024) ++died_young[death.object.type];
    }
    return absl::OkStatus();
  }

  std::vector<uint64_t> born;
  std::vector<uint64_t> died_young;
};

absl::Status PrintYoungDeaths(const char* path) {
  QTR_ASSIGN_OR_RETURN(const auto trace, qtrtrace::TraceReader::Open(path));
  if (!trace->losses().complete) std::cerr << trace->losses().reason << '\n';
  const std::vector<qtrtrace::Type>& types = trace->definitions().types;
  YoungDeaths counts(types.size());
  QTR_RETURN_IF_ERROR(qtrtrace::Replay(*trace, counts).status());

  const auto csv = qtrtrace::MakeTableWriter(qtrtrace::TableFormat::kCsv, std::cout, std::cerr);
  qtrtrace::TableBuilder table({{{"type", qtrtrace::ColumnType::kName}, {"born"}, {"died_young"}}},
                               *csv);
  for (size_t i = 0; i < types.size(); ++i) {
    if (counts.born[i] != 0) table.AddRow(types[i].name, counts.born[i], counts.died_young[i]);
  }
  return table.Finish();
}

int main(int argc, char** argv) {
  const absl::Status status = argc == 2 ? PrintYoungDeaths(argv[1])
                                        : absl::InvalidArgumentError("usage: young_deaths TRACE");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
