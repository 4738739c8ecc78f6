// The files beside a text trace that say what its ids stand for.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/status.h"
#include "libtrace/import/common/losses.h"
#include "qtrtrace/definitions.h"

namespace qtrtrace::import::et {

struct NameTables {
  // Each gives a name like `class 12` for an id that no file lists.
  std::string ClassName(uint64_t id) const;
  std::string FieldName(uint64_t id) const;
  Method MethodOf(uint64_t id) const;

  absl::flat_hash_map<uint64_t, std::string> classes;
  absl::flat_hash_map<uint64_t, std::string> fields;  // As `declaring.Class.field`.
  absl::flat_hash_map<uint64_t, Method> methods;
  absl::flat_hash_map<uint64_t, uint64_t> method_of_site;
};

// Whether a file that starts with this text is Elephant Tracks 1's names file, or is called like
// one of the lists. Those have no header, so only their names tell them apart.
bool IsNameFile(const std::filesystem::path& path, std::string_view start);

// Those that lie beside a trace under their usual names.
std::vector<std::filesystem::path> FindNameFiles(const std::filesystem::path& trace, bool is_et1);

absl::Status ReadNameFiles(std::vector<std::filesystem::path> paths, NameTables& tables,
                           Losses& losses);

}  // namespace qtrtrace::import::et
