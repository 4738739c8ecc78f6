#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace qtrtrace::import {

// Where a file was cut or damaged and what that cost, one sentence each.
using Losses = std::vector<std::string>;

// Counts one kind of flaw, and remembers where it first occurred.
struct Flaws {
  void Add(uint64_t place) {
    if (count++ == 0) first_place = place;
  }
  // Appends "WHAT: 3, the first at UNIT 17", if there were any.
  void Report(const char* what, const char* unit, std::vector<std::string>& sentences) const {
    if (count == 0) return;
    sentences.push_back(absl::StrCat(what, ": ", count, ", the first at ", unit, " ", first_place));
  }

  uint64_t count = 0;
  uint64_t first_place = 0;
};

}  // namespace qtrtrace::import
