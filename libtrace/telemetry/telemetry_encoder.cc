#include "libtrace/telemetry/telemetry_encoder.h"

#include <cstring>
#include <memory>
#include <utility>
#include <vector>

#include "libtrace/format/message.h"
#include "schema/telemetry.capnp.h"

namespace qtrtrace::telemetry {
namespace {

// Calls `set` with a column of LEB128 numbers, unless they are all 0.
template <typename Row, typename Value, typename Set>
void PutColumn(const std::vector<Row>& rows, Value value_of, Set set) {
  constexpr size_t kMaxVarintBytes = 10;
  const auto bytes = std::make_unique_for_overwrite<uint8_t[]>(rows.size() * kMaxVarintBytes);
  uint8_t* end = bytes.get();
  uint64_t any = 0;
  for (const Row& row : rows) {
    uint64_t value = value_of(row);
    any |= value;
    for (; value >= 0x80; value >>= 7) *end++ = static_cast<uint8_t>(value | 0x80);
    *end++ = static_cast<uint8_t>(value);
  }
  if (any != 0) set(capnp::Data::Reader(bytes.get(), end - bytes.get()));
}

void Put(const std::vector<Sample>& rows, schema::Samples::Builder out) {
  uint64_t previous = 0;
  const auto zigzag_step = [&](const Sample& sample) {
    const uint64_t step = sample.time - std::exchange(previous, sample.time);
    return step << 1 ^ -(step >> 63);
  };
  PutColumn(rows, zigzag_step, [&](auto data) { out.setTimes(data); });
  PutColumn(
      rows, [](auto& row) { return static_cast<uint8_t>(row.kind) + 1U; },
      [&](auto data) { out.setKinds(data); });
  PutColumn(
      rows, [](auto& row) { return row.thread + 1; }, [&](auto data) { out.setThreads(data); });
  PutColumn(rows, [](auto& row) { return row.stack + 1; }, [&](auto data) { out.setStacks(data); });
  PutColumn(rows, [](auto& row) { return row.subject; }, [&](auto data) { out.setSubjects(data); });
  PutColumn(rows, [](auto& row) { return row.size; }, [&](auto data) { out.setSizes(data); });
  PutColumn(rows, [](auto& row) { return row.weight; }, [&](auto data) { out.setWeights(data); });
}

void Put(const Log& log, schema::Stacks::Builder out) {
  auto shapes = out.initShapes(log.stacks.size());
  for (size_t i = 0; i < log.stacks.size(); ++i) {
    shapes.set(i, log.stacks[i].depth * 2 + (log.stacks[i].truncated ? 1 : 0));
  }
  // These are most of a log, and the setter would copy them one by one.
  const auto frames =
      capnp::AnyList::Reader(out.initFrames(log.stack_frames.size()).asReader()).getRawBytes();
  if (frames.size() == 0) return;
  std::memcpy(const_cast<kj::byte*>(frames.begin()), log.stack_frames.data(), frames.size());
}

void Put(const StackFrame& frame, schema::StackFrame::Builder out) {
  out.setMethod(frame.method);
  out.setLine(frame.line);
  out.setKindName(frame.kind);
}

void Put(const MethodName& method, schema::MethodName::Builder out) {
  out.setClassName(method.class_name);
  out.setName(method.name);
  out.setDescriptor(method.descriptor);
}

void Put(const SampledThread& thread, schema::SampledThread::Builder out) {
  out.setName(thread.name);
  out.setJavaId(thread.java_id);
  out.setOsId(thread.os_id);
}

uint64_t OrAbsent(Count count) { return count.value_or(schema::ABSENT); }

void Put(const References& counts, schema::References::Builder out) {
  out.setSoft(OrAbsent(counts.soft));
  out.setWeak(OrAbsent(counts.weak));
  out.setFinal(OrAbsent(counts.final));
  out.setPhantom(OrAbsent(counts.phantom));
}

void Put(const ExcessiveGcVerdict& verdict, schema::Verdict::Builder out) {
  out.setNanosInGc(OrAbsent(verdict.nanos_in_gc));
  out.setNanosOutsideGc(OrAbsent(verdict.nanos_outside_gc));
  out.setPercent(verdict.percent.value_or(-1));
  out.setAveragePercent(verdict.average_percent.value_or(-1));
  out.setPercentReclaimed(verdict.percent_reclaimed.value_or(-1));
  out.setMinimumPercent(verdict.minimum_percent.value_or(-1));
  out.setBytesReclaimed(OrAbsent(verdict.bytes_reclaimed));
  out.setRaised(verdict.raised);
  out.setLevel(verdict.level);
}

void Put(const Collection& collection, schema::Collection::Builder out) {
  out.setGcId(collection.gc_id);
  out.setName(collection.name);
  out.setCause(collection.cause);
  out.setFinished(collection.finished);
  out.setIsGlobal(collection.is_global);
  out.setIsRequested(collection.is_requested);
  out.setStart(collection.start.value_or(schema::NO_TIME));
  out.setDurationNanos(OrAbsent(collection.duration_nanos));
  out.setPauses(OrAbsent(collection.pauses));
  out.setPauseNanos(OrAbsent(collection.pause_nanos));
  out.setLongestPauseNanos(OrAbsent(collection.longest_pause_nanos));
  out.setUsedBefore(OrAbsent(collection.used_before));
  out.setUsedAfter(OrAbsent(collection.used_after));
  out.setCapacity(OrAbsent(collection.capacity));
  out.setMaxCapacity(OrAbsent(collection.max_capacity));
  Put(collection.found, out.initFound());
  Put(collection.cleared, out.initCleared());
  Put(collection.enqueued, out.initEnqueued());
  Put(collection.verdict, out.initVerdict());
}

void Put(const CodePosition& position, schema::CodePosition::Builder out) {
  out.setMethod(position.method);
  out.setBytecodeIndex(position.bytecode_index);
}

void Put(const CallSite& site, schema::CallSite::Builder out) {
  out.setParent(site.parent);
  out.setMethod(site.method);
  out.setBytecodeIndex(site.bytecode_index);
  out.setOutcome(static_cast<schema::CallSite::Outcome>(site.outcome));
  out.setLate(site.late);
  out.setReason(site.reason);
  out.setCalls(OrAbsent(site.calls));
}

void Put(const Phase& phase, schema::Phase::Builder out) {
  out.setName(phase.name);
  out.setDepth(phase.depth);
  out.setStart(phase.start);
  out.setDurationNanos(OrAbsent(phase.duration_nanos));
  out.setNodes(OrAbsent(phase.nodes));
}

void Put(const Elimination& elimination, schema::Elimination::Builder out);
void Put(const CompileTask& task, schema::CompileTask::Builder out);
void Put(const CodeEvent& event, schema::CodeEvent::Builder out);

template <typename Item, typename List>
void PutAll(const std::vector<Item>& items, List out) {
  for (size_t i = 0; i < items.size(); ++i) Put(items[i], out[i]);
}

void Put(const Elimination& elimination, schema::Elimination::Builder out) {
  out.setKind(static_cast<schema::Elimination::Kind>(elimination.kind));
  out.setSubject(elimination.subject);
  PutAll(elimination.frames, out.initFrames(elimination.frames.size()));
}

void Put(const CompileTask& task, schema::CompileTask::Builder out) {
  out.setCompileId(task.id.number);
  out.setOsr(task.id.osr);
  out.setMethod(task.method);
  out.setOsrBytecodeIndex(OrAbsent(task.osr_bytecode_index));
  out.setLevel(OrAbsent(task.level));
  out.setBytecodes(OrAbsent(task.bytecodes));
  out.setInlinedBytecodes(OrAbsent(task.inlined_bytecodes));
  out.setStart(task.start);
  out.setEnd(task.end.value_or(schema::NO_TIME));
  out.setSucceeded(task.succeeded);
  out.setFailure(task.failure);
  out.setPlantedTraps(task.planted_traps);
  PutAll(task.tree, out.initTree(task.tree.size()));
  PutAll(task.eliminations, out.initEliminations(task.eliminations.size()));
  PutAll(task.phases, out.initPhases(task.phases.size()));
}

void Put(const CodeEvent& event, schema::CodeEvent::Builder out) {
  out.setKind(static_cast<schema::CodeEvent::Kind>(event.kind));
  out.setCompileId(event.id.number);
  out.setOsr(event.id.osr);
  out.setTime(event.time);
  out.setMethod(event.method);
  out.setCompiler(event.compiler);
  out.setLevel(OrAbsent(event.level));
  out.setBytecodes(OrAbsent(event.bytecodes));
  out.setCodeSize(OrAbsent(event.code_size));
  out.setAddress(OrAbsent(event.address));
  out.setThread(OrAbsent(event.thread));
  out.setReason(event.reason);
  out.setAction(event.action);
  PutAll(event.frames, out.initFrames(event.frames.size()));
}

}  // namespace

absl::StatusOr<EncodedChunk> EncodeInstalment(const Log& instalment, bool first) try {
  capnp::MallocMessageBuilder message;
  auto out = message.initRoot<schema::Instalment>();
  out.setFirst(first);
  auto source = out.initSource();
  source.setFormat(static_cast<schema::Source::Format>(instalment.source.format));
  source.setJvm(TextOf(instalment.source.jvm));
  source.setProcess(instalment.source.process);
  source.setStartUnixNanos(instalment.source.start_unix_nanos);
  auto names = out.initNames(instalment.names.size());
  for (size_t i = 0; i < instalment.names.size(); ++i) names.set(i, TextOf(instalment.names[i]));
  PutAll(instalment.methods, out.initMethods(instalment.methods.size()));
  PutAll(instalment.collections, out.initCollections(instalment.collections.size()));
  PutAll(instalment.threads, out.initThreads(instalment.threads.size()));
  PutAll(instalment.frames, out.initFrames(instalment.frames.size()));
  Put(instalment, out.initStacks());
  Put(instalment.samples, out.initSamples());
  PutAll(instalment.tasks, out.initTasks(instalment.tasks.size()));
  PutAll(instalment.code_events, out.initCodeEvents(instalment.code_events.size()));
  return EncodeMessage(ChunkKind::kTelemetry, 0, message);
} catch (const kj::Exception&) {
  return absl::ResourceExhaustedError("one stack or compilation is too large to store");
}

}  // namespace qtrtrace::telemetry
