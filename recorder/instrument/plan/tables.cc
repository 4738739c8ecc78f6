#include "recorder/instrument/plan/tables.h"

#include <algorithm>
#include <optional>
#include <vector>

namespace qtrtrace::instrument {
namespace {

using namespace classfile;  // NOLINT(google-build-using-namespace): opcodes.

void Defer(Effect& effect) {
  effect.action = Action::kDeferred;
  effect.time = Time::kStill;
}

class TableFinder {
 public:
  explicit TableFinder(MethodBody& body) : body_(body), is_target_(FindTargets(body.code)) {}

  // A table starts before those in it, so it is found first.
  void DeferAll() {
    for (uint32_t i = 0; i < body_.size(); ++i) {
      const Opcode op = body_.code.instructions[i].op;
      if (op != kNewarray && op != kAnewarray) continue;
      const std::vector<uint32_t> stores = StoresInto(i);
      const auto outer = places_.find((stores.empty() ? i : stores.back()) + 1);
      if (outer != places_.end()) {
        DeferInner(i, stores, {outer->second.last_store, outer->second.nesting + 1});
      } else if (op == kAnewarray && !stores.empty()) {
        DeferOutermost(i, stores);
      } else {
        // Stores of primitives have probes only as uses, and the last use is what counts.
        for (size_t k = 0; k + 1 < stores.size(); ++k) Defer(body_.effects[stores[k]]);
      }
    }
  }

 private:
  struct Place {
    uint32_t last_store = 0;  // Of the outermost table.
    uint32_t nesting = 0;
  };

  void DeferOutermost(uint32_t allocation, const std::vector<uint32_t>& stores) {
    DeferStores(allocation, stores, {stores.back()});
    body_.tables[stores.back()].allocation = allocation;
    body_.effects[stores.back()].action = Action::kCompleteTable;
    body_.effects[stores.back()].time = Time::kAdvances;
  }

  void DeferInner(uint32_t allocation, const std::vector<uint32_t>& stores, Place place) {
    DeferStores(allocation, stores, place);
    body_.effects[allocation].result = Result::kPermanent;  // It needs no temporary.
    uint32_t& deepest = body_.tables[place.last_store].nesting;
    deepest = std::max(deepest, place.nesting);
  }

  void DeferStores(uint32_t allocation, const std::vector<uint32_t>& stores, Place place) {
    Defer(body_.effects[allocation]);
    for (const uint32_t store : stores) {
      Defer(body_.effects[store]);
      places_[store] = place;
    }
  }

  // The run of `dup; index; value; store` that follows an allocation, with rising indices.
  std::vector<uint32_t> StoresInto(uint32_t allocation) const {
    std::vector<uint32_t> stores;
    int32_t last_index = -1;
    for (uint32_t i = allocation + 1; IsStraight(i) && IsStraight(i + 1); i = stores.back() + 1) {
      const std::optional<int32_t> index = ImmediateInt(body_.code.instructions[i + 1]);
      if (body_.code.instructions[i].op != kDup || !index || *index <= last_index) break;
      const std::optional<uint32_t> store = StoreOfValue(i + 2);
      if (!store) break;
      stores.push_back(*store);
      last_index = *index;
    }
    return stores;
  }

  // Nothing, unless the code from here leaves the array and the index alone until it stores there.
  std::optional<uint32_t> StoreOfValue(uint32_t i) const {
    for (uint32_t words = 0; IsStraight(i); ++i) {
      const Effect& effect = body_.effects[i];
      if (IsArrayStore(body_.code.instructions[i].op) && effect.pops == words + 2) return i;
      if (effect.pops > words) break;
      words += effect.pushes - effect.pops;
    }
    return std::nullopt;
  }

  bool IsStraight(uint32_t i) const {
    if (i >= body_.size() || is_target_[i]) return false;
    const Opcode op = body_.code.instructions[i].op;
    return FallsThrough(op) && !IsBranch(op);
  }

  MethodBody& body_;
  std::vector<bool> is_target_;
  absl::flat_hash_map<uint32_t, Place> places_;  // By store.
};

}  // namespace

MethodBody WithTablesDeferred(MethodBody body) {
  TableFinder(body).DeferAll();
  if (body.name == "<clinit>" && body.file.major_version >= kFirstVersionWithClassConstants) {
    for (Effect& effect : body.effects) {
      if (effect.action != Action::kPutStatic || !effect.is_own_final) continue;
      Defer(effect);
      body.defers_statics = true;
    }
  }
  return body;
}

}  // namespace qtrtrace::instrument
