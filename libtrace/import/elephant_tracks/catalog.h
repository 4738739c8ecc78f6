#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/inlined_vector.h"
#include "libtrace/import/elephant_tracks/dialect.h"
#include "libtrace/import/elephant_tracks/name_files.h"
#include "qtrtrace/definitions.h"

namespace qtrtrace::import::et {

// What a record says about a new object.
struct Allocation {
  uint64_t size = 0;
  uint64_t site = 0;
  uint64_t class_id = 0;        // In the later dialects.
  std::string_view descriptor;  // In Elephant Tracks 1.
  uint32_t length = 0;
  bool is_array = false;
  Origin origin = Origin::kAllocated;
};

// Makes definitions as a text trace's ids and names first appear.
class Catalog {
 public:
  Catalog(const Layout& layout, const NameTables& names);

  uint32_t MethodOf(uint64_t id) {
    if (id < small_methods_.size() && small_methods_[id] != kNoIndex) return small_methods_[id];
    return AddMethod(id);
  }
  uint32_t ThreadOf(uint64_t id);
  // A site whose type gives the object its stated size.
  uint32_t SiteOf(const Allocation& allocation);
  // For objects that the trace mentions but never allocates.
  uint32_t UnknownSite();
  bool IsUnknown(uint32_t site) const { return site == unknown_site_; }
  // The slot of `field` in all instances of a type; kNoIndex once it has too many.
  uint32_t SlotOf(uint32_t type, uint64_t field);

  Definitions& definitions() { return definitions_; }

 private:
  // The types that share a name, or the sites that share an id and a name. They differ in size.
  using Variants = absl::InlinedVector<uint32_t, 2>;
  struct SiteGroup {
    std::string descriptor;
    Variants sites;
  };

  uint32_t AddMethod(uint64_t id);
  uint32_t MethodOfSite(const Allocation& allocation);
  uint32_t TypeOf(const Allocation& allocation);
  bool Gives(uint32_t type, const Allocation& allocation) const;

  const Layout& layout_;
  const NameTables& names_;
  uint32_t alignment_;
  Definitions definitions_;
  uint32_t unknown_site_ = kNoIndex;
  std::vector<uint32_t> small_methods_ = std::vector<uint32_t>(1 << 18, kNoIndex);
  absl::flat_hash_map<uint64_t, uint32_t> methods_;
  absl::flat_hash_map<std::string, uint32_t> nameless_methods_;  // By class.
  absl::flat_hash_map<uint64_t, uint32_t> threads_;
  absl::flat_hash_map<std::string, Variants> types_;
  absl::flat_hash_map<std::pair<uint64_t, uint64_t>, SiteGroup> sites_;
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, uint32_t> slots_;
};

}  // namespace qtrtrace::import::et
