#include "recorder/instrument/catalog.h"

#include <utility>

#include "recorder/classfile/bytes.h"

namespace qtrtrace::instrument {

uint32_t Catalog::Add(Method method) {
  const std::lock_guard lock(mutex_);
  if (method_count_ == kMaxLocations) throw classfile::LimitError("too many methods in one run");
  new_methods_.push_back(std::move(method));
  return method_count_++;
}

uint32_t Catalog::Add(Location location) {
  const std::lock_guard lock(mutex_);
  if (locations_.size() == kMaxLocations) throw classfile::LimitError("too much code in one run");
  locations_.push_back(std::move(location));
  return locations_.size() - 1;
}

void Catalog::Add(Gap gap) {
  const std::lock_guard lock(mutex_);
  new_gaps_.push_back(std::move(gap));
}

const Location& Catalog::location(uint32_t index) const {
  const std::lock_guard lock(mutex_);
  return locations_.at(index);
}

void Catalog::Drain(Definitions& into) {
  const std::lock_guard lock(mutex_);
  into.methods = std::exchange(new_methods_, {});
  into.gaps = std::exchange(new_gaps_, {});
}

}  // namespace qtrtrace::instrument
