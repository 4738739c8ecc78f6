#pragma once

#include <cstdint>
#include <vector>

#include "qtrtrace/definitions.h"

namespace qtrtrace {

// What a birth needs to know of its site and type, in one small record.
struct SiteFacts {
  uint32_t type = 0;
  uint32_t padded_base_size = 0;  // Plus the alignment less one.
  uint32_t element_size = 0;
  uint32_t field_count = 0;
  uint32_t weak_slot = kNoIndex;
  Handle class_object = 0;
  bool is_reference_array = false;
  bool is_class = false;
  bool is_initial = false;
  bool has_callers = false;
};

class SiteTable {
 public:
  explicit SiteTable(const Definitions& definitions)
      : size_mask_(~uint64_t{definitions.run->object_alignment - 1}) {
    sites_.reserve(definitions.sites.size());
    for (const Site& site : definitions.sites) {
      const Type& type = definitions.types[site.type];
      sites_.push_back({site.type, type.base_size + definitions.run->object_alignment - 1,
                        type.element_size, static_cast<uint32_t>(type.fields.size()),
                        type.weak_slot, type.class_object, type.kind == TypeKind::kReferenceArray,
                        type.name == "java.lang.Class", site.origin == Origin::kInitial,
                        site.origin == Origin::kAllocated});
    }
  }

  const SiteFacts& operator[](uint32_t site) const { return sites_[site]; }

  uint64_t SizeOf(const SiteFacts& site, uint32_t length) const {
    return (site.padded_base_size + uint64_t{length} * site.element_size) & size_mask_;
  }

  // What a birth adds to the bytes clock.
  uint64_t AllocatedBy(const SiteFacts& site, uint32_t length) const {
    return site.is_initial ? 0 : SizeOf(site, length);
  }

 private:
  uint64_t size_mask_;
  std::vector<SiteFacts> sites_;
};

}  // namespace qtrtrace
