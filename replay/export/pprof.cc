#include "qtrtrace/pprof.h"

#include <zlib.h>

#include <protozero/pbf_writer.hpp>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "replay/query/name_parts.h"

namespace qtrtrace {
namespace {

// Field numbers of the messages in pprof's profile.proto.
enum PprofProfileField : uint8_t {
  kProfileSampleType = 1,
  kProfileSample = 2,
  kProfileLocation = 4,
  kProfileFunction = 5,
  kProfileString = 6,
  kProfileTimeNanos = 9,
  kProfileDefaultSampleType = 14,
};
enum PprofValueTypeField : uint8_t { kValueTypeName = 1, kValueTypeUnit = 2 };
enum PprofSampleField : uint8_t { kSampleLocations = 1, kSampleValues = 2, kSampleLabel = 3 };
enum PprofLabelField : uint8_t { kLabelKey = 1, kLabelText = 2 };
enum PprofLocationField : uint8_t { kLocationId = 1, kLocationLine = 4 };
enum PprofLineField : uint8_t { kLineFunction = 1, kLineNumber = 2 };
enum PprofFunctionField : uint8_t { kFunctionId = 1, kFunctionName = 2, kFunctionFile = 4 };

class PprofEncoder {
 public:
  explicit PprofEncoder(const AllocationProfile& profile)
      : profile_(profile), names_(*profile.definitions), message_(bytes_) {
    StringIndex("");
  }

  std::string Encode() && {
    AddSampleType("alloc_objects", "count");
    AddSampleType("alloc_space", "bytes");
    AddSampleType("inuse_objects", "count");
    AddSampleType("inuse_space", "bytes");
    for (const AllocationProfile::Sample& sample : profile_.samples) AddSample(sample);
    message_.add_uint64(kProfileDefaultSampleType, StringIndex("alloc_space"));
    if (const auto& run = profile_.definitions->run) {
      message_.add_uint64(kProfileTimeNanos, run->start_unix_nanos);
    }
    for (const std::string& text : strings_) message_.add_string(kProfileString, text);
    return std::move(bytes_);
  }

 private:
  static constexpr uint32_t kMerged = kNoIndex - 1;  // In place of a method.

  uint64_t StringIndex(const std::string& text) {
    const auto [entry, is_new] = string_indices_.try_emplace(text, strings_.size());
    if (is_new) strings_.push_back(text);
    return entry->second;
  }

  void AddSampleType(const std::string& name, const std::string& unit) {
    protozero::pbf_writer type(message_, kProfileSampleType);
    type.add_uint64(kValueTypeName, StringIndex(name));
    type.add_uint64(kValueTypeUnit, StringIndex(unit));
  }

  uint64_t FunctionId(uint32_t method) {
    const auto [entry, is_new] = function_ids_.try_emplace(method, function_ids_.size() + 1);
    if (!is_new) return entry->second;
    const Definitions& definitions = *profile_.definitions;
    protozero::pbf_writer function(message_, kProfileFunction);
    function.add_uint64(kFunctionId, entry->second);
    function.add_uint64(kFunctionName,
                        StringIndex(method == kMerged ? kMergedFrames : FrameName(names_, method)));
    if (method < kMerged) {
      function.add_uint64(kFunctionFile, StringIndex(definitions.methods[method].source_file));
    }
    return entry->second;
  }

  uint64_t LocationId(uint32_t method, uint32_t line_number) {
    const auto [entry, is_new] =
        location_ids_.try_emplace(std::pair(method, line_number), location_ids_.size() + 1);
    if (!is_new) return entry->second;
    const uint64_t function = FunctionId(method);
    protozero::pbf_writer location(message_, kProfileLocation);
    location.add_uint64(kLocationId, entry->second);
    protozero::pbf_writer line(location, kLocationLine);
    line.add_uint64(kLineFunction, function);
    line.add_uint64(kLineNumber, line_number);
    return entry->second;
  }

  void AddSample(const AllocationProfile::Sample& sample) {
    const Site& site = profile_.definitions->sites[sample.site];
    std::vector<uint64_t> locations = {LocationId(site.method, site.line)};
    for (uint32_t at = profile_.CallerOf(sample); at != 0; at = profile_.contexts[at].parent) {
      const auto [parent, method, line] = profile_.contexts[at];
      uint64_t& location = context_locations_[at];
      if (location == 0) location = LocationId(method == kNoIndex ? kMerged : method, line);
      locations.push_back(location);
    }
    const auto values = {sample.objects, sample.bytes, sample.live_objects, sample.live_bytes};

    protozero::pbf_writer encoded(message_, kProfileSample);
    encoded.add_packed_uint64(kSampleLocations, locations.begin(), locations.end());
    encoded.add_packed_uint64(kSampleValues, values.begin(), values.end());
    protozero::pbf_writer label(encoded, kSampleLabel);
    label.add_uint64(kLabelKey, StringIndex("object"));
    label.add_uint64(kLabelText, StringIndex(profile_.definitions->types[site.type].name));
  }

  const AllocationProfile& profile_;
  const Names names_;
  std::string bytes_;
  protozero::pbf_writer message_;
  std::vector<std::string> strings_;
  absl::flat_hash_map<std::string, uint64_t> string_indices_;
  absl::flat_hash_map<uint32_t, uint64_t> function_ids_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint64_t> location_ids_;
  std::vector<uint64_t> context_locations_ = std::vector<uint64_t>(profile_.contexts.size());
};

}  // namespace

absl::Status WritePprof(const AllocationProfile& profile, std::ostream& out) {
  std::string message = PprofEncoder(profile).Encode();
  if (message.size() > INT32_MAX) {
    return absl::ResourceExhaustedError(
        "the profile exceeds pprof's 2 GiB; narrow it with --type, --site or --thread");
  }

  constexpr int kGzipWindowBits = MAX_WBITS + 16;
  z_stream stream = {};
  if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, kGzipWindowBits, MAX_MEM_LEVEL,
                   Z_DEFAULT_STRATEGY) != Z_OK) {
    return absl::InternalError("zlib could not be started");
  }
  std::string compressed(deflateBound(&stream, message.size()), '\0');
  stream.next_in = reinterpret_cast<Bytef*>(message.data());
  stream.avail_in = message.size();
  stream.next_out = reinterpret_cast<Bytef*>(compressed.data());
  stream.avail_out = compressed.size();
  const int result = deflate(&stream, Z_FINISH);
  compressed.resize(stream.total_out);
  deflateEnd(&stream);
  if (result != Z_STREAM_END) return absl::InternalError("zlib could not compress the profile");
  out << compressed;
  return absl::OkStatus();
}

}  // namespace qtrtrace
