#include "libtrace/import/elephant_tracks/name_files.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "libtrace/import/common/input.h"
#include "libtrace/support/java_names.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace::import::et {
namespace {

// Classes come first, because a list of methods may name them by id.
enum class ListKind : uint8_t { kClasses, kFields, kMethods, kWitnesses, kNone };

constexpr std::array<std::pair<std::string_view, ListKind>, 5> kLists = {{
    {"class.list", ListKind::kClasses},
    {"classes.list", ListKind::kClasses},
    {"fields.list", ListKind::kFields},
    {"methods.list", ListKind::kMethods},
    {"witness.list", ListKind::kWitnesses},
}};
constexpr std::array<const char*, 5> kPackedSuffixes = {"", ".gz", ".bz2", ".xz", ".zst"};

ListKind ListKindOf(const std::filesystem::path& path) {
  const std::string name = path.filename().string();
  for (const auto& [list, kind] : kLists) {
    if (name.find(list) != std::string::npos) return kind;
  }
  return ListKind::kNone;
}

std::vector<std::string> Words(std::string_view line, const char* separators) {
  return absl::StrSplit(CleanUtf8(line), absl::ByAnyChar(separators), absl::SkipEmpty());
}

std::optional<uint64_t> ParseId(std::string_view text) {
  const bool is_hex = text.starts_with("0x");
  uint64_t id = 0;
  const auto [end, error] =
      std::from_chars(text.begin() + (is_hex ? 2 : 0), text.end(), id, is_hex ? 16 : 10);
  return error == std::errc() && end == text.end() ? std::optional(id) : std::nullopt;
}

bool ReadEt1Line(const std::vector<std::string>& words, NameTables& tables) {
  const auto id_at = [&](size_t i) { return i < words.size() ? ParseId(words[i]) : std::nullopt; };
  const std::string& letter = words[0];
  if (letter == "F" && words.size() >= 6 && id_at(2)) {
    tables.fields[*id_at(2)] = absl::StrCat(JavaClassName(words[5]), ".", words[3]);
  } else if (letter == "S" && id_at(1) && id_at(3)) {
    tables.method_of_site[*id_at(3)] = *id_at(1);
  } else if (letter == "N" && words.size() >= 5 && id_at(1)) {
    const size_t at = words.size() == 5 ? 2 : 3;  // The earliest files have no class id.
    tables.methods[*id_at(1)] = {JavaClassName(words[at]), words[at + 1], words[at + 2]};
  } else {
    return (letter == "C" || letter == "I" || letter == "E") && words.size() >= 3 && id_at(1);
  }
  return true;
}

bool ReadListLine(ListKind kind, std::vector<std::string> words, NameTables& tables) {
  if (words.size() < 2) return false;
  // Elephant Tracks 2 puts the id first, and QTR-tool last.
  if (!ParseId(words.front())) std::ranges::rotate(words, words.end() - 1);
  const std::optional<uint64_t> id = ParseId(words[0]);
  if (!id) return false;
  const std::optional<uint64_t> class_id = words.size() > 2 ? ParseId(words[1]) : std::nullopt;
  const std::string owner = class_id ? tables.ClassName(*class_id) : JavaClassName(words[1]);
  if (kind == ListKind::kClasses) {
    tables.classes[*id] = owner;
  } else if (kind == ListKind::kFields) {
    tables.fields[*id] = words.size() > 2 ? absl::StrCat(owner, ".", words[2]) : owner;
  } else if (words.size() > 2) {
    const bool is_constructor = owner.substr(owner.rfind('.') + 1) == words[2];
    tables.methods[*id] = {owner, is_constructor ? "<init>" : words[2]};
  } else {
    return false;
  }
  return true;
}

absl::Status ReadNameFile(const std::filesystem::path& path, NameTables& tables, Losses& losses) {
  const ListKind kind = ListKindOf(path);
  if (kind == ListKind::kWitnesses) return absl::OkStatus();
  QTR_ASSIGN_OR_RETURN(const auto input, Input::Open(path));
  Flaws bad_lines;
  uint64_t line_number = 1;
  for (std::string_view lines = input->NextLines(); !lines.empty(); lines = input->NextLines()) {
    for (; !lines.empty(); ++line_number) {
      const std::string_view line = TakeLine(lines);
      const std::vector<std::string> words = Words(line, kind == ListKind::kNone ? " \t" : " \t,#");
      if (words.empty() || line.starts_with('#')) continue;
      if (kind == ListKind::kNone ? !ReadEt1Line(words, tables)
                                  : !ReadListLine(kind, words, tables)) {
        bad_lines.Add(line_number);
      }
    }
  }
  bad_lines.Report(("unreadable lines of " + path.filename().string()).c_str(), "line", losses);
  return input->status();
}

}  // namespace

std::string NameTables::ClassName(uint64_t id) const {
  const auto found = classes.find(id);
  return found != classes.end() ? found->second : absl::StrCat("class ", id);
}

std::string NameTables::FieldName(uint64_t id) const {
  const auto found = fields.find(id);
  return found != fields.end() ? found->second : absl::StrCat("(unknown).field ", id);
}

Method NameTables::MethodOf(uint64_t id) const {
  const auto found = methods.find(id);
  return found != methods.end() ? found->second : Method{"(unknown)", absl::StrCat("method ", id)};
}

bool IsNameFile(const std::filesystem::path& path, std::string_view start) {
  if (ListKindOf(path) != ListKind::kNone) return true;
  // A trace's lines may look like `E` and `I` lines, but never have a name as their second field.
  size_t definitions = 0;
  size_t others = 0;
  while (!start.empty() && definitions + others < 100) {
    const std::vector<std::string> words = Words(TakeLine(start), " \t");
    if (words.size() < 3 || words[0].size() != 1) continue;
    const bool defines = words[0] == "F" || words[0] == "S" ||
                         (words[1].starts_with("0x") &&
                          ((!ParseId(words[2]) && !ParseId("0x" + words[2])) ||
                           (words[0] == "N" && words.size() > 5 && words[5].starts_with('('))));
    ++(defines ? definitions : others);
  }
  return definitions > others;
}

std::vector<std::filesystem::path> FindNameFiles(const std::filesystem::path& trace, bool is_et1) {
  std::vector<std::filesystem::path> candidates;
  if (is_et1) {
    std::filesystem::path base = trace;
    if (std::ranges::count(kPackedSuffixes, base.extension().string()) > 0)
      base.replace_extension();
    candidates.push_back(base.replace_extension(".names"));
  } else {
    for (const auto& [list, kind] : kLists) candidates.push_back(trace.parent_path() / list);
  }
  std::vector<std::filesystem::path> found;
  for (const std::filesystem::path& candidate : candidates) {
    for (const char* suffix : kPackedSuffixes) {
      std::error_code unreadable;
      const std::filesystem::path path = candidate.string() + suffix;
      if (std::filesystem::is_regular_file(path, unreadable)) found.push_back(path);
    }
  }
  return found;
}

absl::Status ReadNameFiles(std::vector<std::filesystem::path> paths, NameTables& tables,
                           Losses& losses) {
  std::ranges::stable_sort(paths, {}, &ListKindOf);
  for (const std::filesystem::path& path : paths) {
    if (const absl::Status status = ReadNameFile(path, tables, losses); !status.ok()) {
      return absl::DataLossError(absl::StrCat(path.string(), ": ", status.message()));
    }
  }
  return absl::OkStatus();
}

}  // namespace qtrtrace::import::et
