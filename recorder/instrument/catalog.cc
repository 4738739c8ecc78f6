#include "recorder/instrument/catalog.h"

#include <utility>

#include "recorder/classfile/bytes.h"

namespace qtrtrace::instrument {

uint32_t Catalog::Add(Method method) {
  method.code_source = CodeSourceOf(method.class_name);
  const std::lock_guard lock(mutex_);
  if (methods_.size() == kMaxLocations) throw classfile::LimitError("too many methods in one run");
  methods_.push_back(std::move(method));
  return methods_.size() - 1;
}

uint32_t Catalog::Add(CallSite call_site, bool is_super_call) {
  const std::lock_guard lock(mutex_);
  if (is_super_call_.size() == kMaxLocations)
    throw classfile::LimitError("too many calls in one run");
  call_sites_.push_back(call_site);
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

void Catalog::AddLasting(Gap gap) {
  const std::lock_guard lock(mutex_);
  new_gaps_.push_back(lasting_gaps_.emplace_back(std::move(gap)));
}

uint32_t Catalog::Add(const qtrtrace::Label& label) {
  const std::lock_guard lock(mutex_);
  if (labels_.size() == kMaxLocations)
    throw classfile::LimitError("too many names of spans and marks");
  const auto [found, is_new] =
      label_indexes_.try_emplace({label.name, label.covers_all_threads}, labels_.size());
  if (is_new) labels_.push_back(label);
  return found->second;
}

uint32_t Catalog::location_count() const {
  const std::lock_guard lock(mutex_);
  return locations_.size();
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
  const auto copy_new = [](const auto& all, uint32_t& drained, auto& copies) {
    copies.assign(all.begin() + std::exchange(drained, all.size()), all.end());
  };
  copy_new(methods_, drained_.methods, into.methods);
  copy_new(call_sites_, drained_.call_sites, into.call_sites);
  copy_new(labels_, drained_.labels, into.labels);
  into.gaps = std::exchange(new_gaps_, {});
}

void Catalog::Rewind() {
  const std::lock_guard lock(mutex_);
  drained_ = {};
  new_gaps_ = lasting_gaps_;
}

}  // namespace qtrtrace::instrument
