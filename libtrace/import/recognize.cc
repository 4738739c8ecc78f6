#include "libtrace/import/recognize.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>

#include "libtrace/format/frame.h"
#include "libtrace/import/elephant_tracks/name_files.h"
#include "libtrace/import/jfr/jfr.h"

namespace qtrtrace::import {
namespace {

constexpr size_t kRecognizedBytes = size_t{256} << 10;

bool ContainsAny(std::string_view text, std::initializer_list<std::string_view> parts) {
  return std::ranges::any_of(parts,
                             [&](auto part) { return text.find(part) != std::string_view::npos; });
}

}  // namespace

Recognized Recognize(const std::filesystem::path& path, Input& input,
                     const ImportOptions& options) {
  std::string_view start = input.Peek(kRecognizedBytes).substr(0, kRecognizedBytes);
  constexpr FileHeader kHeader;
  if (start.starts_with({kHeader.magic.data(), kHeader.magic.size()})) return {FileKind::kTrace};
  if (start.starts_with(kJfrMagic)) return {FileKind::kJfr};

  if (start.starts_with(kByteOrderMark)) start.remove_prefix(kByteOrderMark.size());
  if (ContainsAny(start, {"<hotspot_log ", "<start_compile_thread ", "<task compile_id=",
                          "<task_queued compile_id=", "<nmethod compile_id="})) {
    return {FileKind::kLogCompilation};
  }
  if (ContainsAny(start, {"<verbosegc", "<exclusive-start ", "excessiveGC:"})) {
    return {FileKind::kOtherText};
  }
  if (et::IsNameFile(path, start)) return {FileKind::kNameFile};
  if (start.empty() || start.substr(0, 1024).find('\0') != std::string_view::npos) return {};
  std::optional<et::Layout> layout = et::DetectLayout(start, options.dialect);
  if (!layout) return {FileKind::kOtherText};
  layout->null_id = options.null_id.value_or(layout->null_id);
  return {FileKind::kTextTrace, *layout};
}

}  // namespace qtrtrace::import
