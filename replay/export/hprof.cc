#include "qtrtrace/hprof.h"

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "libtrace/support/java_names.h"
#include "replay/export/hprof_classes.h"
#include "replay/query/name_parts.h"

namespace qtrtrace {
namespace {

enum class HprofTag : uint8_t {
  kString = 0x01,
  kLoadClass = 0x02,
  kStackFrame = 0x04,
  kStackTrace = 0x05,
  kHeapSegment = 0x1C,
  kHeapEnd = 0x2C,
};

enum class HprofHeapTag : uint8_t {
  kJniRoot = 0x01,
  kClassRoot = 0x05,
  kMonitorRoot = 0x07,
  kThreadRoot = 0x08,
  kClass = 0x20,
  kInstance = 0x21,
  kReferenceArray = 0x22,
  kPrimitiveArray = 0x23,
  kUnknownRoot = 0xFF,
};

struct HprofPrimitive {
  std::string_view name;

  uint8_t code;
  uint32_t size;
};

constexpr std::array<HprofPrimitive, 8> kHprofPrimitives = {{
    {"byte", 8, 1},
    {"boolean", 4, 1},
    {"char", 5, 2},
    {"float", 6, 4},
    {"double", 7, 8},
    {"short", 9, 2},
    {"int", 10, 4},
    {"long", 11, 8},
}};
constexpr uint8_t kHprofReference = 2;
constexpr uint8_t kHprofInt = 10;
constexpr uint32_t kIdBytes = 8;
constexpr uint32_t kEmptyStackTrace = 1;
constexpr size_t kSegmentBytes = 1 << 20;
// A record's length has 32 bits, so a longer array is cut short, as HotSpot does.
constexpr uint32_t kMaxArrayBytes = UINT32_MAX - 2 * kSegmentBytes;

// `[Ljava/lang/String;` for `java.lang.String[]`.
std::string InternalName(std::string name) {
  if (name.ends_with("[]")) return DescriptorOf(name);
  std::ranges::replace(name, '.', '/');
  return name;
}

class BigEndianBuffer {
 public:
  template <typename Number>
  BigEndianBuffer& Put(Number number) {
    std::array<char, sizeof(Number)> digits;
    for (size_t i = 0; i < digits.size(); ++i) {
      digits[i] = static_cast<char>(static_cast<uint64_t>(number) >> 8 * (digits.size() - 1 - i));
    }
    bytes.append(digits.data(), digits.size());
    return *this;
  }
  BigEndianBuffer& PutZeros(size_t count) {
    bytes.append(count, '\0');
    return *this;
  }

  std::string bytes;
};

class HprofWriter {
 public:
  HprofWriter(const HeapGraph& graph, const Definitions& definitions, const StackTraces& traces,
              std::ostream& out)
      : graph_(graph),
        traces_(traces),
        names_(graph, definitions),
        classes_(graph, names_),
        out_(out) {
    // Objects are named by address, and readers may go by the distances between them.
    uint64_t address = uint64_t{1} << 32;
    for (uint32_t node = 0; node < graph.objects.size(); ++node) {
      addresses_.push_back(address);
      address += std::max<uint64_t>((graph.objects[node].size + 7) / 8 * 8, 8);
    }
    first_unused_address_ = address;
  }

  void Write() {
    const auto& run = names_.definitions().run;
    BigEndianBuffer header = {"JAVA PROFILE 1.0.2"};
    header.PutZeros(1).Put(kIdBytes).Put<uint64_t>(run ? run->start_unix_nanos / 1'000'000 : 0);
    out_ << header.bytes;

    // Readers expect the records of each kind to be together, so the names go out first.
    const std::vector<std::string> frames = EncodeFrames();
    std::vector<uint64_t> class_names;
    for (uint32_t index = 0; index < classes_.all().size(); ++index) {
      class_names.push_back(StringId(InternalName(classes_.all()[index].name)));
      PutClass(index);
    }
    for (uint32_t index = 0; index < class_names.size(); ++index) {
      BigEndianBuffer load;
      load.Put(index + 1).Put(ClassId(index)).Put(kEmptyStackTrace).Put(class_names[index]);
      WriteRecord(HprofTag::kLoadClass, load.bytes);
    }
    for (const std::string& frame : frames) WriteRecord(HprofTag::kStackFrame, frame);
    WriteTrace(kEmptyStackTrace, {});
    for (uint32_t i = 0; i < traces_.traces.size(); ++i) {
      WriteTrace(kEmptyStackTrace + 1 + i, traces_.traces[i]);
    }

    for (uint32_t node = 0; node < graph_.objects.size(); ++node) {
      if (segment_.bytes.size() >= kSegmentBytes) FlushSegment();
      if (!classes_.IsClass(node)) PutObject(node);
    }
    PutRoots();
    FlushSegment();
    WriteRecord(HprofTag::kHeapEnd, "");
  }

