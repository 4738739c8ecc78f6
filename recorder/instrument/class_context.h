#pragma once

#include <cstdint>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/definitions.h"
#include "recorder/instrument/assembler.h"
#include "recorder/instrument/catalog.h"
#include "recorder/instrument/effects/effects.h"
#include "recorder/instrument/plan/method_patterns.h"

namespace qtrtrace::instrument {

// How much of a method is recorded. Probes make code longer, and a method may not pass 64 KiB.
enum class Fidelity : uint8_t {
  kFull,
  kCompact,  // Shorter array stores. Constants are announced when first seen.
  kTables,   // See plan/tables.h. Births find their sites on the stack.
  kWithoutUses,
  kStoresOnly,  // No releases or calls either, and only tables are born with their sites.
  kNone,        // A class initializer still reports its statics when it is done.
};

// Whether entries, exits and what frames hold are recorded.
inline bool FollowsFrames(Fidelity fidelity) { return fidelity < Fidelity::kStoresOnly; }

// What the methods of one class share while it is rewritten.
struct ClassContext {
  Catalog& catalog;
  EffectTable& effects;
  Detail detail;
  uint32_t loader;
  ProbeConstants constants;
  std::string_view source_file;
  // Arguments wait for the class's initializer before its static methods can see them.
  bool initializes_late = false;
  bool has_stacks = false;  // The recording.
  bool is_listed = false;   // Stacks show its frames.
  bool is_unloadable = false;
  MethodPatterns* spans = nullptr;
  MethodPatterns* starting_points = nullptr;
  absl::flat_hash_map<uint32_t, uint32_t> field_locations;  // By constant.
};

}  // namespace qtrtrace::instrument
