#include "qtrtrace/telemetry_reader.h"

#include <algorithm>
#include <string>
#include <utility>

#include "libtrace/format/message.h"
#include "qtrtrace/status_macros.h"
#include "schema/telemetry.capnp.h"

namespace qtrtrace::telemetry {
namespace {

// LEB128 numbers, and then zeros for ever.
class NumberColumn {
 public:
  explicit NumberColumn(capnp::Data::Reader bytes) : at_(bytes.begin()), end_(bytes.end()) {}

  bool empty() const { return at_ == end_; }
  uint64_t Next() {
    uint64_t value = 0;
    for (int shift = 0; at_ != end_ && shift < 64; shift += 7) {
      value |= uint64_t{*at_ & 0x7FU} << shift;
      if (*at_++ < 0x80) break;
    }
    return value;
  }

 private:
  const uint8_t* at_;
  const uint8_t* end_;
};

Count CountOf(uint64_t value) { return value == schema::ABSENT ? std::nullopt : Count(value); }
std::optional<Time> TimeOf(int64_t value) {
  return value == schema::NO_TIME ? std::nullopt : std::optional(value);
}
std::optional<double> PercentOf(double value) {
  return value >= 0 ? std::optional(value) : std::nullopt;
}

// Appends an instalment to its log, checking each index.
class InstalmentReader {
 public:
  explicit InstalmentReader(Log& log) : log_(log) {}

  bool Read(schema::Instalment::Reader in, Part part) {
    const auto source = in.getSource();
    log_.source = {Enum(source.getFormat(), Format::kLogCompilation), source.getJvm().cStr(),
                   source.getProcess(), source.getStartUnixNanos()};
    for (const auto name : in.getNames()) log_.names.emplace_back(name.begin(), name.size());
    valid_ &= !log_.names.empty();
    if (part == Part::kCollections) {
      GetAll(in.getCollections(), log_.collections);
      return valid_;
    }
    GetAll(in.getMethods(), log_.methods);
    if (part == Part::kSamples) {
      GetAll(in.getThreads(), log_.threads);
      GetAll(in.getFrames(), log_.frames);
      GetStacks(in.getStacks());
      GetSamples(in.getSamples());
    } else {
      GetAll(in.getTasks(), log_.tasks);
      GetAll(in.getCodeEvents(), log_.code_events);
    }
    return valid_;
  }

 private:
  uint32_t Index(uint64_t index, size_t size) {
    valid_ &= index < size;
    return static_cast<uint32_t>(index);
  }
  uint32_t OptionalIndex(uint32_t index, size_t size) {
    return index == kNoIndex ? kNoIndex : Index(index, size);
  }
  Name NameAt(uint64_t index) { return Index(index, log_.names.size()); }
  uint32_t MethodAt(uint64_t index) { return Index(index, log_.methods.size()); }
  template <typename From, typename To>
  To Enum(From value, To last) {
    return static_cast<To>(Index(static_cast<uint64_t>(value), static_cast<size_t>(last) + 1));
  }

  template <typename List, typename Item>
  void GetAll(List in, std::vector<Item>& items) {
    for (const auto item : in) items.push_back(Get(item));
  }

  void GetStacks(schema::Stacks::Reader in) {
    uint64_t depths = 0;
    for (const uint32_t shape : in.getShapes()) {
      log_.stacks.push_back({shape / 2, shape % 2 != 0});
      depths += shape / 2;
    }
    const auto frames = in.getFrames();
    valid_ &= depths == frames.size();
    for (const uint32_t frame : frames)
      log_.stack_frames.push_back(Index(frame, log_.frames.size()));
  }

  void GetSamples(schema::Samples::Reader in) {
    NumberColumn times(in.getTimes());
    NumberColumn threads(in.getThreads());
    NumberColumn stacks(in.getStacks());
    NumberColumn subjects(in.getSubjects());
    NumberColumn sizes(in.getSizes());
    NumberColumn weights(in.getWeights());
    uint64_t time = 0;
    for (NumberColumn kinds(in.getKinds()); !kinds.empty();) {
      const uint64_t step = times.Next();
      time += step >> 1 ^ -(step & 1);
      log_.samples.push_back({static_cast<Time>(time), sizes.Next(), weights.Next(),
                              OptionalIndex(threads.Next() - 1, log_.threads.size()),
                              OptionalIndex(stacks.Next() - 1, log_.stacks.size()),
                              NameAt(subjects.Next()),
                              Enum(kinds.Next() - 1, SampleKind::kOldObject)});
    }
  }

