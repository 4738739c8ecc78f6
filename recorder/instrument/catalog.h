// What the numbers in rewritten code stand for.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/definitions.h"
#include "recorder/probes/probes.h"

namespace qtrtrace::instrument {

// A place in the code whose probe has to look something up the first time it runs.
struct Location {
  uint32_t method = kNoIndex;
  uint16_t line = 0;
  uint16_t bytecode_index = 0;
  uint32_t loader = 0;
  bool has_stack_slot = false;  // Its method.
  // The class that is constructed (empty if any may be), initialised, or named in a field access.
  std::string class_name;
  std::string field_name;
  std::string field_descriptor;
  std::unique_ptr<Gap> gap;  // What the trace lacks if this place is ever reached.
};

// Thread-safe.
class Catalog {
 public:
  // These throw classfile::LimitError past kMaxLocations.
  uint32_t Add(Method method);  // Fills in its code source.
  uint32_t Add(CallSite call_site, bool is_super_call = false);
  uint32_t Add(Location location);   // Never 0.
  uint32_t Add(const qtrtrace::Label& label);  // The same for the same label.
  void Add(Gap gap);
  void AddLasting(Gap gap);  // Later traces have it too.

  const Location& location(uint32_t index) const;
  uint32_t location_count() const;
  bool IsSuperCall(uint32_t call_site) const;

  // For the class of this name that is about to be defined. Names are dotted.
  void SetCodeSource(const std::string& class_name, std::string url);
  std::string CodeSourceOf(const std::string& class_name) const;  // Or empty.

  // Gives the methods, call sites, labels and gaps added since the last call.
  void Drain(Definitions& into);
  // For a new trace, which needs them all again.
  void Rewind();

 private:
  mutable std::mutex mutex_;
  std::deque<Location> locations_ = std::deque<Location>(1);
  std::deque<Method> methods_;
  std::vector<CallSite> call_sites_;
  std::vector<bool> is_super_call_;  // By call site.
  std::vector<qtrtrace::Label> labels_;
  absl::flat_hash_map<std::pair<std::string, bool>, uint32_t> label_indexes_;
  DefinitionCounts drained_;
  std::vector<Gap> lasting_gaps_;
  std::vector<Gap> new_gaps_;
  std::set<std::string> urls_;
  absl::flat_hash_map<std::string, const std::string*> code_sources_;
};

}  // namespace qtrtrace::instrument
