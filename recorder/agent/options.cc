#include "recorder/agent/options.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "libtrace/platform/process.h"

namespace qtrtrace::agent {
namespace {

bool ReadText(const std::string& value, std::string& text) {
  text = absl::StrReplaceAll(value,
                             {{"%p", absl::StrCat(CurrentProcessId())}, {"%c", ","}, {"%%", "%"}});
  return !text.empty();
}

bool ReadSeconds(const std::string& value, double& seconds) {
  return absl::SimpleAtod(value, &seconds) && seconds > 0;
}

bool ReadDetail(const std::string& value, Detail& detail) {
  detail = value == "calls" ? Detail::kCalls : value == "uses" ? Detail::kUses : Detail::kLifetimes;
  return detail != Detail::kLifetimes || value == "lifetimes";
}

bool ReadOption(const std::string& name, const std::string& value, Options& options) {
  if (name == "file") return ReadText(value, options.file);
  if (name == "status") return ReadText(value, options.status_file);
  if (name == "force-once") return ReadText(value, options.force_token);
  if (name == "force") return options.force = value.empty();
  if (name == "siblings") return options.siblings = value.empty();
  if (name == "detail") return ReadDetail(value, options.detail);
  if (name == "stacks") return (options.has_stacks = value == "full") || value == "none";
  if (name == "max-size") return absl::SimpleAtoi(value, &options.max_size);
  if (name == "buffer-budget") return absl::SimpleAtoi(value, &options.buffer_budget);
  if (name == "span") return ReadText(value, options.spans.emplace_back());
  if (name == "paused") return options.is_paused = value.empty();
  if (name == "start-at") return ReadText(value, options.starting_points.emplace_back());
  if (name == "start-after") return ReadSeconds(value, options.start_seconds);
  if (name == "duration") return ReadSeconds(value, options.duration_seconds);
  if (name == "snapshot-every") return ReadSeconds(value, options.snapshot_seconds);
  return name == "handles" && absl::SimpleAtoi(value, &options.handles) && options.handles > 0 &&
         options.handles <= Options().handles;
}

}  // namespace

absl::StatusOr<Options> Options::Parse(std::string_view text) {
  Options options;
  for (const auto item : absl::StrSplit(std::string(text), ',', absl::SkipEmpty())) {
    const std::pair<std::string, std::string> parts = absl::StrSplit(item, absl::MaxSplits('=', 1));
    if (!ReadOption(parts.first, parts.second, options)) {
      return absl::InvalidArgumentError(absl::StrCat(
          "bad agent option '", item,
          "'; the options are file=PATH, force, detail=lifetimes|calls|uses, stacks=full|none, "
          "span=METHOD, paused, start-at=METHOD, start-after=SECONDS, duration=SECONDS, "
          "snapshot-every=SECONDS, max-size=BYTES and buffer-budget=BYTES"));
    }
  }
  return options;
}

}  // namespace qtrtrace::agent
