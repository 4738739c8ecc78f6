#include "recorder/instrument/catalog.h"

#include <utility>

#include "recorder/classfile/bytes.h"

namespace qtrtrace::instrument {

uint32_t Catalog::Add(Method method) {
  method.code_source = CodeSourceOf(method.class_name);
  const std::lock_guard lock(mutex_);
  if (method_count_ == kMaxLocations) throw classfile::LimitError("too many methods in one run");
  new_methods_.push_back(std::move(method));
  return method_count_++;
}

uint32_t Catalog::Add(CallSite call_site, bool is_super_call) {
  const std::lock_guard lock(mutex_);
  if (is_super_call_.size() == kMaxLocations)
    throw classfile::LimitError("too many calls in one run");
  new_call_sites_.push_back(call_site);
  is_super_call_.push_back(is_super_call);
  return is_super_call_.size() - 1;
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

bool Catalog::IsSuperCall(uint32_t call_site) const {
  const std::lock_guard lock(mutex_);
  return is_super_call_.at(call_site);
}

void Catalog::SetCodeSource(const std::string& class_name, std::string url) {
  const std::lock_guard lock(mutex_);
  code_sources_[class_name] = &*urls_.insert(std::move(url)).first;
}

std::string Catalog::CodeSourceOf(const std::string& class_name) const {
  const std::lock_guard lock(mutex_);
  const auto found = code_sources_.find(class_name);
  return found == code_sources_.end() ? "" : *found->second;
}

void Catalog::Drain(Definitions& into) {
  const std::lock_guard lock(mutex_);
  into.methods = std::exchange(new_methods_, {});
  into.call_sites = std::exchange(new_call_sites_, {});
  into.gaps = std::exchange(new_gaps_, {});
}

}  // namespace qtrtrace::instrument