  MethodName Get(schema::MethodName::Reader in) {
    return {NameAt(in.getClassName()), NameAt(in.getName()), NameAt(in.getDescriptor())};
  }
  SampledThread Get(schema::SampledThread::Reader in) {
    return {NameAt(in.getName()), in.getJavaId(), in.getOsId()};
  }
  StackFrame Get(schema::StackFrame::Reader in) {
    return {MethodAt(in.getMethod()), in.getLine(), NameAt(in.getKindName())};
  }
  static References Get(schema::References::Reader in) {
    return {CountOf(in.getSoft()), CountOf(in.getWeak()), CountOf(in.getFinal()),
            CountOf(in.getPhantom())};
  }
  ExcessiveGcVerdict Get(schema::Verdict::Reader in) {
    return {.nanos_in_gc = CountOf(in.getNanosInGc()),
            .nanos_outside_gc = CountOf(in.getNanosOutsideGc()),
            .percent = PercentOf(in.getPercent()),
            .average_percent = PercentOf(in.getAveragePercent()),
            .percent_reclaimed = PercentOf(in.getPercentReclaimed()),
            .minimum_percent = PercentOf(in.getMinimumPercent()),
            .bytes_reclaimed = CountOf(in.getBytesReclaimed()),
            .raised = in.getRaised(),
            .level = NameAt(in.getLevel())};
  }
  Collection Get(schema::Collection::Reader in) {
    return {.gc_id = in.getGcId(),
            .name = NameAt(in.getName()),
            .cause = NameAt(in.getCause()),
            .finished = in.getFinished(),
            .is_global = in.getIsGlobal(),
            .is_requested = in.getIsRequested(),
            .start = TimeOf(in.getStart()),
            .duration_nanos = CountOf(in.getDurationNanos()),
            .pauses = CountOf(in.getPauses()),
            .pause_nanos = CountOf(in.getPauseNanos()),
            .longest_pause_nanos = CountOf(in.getLongestPauseNanos()),
            .used_before = CountOf(in.getUsedBefore()),
            .used_after = CountOf(in.getUsedAfter()),
            .capacity = CountOf(in.getCapacity()),
            .max_capacity = CountOf(in.getMaxCapacity()),
            .found = Get(in.getFound()),
            .cleared = Get(in.getCleared()),
            .enqueued = Get(in.getEnqueued()),
            .verdict = Get(in.getVerdict())};
  }

