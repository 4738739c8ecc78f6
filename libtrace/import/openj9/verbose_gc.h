#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "libtrace/import/common/log_builder.h"
#include "libtrace/import/common/losses.h"
#include "libtrace/import/common/xml_scanner.h"

namespace qtrtrace::import {

// Reads the elements of OpenJ9's verbose GC log, and those of J9 2.4 and earlier.
class VerboseGcReader : public XmlHandler {
 public:
  explicit VerboseGcReader(LogBuilder& log) : log_(log) {}

  void Open(std::string_view element, const XmlAttributes& attributes) override;
  void Close(std::string_view element) override;
  void Finish(Losses& losses);

  // Whether the text held any such log.
  bool recognized() const { return recognized_; }

 private:
  struct Running {
    uint64_t context = 0;
    telemetry::Collection collection;
  };
  struct Heap {
    uint64_t free = 0;
    uint64_t total = 0;
  };

  // The format since J9 2.6, whose start and end markers are siblings.
  void OpenMarker(std::string_view element, const XmlAttributes& attributes);
  void StartCollection(const XmlAttributes& attributes);
  void EndCollection(const XmlAttributes& attributes);
  void AddReferences(std::string_view kind, const XmlAttributes& attributes);
  // The older format, where `af`, `sys` and `con` contain their collections.
  void OpenInOldPause(std::string_view element, const XmlAttributes& attributes);
  void EndOldCollection();

  telemetry::Collection NewCollection(const XmlAttributes& attributes);
  Running* RunningIn(uint64_t context);
  std::optional<telemetry::Time> TimeOf(const XmlAttributes& attributes);
  void EndPause(telemetry::Count nanos);
  void AddWarning(std::string_view details);

  LogBuilder& log_;
  bool recognized_ = false;
  telemetry::Count max_capacity_;

  // Of the pause at hand.
  bool in_pause_ = false;
  std::optional<telemetry::Time> pause_start_;
  telemetry::Name cause_ = 0;
  bool requested_ = false;
  std::vector<telemetry::Collection> ended_;

  // Pauses that ended no collection count toward the next one that ends.
  telemetry::Collection carried_;
  std::vector<Running> running_;
  uint64_t operation_context_ = 0;
  enum class MemoryOf : uint8_t { kNothing, kStart, kEnd } memory_of_ = MemoryOf::kNothing;

  bool in_old_pause_ = false;
  bool in_old_collection_ = false;
  Heap old_nursery_;
  Heap old_tenured_;
  telemetry::References old_references_;
  telemetry::Count old_pause_nanos_;
};

}  // namespace qtrtrace::import
