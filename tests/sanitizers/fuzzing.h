// What the libFuzzer targets of traces and importers share.
#pragma once

#include <sys/mman.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <iostream>
#include <span>
#include <sstream>
#include <string>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/table_writers.h"

namespace qtrtrace {

inline void Require(bool condition, const absl::Status& status) {
  if (condition) return;
  std::cerr << status << "\n";
  std::abort();
}

// The path of a file in memory that holds these bytes until the next call.
inline std::filesystem::path AsFile(std::span<const uint8_t> bytes) {
  static const int kFile = memfd_create("input", 0);
  if (ftruncate(kFile, 0) != 0 || pwrite(kFile, bytes.data(), bytes.size(), 0) < 0) std::abort();
  return "/proc/self/fd/" + std::to_string(kFile);
}

// A replay rightly takes as much memory as the heap that a trace describes, which a few bytes can
// make huge.
inline bool HasModestHeap(const TraceReader& trace) {
  constexpr uint32_t kMostSlots = 1 << 14;
  bool is_modest = trace.event_count() < 100'000;
  for (const Type& type : trace.definitions().types) is_modest &= type.fields.size() < kMostSlots;
  if (!is_modest) return false;
  trace
      .ForEachBatch([&](const EventBatch& batch) {
        for (const uint32_t number : batch.numbers) is_modest &= number < kMostSlots;
        for (const Op op : batch.ops) {
          is_modest &= KindOf(op) != EventKind::kFieldStore || OperandOf(op) < kMostSlots;
        }
        return absl::OkStatus();
      })
      .IgnoreError();
  return is_modest;
}

struct Question {
  const char* command;
  Arguments arguments;
};

// Every command that takes a trace, in each of its modes.
inline const std::vector<Question>& Questions() {
  static const std::vector<Question> kQuestions = [] {
    using std::string;
    std::vector<Question> all = {
        {"why", {{"id", int64_t{2}}}},
        {"report", {{"output", string("/dev/null")}}},
        {"objects", {{"times", true}, {"since", string("1ms")}, {"until", string("1KiB")}}},
        {"clusters", {{"each", true}}},
        {"heap", {{"at", string("gc:0")}, {"by", string("package")}}},
        {"timeline", {{"clock", string("time")}, {"by", string("site")}}},
        {"export",
         {{"to", string("et")}, {"output", string("/dev/null")}, {"names", string("/dev/zero")}}},
        {"jit", {{"missed", true}}},
        {"spans", {{"each", true}, {"by", string("line")}}},
    };
    for (const char* to : {"hprof", "pprof", "collapsed", "perfetto"}) {
      all.push_back({"export", {{"to", string(to)}, {"output", string("/dev/null")}}});
    }
    for (const char* show : {"inlining", "eliminations", "phases", "events"}) {
      all.push_back({"jit", {{"show", string(show)}}});
    }
    for (const Command* command : Commands()) {
      if (std::ranges::none_of(command->options, &Option::required)) {
        all.push_back({command->name.c_str(), {}});
      }
    }
    return all;
  }();
  return kQuestions;
}

// A question may be refused, but never as a fault of the library's own.
inline void Ask(const TraceReader& trace, const Question& question) {
  std::ostringstream out;
  const auto sink = MakeTableWriter(static_cast<TableFormat>(trace.file_size() % 3), out, out);
  const absl::Status status =
      RunCommand(*FindCommand(question.command), &trace, question.arguments, *sink).status();
  Require(!absl::IsInternal(status) && !absl::IsInvalidArgument(status), status);
}

}  // namespace qtrtrace