  CodePosition Get(schema::CodePosition::Reader in) {
    return {MethodAt(in.getMethod()), in.getBytecodeIndex()};
  }
  CallSite Get(schema::CallSite::Reader in) {
    return {.parent = in.getParent(),
            .method = MethodAt(in.getMethod()),
            .bytecode_index = in.getBytecodeIndex(),
            .outcome = Enum(in.getOutcome(), InlineOutcome::kIntrinsic),
            .late = in.getLate(),
            .reason = NameAt(in.getReason()),
            .calls = CountOf(in.getCalls())};
  }
  Elimination Get(schema::Elimination::Reader in) {
    Elimination elimination = {Enum(in.getKind(), EliminationKind::kUnlock),
                               NameAt(in.getSubject())};
    GetAll(in.getFrames(), elimination.frames);
    return elimination;
  }
  Phase Get(schema::Phase::Reader in) {
    return {NameAt(in.getName()), in.getDepth(), in.getStart(), CountOf(in.getDurationNanos()),
            CountOf(in.getNodes())};
  }
  CompileTask Get(schema::CompileTask::Reader in) {
    CompileTask task = {.id = {in.getCompileId(), in.getOsr()},
                        .method = MethodAt(in.getMethod()),
                        .osr_bytecode_index = CountOf(in.getOsrBytecodeIndex()),
                        .level = CountOf(in.getLevel()),
                        .bytecodes = CountOf(in.getBytecodes()),
                        .inlined_bytecodes = CountOf(in.getInlinedBytecodes()),
                        .start = in.getStart(),
                        .end = TimeOf(in.getEnd()),
                        .succeeded = in.getSucceeded(),
                        .failure = NameAt(in.getFailure()),
                        .planted_traps = in.getPlantedTraps()};
    GetAll(in.getTree(), task.tree);
    GetAll(in.getEliminations(), task.eliminations);
    GetAll(in.getPhases(), task.phases);
    valid_ &= !task.tree.empty() && task.tree.front().parent == kNoIndex;
    for (size_t i = 1; i < task.tree.size(); ++i) Index(task.tree[i].parent, i);
    return task;
  }
  CodeEvent Get(schema::CodeEvent::Reader in) {
    CodeEvent event = {.kind = Enum(in.getKind(), CodeEventKind::kZombie),
                       .id = {in.getCompileId(), in.getOsr()},
                       .time = in.getTime(),
                       .method = OptionalIndex(in.getMethod(), log_.methods.size()),
                       .compiler = NameAt(in.getCompiler()),
                       .level = CountOf(in.getLevel()),
                       .bytecodes = CountOf(in.getBytecodes()),
                       .code_size = CountOf(in.getCodeSize()),
                       .address = CountOf(in.getAddress()),
                       .thread = CountOf(in.getThread()),
                       .reason = NameAt(in.getReason()),
                       .action = NameAt(in.getAction())};
    GetAll(in.getFrames(), event.frames);
    return event;
  }

  Log& log_;
  bool valid_ = true;
};

void MoveOrigin(Log& log, int64_t origin) {
  if (log.source.start_unix_nanos == 0) return;
  const uint64_t shift = static_cast<uint64_t>(std::exchange(log.source.start_unix_nanos, origin)) -
                         static_cast<uint64_t>(origin);
  const auto move = [&](Time& time) { time = static_cast<Time>(time + shift); };
  move(log.start);
  for (Collection& collection : log.collections) {
    if (collection.start) move(*collection.start);
  }
  for (Sample& sample : log.samples) move(sample.time);
  for (CodeEvent& event : log.code_events) move(event.time);
  for (CompileTask& task : log.tasks) {
    move(task.start);
    if (task.end) move(*task.end);
    for (Phase& phase : task.phases) move(phase.start);
  }
}

void AlignLogs(std::vector<Log>& logs, int64_t origin) {
  int64_t earliest = INT64_MAX;
  for (Log& log : logs) {
    Source& source = log.source;
    // A compiler thread's own file has no clock, but shares that of its process's main log.
    const auto main = std::ranges::find_if(logs, [&](const Log& other) {
      return other.source.format == source.format && other.source.process == source.process &&
             other.source.start_unix_nanos != 0;
    });
    if (source.start_unix_nanos == 0 && source.process != 0 && main != logs.end()) {
      source.start_unix_nanos = main->source.start_unix_nanos;
    }
    if (source.start_unix_nanos != 0) earliest = std::min(earliest, source.start_unix_nanos);
  }
  for (Log& log : logs) MoveOrigin(log, origin != 0 ? origin : earliest);
}

}  // namespace

absl::StatusOr<std::vector<Log>> ReadLogs(const TraceReader& trace, Part part) {
  std::vector<Log> logs;
  for (const ChunkInfo& chunk : trace.chunks(ChunkKind::kTelemetry)) {
    QTR_ASSIGN_OR_RETURN(const std::vector<uint64_t> words, trace.ReadMessage(chunk));
    QTR_RETURN_IF_ERROR(ReadMessage<schema::Instalment>(words, [&](schema::Instalment::Reader in) {
      if (in.getFirst() || logs.empty()) logs.emplace_back();
      if (InstalmentReader(logs.back()).Read(in, part)) return absl::OkStatus();
      return absl::DataLossError(absl::StrCat("the telemetry at byte ", chunk.offset,
                                              " refers to something that is not defined"));
    }));
  }
  AlignLogs(logs, static_cast<int64_t>(trace.definitions().run->start_unix_nanos));
  return logs;
}

}  // namespace qtrtrace::telemetry