 private:
  void WriteRecord(HprofTag tag, const std::string& body) {
    out_ << BigEndianBuffer().Put(tag).PutZeros(4).Put<uint32_t>(body.size()).bytes << body;
  }

  // It may add classes, which a frame must name.
  std::vector<std::string> EncodeFrames() {
    std::vector<std::string> records;
    for (const std::vector<CallSite>& trace : traces_.traces) {
      for (const auto [method, line] : trace) {
        const uint64_t id = records.size() + 1;
        if (!frame_ids_.try_emplace({method, line}, id).second) continue;
        const Method& named = names_.definitions().methods[method];
        BigEndianBuffer record;
        record.Put(id).Put(StringId(named.name)).Put(StringId(named.descriptor));
        record.Put(StringId(named.source_file)).Put(classes_.Named(named.class_name) + 1).Put(line);
        records.push_back(std::move(record.bytes));
      }
    }
    return records;
  }

  void WriteTrace(uint32_t serial, std::span<const CallSite> frames) {
    BigEndianBuffer record;
    record.Put(serial).Put<uint32_t>(0).Put<uint32_t>(frames.size());
    for (const auto [method, line] : frames) record.Put(frame_ids_.at({method, line}));
    WriteRecord(HprofTag::kStackTrace, record.bytes);
  }

  uint32_t TraceOf(uint32_t node) const {
    return kEmptyStackTrace + (traces_.of_object.empty() ? 0 : 1 + traces_.of_object[node]);
  }

  void FlushSegment() {
    WriteRecord(HprofTag::kHeapSegment, segment_.bytes);
    segment_.bytes.clear();
  }

  uint64_t StringId(const std::string& text) {
    const auto [entry, is_new] = string_ids_.try_emplace(text, string_ids_.size() + 1);
    if (is_new) WriteRecord(HprofTag::kString, BigEndianBuffer().Put(entry->second).bytes + text);
    return entry->second;
  }

  uint64_t ClassId(uint32_t index) const {
    if (index == kNoIndex) return 0;
    const uint32_t node = classes_.all()[index].class_object;
    return node == kNoIndex ? first_unused_address_ + uint64_t{8} * index : addresses_[node];
  }

  uint64_t IdInSlot(uint32_t holder, uint32_t slot) const {
    const auto edges = graph_.Referents(holder);
    const auto edge = std::ranges::lower_bound(edges, slot, {}, &HeapGraph::Edge::slot);
    return edge != edges.end() && edge->slot == slot ? addresses_[edge->target] : 0;
  }

  uint32_t InstanceBytes(uint32_t index) const {
    uint32_t bytes = 0;
    for (; index != kNoIndex; index = classes_.all()[index].super) {
      const HprofClass& declarer = classes_.all()[index];
      bytes += kIdBytes * declarer.reference_fields.size() + 4 * declarer.filler_ints;
    }
    return bytes;
  }

  // A class object's own fields and resolved constants appear as statics in angle brackets.
  void PutClass(uint32_t index) {
    const HprofClass& dumped = classes_.all()[index];
    const uint32_t node = dumped.class_object;
    std::span<const HeapGraph::Edge> edges;
    if (node != kNoIndex) edges = graph_.Referents(node);
    edges = edges.first(std::min<size_t>(edges.size(), UINT16_MAX));
    uint64_t loader = 0;
    BigEndianBuffer statics;
    for (const HeapGraph::Edge& edge : edges) {
      const std::string slot_name = names_.Slot(node, edge.slot);
      if (slot_name == "java.lang.Class.classLoader") loader = addresses_[edge.target];
      std::string name(SplitAtLastDot(slot_name).second);
      if (edge.slot < names_.TypeOf(node).fields.size()) name = absl::StrCat("<", name, ">");
      statics.Put(StringId(name)).Put(kHprofReference).Put(addresses_[edge.target]);
    }

    segment_.Put(HprofHeapTag::kClass).Put(ClassId(index)).Put(kEmptyStackTrace);
    segment_.Put(ClassId(dumped.super)).Put(loader).PutZeros(size_t{4} * kIdBytes);
    // If Object's size is not 0, VisualVM takes the sizes to be those in the heap.
    segment_.Put(dumped.instance_size).Put<uint16_t>(0).Put<uint16_t>(edges.size());
    segment_.bytes += statics.bytes;
    segment_.Put<uint16_t>(dumped.reference_fields.size() + dumped.filler_ints);
    for (const std::string& field : dumped.reference_fields) {
      segment_.Put(StringId(field)).Put(kHprofReference);
    }
    for (uint32_t i = 0; i < dumped.filler_ints; ++i) {
      segment_.Put(StringId("<unrecorded>")).Put(kHprofInt);
    }
  }

