// A collector of your own: one that learns which sites make long-lived objects, and allocates those
// straight into the old generation. Prints what that saves over a plain nursery.
//
//   pretenuring run.qtr
#include <array>
#include <cstdint>
#include <iostream>
#include <unordered_map>
#include <vector>

#include "qtrtrace/simulate.h"
#include "qtrtrace/table_writers.h"

namespace {

constexpr uint64_t kNurseryBytes = 1 << 20;

// Promotes whatever is alive when the nursery is full. The old generation has no limit.
class Nursery final : public qtrtrace::Collector {
 public:
  explicit Nursery(bool pretenures)
      : pretenures_(pretenures),
        result_{.collector = pretenures ? "pretenuring" : "plain", .nursery_bytes = kNurseryBytes} {
  }

  void OnAllocation(const Allocation& allocation) override {
    if (allocation.site >= sites_.size()) sites_.resize(allocation.site + 1);
    Site& site = sites_[allocation.site];
    if (pretenures_ && site.promoted > site.allocated / 2) return;
    if (used_ + allocation.size > kNurseryBytes) Collect();
    young_.emplace(allocation.address, allocation);
    site.allocated += allocation.size;
    used_ += allocation.size;
  }

  void OnDeath(const Death& death) override { young_.erase(death.address); }

  void OnStore(const Store& store) override {
    if (young_.contains(store.value) && !young_.contains(store.holder)) ++result_.remembered_stores;
  }

  std::vector<qtrtrace::CollectorResult> Results() const override { return {result_}; }

 private:
  struct Site {
    uint64_t allocated = 0;
    uint64_t promoted = 0;
  };

  void Collect() {
    ++result_.minor_collections;
    for (const auto& [address, survivor] : young_) {
      sites_[survivor.site].promoted += survivor.size;
      result_.copied_bytes += survivor.size;
      result_.promoted_bytes += survivor.size;
    }
    young_.clear();
    used_ = 0;
  }

  bool pretenures_;
  qtrtrace::CollectorResult result_;
  std::vector<Site> sites_;
  std::unordered_map<uint64_t, Allocation> young_;  // The live ones, by address.
  uint64_t used_ = 0;
};

absl::Status Compare(const char* path) {
  const auto trace = qtrtrace::TraceReader::Open(path);
  if (!trace.ok()) return trace.status();
  Nursery plain(/*pretenures=*/false);
  Nursery pretenuring(/*pretenures=*/true);
  const std::array<qtrtrace::Collector*, 2> collectors = {&plain, &pretenuring};
  const auto writer = MakeTableWriter(qtrtrace::TableFormat::kCsv, std::cout, std::cerr);
  return Simulate(**trace, collectors, *writer);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: pretenuring TRACE\n";
    return 2;
  }
  const absl::Status status = Compare(argv[1]);
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