  void PutObject(uint32_t node) {
    const Type& type = names_.TypeOf(node);
    const uint32_t class_index = classes_.OfType(graph_.objects[node].type);
    if (type.kind == TypeKind::kInstance) {
      segment_.Put(HprofHeapTag::kInstance).Put(addresses_[node]).Put(TraceOf(node));
      segment_.Put(ClassId(class_index)).Put(InstanceBytes(class_index));
      for (uint32_t index = class_index; index != kNoIndex; index = classes_.all()[index].super) {
        const HprofClass& declarer = classes_.all()[index];
        for (uint32_t i = 0; i < declarer.reference_fields.size(); ++i) {
          segment_.Put(IdInSlot(node, declarer.first_slot + i));
        }
        segment_.PutZeros(size_t{4} * declarer.filler_ints);
      }
    } else if (type.kind == TypeKind::kReferenceArray) {
      const uint32_t length = std::min(graph_.objects[node].length, kMaxArrayBytes / kIdBytes);
      segment_.Put(HprofHeapTag::kReferenceArray).Put(addresses_[node]).Put(TraceOf(node));
      segment_.Put(length).Put(ClassId(class_index));
      size_t next = 0;
      for (const HeapGraph::Edge& edge : graph_.Referents(node)) {
        if (edge.slot >= length) break;
        segment_.PutZeros((edge.slot - next) * kIdBytes).Put(addresses_[edge.target]);
        next = edge.slot + 1;
      }
      segment_.PutZeros((length - next) * kIdBytes);
    } else {
      const auto* found = std::ranges::find(
          kHprofPrimitives, std::string_view(type.name).substr(0, type.name.find('[')),
          &HprofPrimitive::name);
      const HprofPrimitive& element =
          found != kHprofPrimitives.end() ? *found : kHprofPrimitives[0];
      const uint32_t length = std::min(graph_.objects[node].length, kMaxArrayBytes / element.size);
      segment_.Put(HprofHeapTag::kPrimitiveArray).Put(addresses_[node]).Put(TraceOf(node));
      segment_.Put(length).Put(element.code).PutZeros(size_t{length} * element.size);
    }
  }

  void PutRoots() {
    uint32_t thread_count = 0;
    for (const auto& [node, kind] : traces_.roots.empty() ? graph_.roots : traces_.roots) {
      const uint64_t id = addresses_[node];
      if (kind == RootKind::kThread) {
        segment_.Put(HprofHeapTag::kThreadRoot).Put(id).Put(++thread_count).Put(kEmptyStackTrace);
      } else if (kind == RootKind::kJni) {
        segment_.Put(HprofHeapTag::kJniRoot).Put(id).PutZeros(kIdBytes);
      } else if (kind == RootKind::kMonitor) {
        segment_.Put(HprofHeapTag::kMonitorRoot).Put(id);
      } else if (kind == RootKind::kClass && classes_.IsClass(node)) {
        segment_.Put(HprofHeapTag::kClassRoot).Put(id);
      } else {
        // A frame's root would have to name its thread, which a trace does not tell.
        segment_.Put(HprofHeapTag::kUnknownRoot).Put(id);
      }
    }
    for (uint32_t index = 0; index < classes_.all().size(); ++index) {
      if (classes_.all()[index].class_object != kNoIndex) continue;
      segment_.Put(HprofHeapTag::kClassRoot).Put(ClassId(index));
    }
  }

  const HeapGraph& graph_;
  const StackTraces& traces_;
  const HeapNames names_;
  HprofClasses classes_;
  std::ostream& out_;
  std::vector<uint64_t> addresses_;
  uint64_t first_unused_address_ = 0;
  absl::flat_hash_map<std::string, uint64_t> string_ids_;
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint64_t> frame_ids_;
  BigEndianBuffer segment_;
};

}  // namespace

void WriteHprof(const HeapGraph& graph, const Definitions& definitions, std::ostream& out,
                const StackTraces& traces) {
  HprofWriter(graph, definitions, traces, out).Write();
}

}  // namespace qtrtrace
