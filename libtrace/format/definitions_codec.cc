#include "libtrace/format/definitions_codec.h"

#include <algorithm>
#include <bit>
#include <iterator>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "libtrace/format/message.h"
#include "qtrtrace/status_macros.h"
#include "schema/trace.capnp.h"

namespace qtrtrace {
namespace {

// Each Put writes a value to its builder, and each Get is the inverse.

std::string Get(capnp::Text::Reader text) { return {text.begin(), text.size()}; }
uint32_t Get(uint32_t number) { return number; }

std::optional<uint64_t> KnownBytes(uint64_t bytes) {
  return bytes == schema::UNKNOWN_BYTES ? std::nullopt : std::optional(bytes);
}

void PutTexts(const std::vector<std::string>& texts, capnp::List<capnp::Text>::Builder out) {
  for (unsigned i = 0; i < out.size(); ++i) out.set(i, TextOf(texts[i]));
}

std::vector<std::string> Get(capnp::List<capnp::Text>::Reader in) {
  std::vector<std::string> texts;
  for (const capnp::Text::Reader text : in) texts.push_back(Get(text));
  return texts;
}

void Put(const RunInfo& run, schema::RunInfo::Builder out) {
  out.setDetail(static_cast<schema::RunInfo::Detail>(run.detail));
  out.setProducer(TextOf(run.producer));
  out.setJvm(TextOf(run.jvm));
  out.setProgram(TextOf(run.program));
  PutTexts(run.vm_flags, out.initVmFlags(run.vm_flags.size()));
  out.setStartUnixNanos(run.start_unix_nanos);
  out.setObjectAlignment(run.object_alignment);
  out.setDeathsStated(run.deaths_stated);
  out.setHasStacks(run.has_stacks);
  out.setLateByNanos(run.late_by_nanos);
}

RunInfo Get(schema::RunInfo::Reader in) {
  return {.detail = static_cast<Detail>(in.getDetail()),
          .producer = Get(in.getProducer()),
          .jvm = Get(in.getJvm()),
          .program = Get(in.getProgram()),
          .vm_flags = Get(in.getVmFlags()),
          .start_unix_nanos = in.getStartUnixNanos(),
          .object_alignment = in.getObjectAlignment(),
          .deaths_stated = in.getDeathsStated(),
          .has_stacks = in.getHasStacks(),
          .late_by_nanos = in.getLateByNanos()};
}

void Put(const Type& type, schema::Type::Builder out) {
  out.setName(TextOf(type.name));
  out.setKind(static_cast<schema::Type::Kind>(type.kind));
  out.setBaseSize(type.base_size);
  out.setElementSize(type.element_size);
  PutTexts(type.fields, out.initFields(type.fields.size()));
  out.setWeakSlot(type.weak_slot);
  out.setClassObject(type.class_object);
}

Type Get(schema::Type::Reader in) {
  return {.name = Get(in.getName()),
          .kind = static_cast<TypeKind>(in.getKind()),
          .base_size = in.getBaseSize(),
          .element_size = in.getElementSize(),
          .fields = Get(in.getFields()),
          .weak_slot = in.getWeakSlot(),
          .class_object = in.getClassObject()};
}

void Put(const Statics& statics, schema::Statics::Builder out) {
  out.setClassObject(statics.class_object);
  out.setClassName(TextOf(statics.class_name));
  out.setFirstSlot(statics.first_slot);
  PutTexts(statics.fields, out.initFields(statics.fields.size()));
}

Statics Get(schema::Statics::Reader in) {
  return {in.getClassObject(), Get(in.getClassName()), in.getFirstSlot(), Get(in.getFields())};
}

void Put(const Method& method, schema::Method::Builder out) {
  out.setClassName(TextOf(method.class_name));
  out.setName(TextOf(method.name));
  out.setDescriptor(TextOf(method.descriptor));
  out.setSourceFile(TextOf(method.source_file));
  out.setCodeSource(TextOf(method.code_source));
}

Method Get(schema::Method::Reader in) {
  return {Get(in.getClassName()), Get(in.getName()), Get(in.getDescriptor()),
          Get(in.getSourceFile()), Get(in.getCodeSource())};
}

void Put(const CallSite& call_site, schema::CallSite::Builder out) {
  out.setMethod(call_site.method);
  out.setLine(call_site.line);
}

CallSite Get(schema::CallSite::Reader in) { return {in.getMethod(), in.getLine()}; }

void Put(const Site& site, schema::Site::Builder out) {
  out.setType(site.type);
  out.setMethod(site.method);
  out.setLine(site.line);
  out.setBytecodeIndex(site.bytecode_index);
  out.setOrigin(static_cast<schema::Site::Origin>(site.origin));
}

Site Get(schema::Site::Reader in) {
  return {in.getType(), in.getMethod(), in.getLine(), in.getBytecodeIndex(),
          static_cast<Origin>(in.getOrigin())};
}

void Put(const Thread& thread, schema::Thread::Builder out) {
  out.setName(TextOf(thread.name));
  out.setJavaId(thread.java_id);
  out.setIsVirtual(thread.is_virtual);
}

Thread Get(schema::Thread::Reader in) {
  return {Get(in.getName()), in.getJavaId(), in.getIsVirtual()};
}

void Put(const Pause& pause, schema::Pause::Builder out) {
  out.setStartNanos(pause.start_nanos);
  out.setDurationNanos(pause.duration_nanos);
  if (pause.used_before) out.setUsedBefore(*pause.used_before);
  if (pause.used_after) out.setUsedAfter(*pause.used_after);
  if (pause.capacity) out.setCapacity(*pause.capacity);
  out.setCollector(TextOf(pause.collector));
  out.setCause(TextOf(pause.cause));
}

Pause Get(schema::Pause::Reader in) {
  return {in.getStartNanos(),
          in.getDurationNanos(),
          KnownBytes(in.getUsedBefore()),
          KnownBytes(in.getUsedAfter()),
          KnownBytes(in.getCapacity()),
          Get(in.getCollector()),
          Get(in.getCause())};
}

void Put(const Incident& incident, schema::Incident::Builder out) {
  out.setKind(static_cast<schema::Incident::Kind>(incident.kind));
  out.setMessage(TextOf(incident.message));
  if (incident.bytes) out.setBytes(*incident.bytes);
  out.setStack(kj::arrayPtr(incident.stack.data(), incident.stack.size()));
}

Incident Get(schema::Incident::Reader in) {
  Incident incident = {static_cast<Incident::Kind>(in.getKind()), Get(in.getMessage()),
                       KnownBytes(in.getBytes())};
  for (const uint32_t call_site : in.getStack()) incident.stack.push_back(call_site);
  return incident;
}

void Put(const FrameRoot& root, schema::FrameRoots::Root::Builder out) {
  out.setObject(root.object);
  out.setCallSite(root.call_site);
  out.setJavaThreadId(root.java_thread_id);
  if (!root.variable.empty()) out.setVariable(TextOf(root.variable));
}

FrameRoot Get(schema::FrameRoots::Root::Reader in) {
  return {in.getObject(), in.getCallSite(), in.getJavaThreadId(), Get(in.getVariable())};
}

void Put(const Label& label, schema::Label::Builder out) {
  out.setName(TextOf(label.name));
  out.setCoversAllThreads(label.covers_all_threads);
}

Label Get(schema::Label::Reader in) { return {Get(in.getName()), in.getCoversAllThreads()}; }

void Put(const Gap& gap, schema::Gap::Builder out) {
  out.setSubject(TextOf(gap.subject));
  out.setReason(TextOf(gap.reason));
}

Gap Get(schema::Gap::Reader in) { return {Get(in.getSubject()), Get(in.getReason())}; }

template <typename Values, typename List>
void PutAll(const Values& values, List out) {
  for (unsigned i = 0; i < out.size(); ++i) Put(values[i], out[i]);
}

template <typename List>
auto GetAll(List in) {
  std::vector<decltype(Get(in[0]))> values;
  values.reserve(in.size());
  for (const auto value : in) values.push_back(Get(value));
  return values;
}

template <typename T>
void MoveOnto(std::vector<T>& from, std::vector<T>& to) {
  to.insert(to.end(), std::make_move_iterator(from.begin()), std::make_move_iterator(from.end()));
}

absl::Status CheckSnapshotPart(const SnapshotPart& part) {
  const uint64_t slots =
      std::accumulate(part.slot_counts.begin(), part.slot_counts.end(), uint64_t{0});
  if (part.types.size() != part.objects.size() || part.slot_counts.size() != part.objects.size() ||
      part.slots.size() != slots) {
    return absl::InvalidArgumentError("a snapshot part's columns disagree");
  }
  return absl::OkStatus();
}

}  // namespace

DefinitionCounts CountsOf(const Definitions& definitions) {
  const auto count = [](const auto& list) { return static_cast<uint32_t>(list.size()); };
  return {count(definitions.types),     count(definitions.methods), count(definitions.sites),
          count(definitions.threads),   count(definitions.pauses),  count(definitions.call_sites),
          count(definitions.incidents), count(definitions.labels)};
}

absl::Status CheckDefinitions(const Definitions& added, DefinitionCounts& known) {
  const DefinitionCounts more = CountsOf(added);
  const DefinitionCounts total = {
      known.types + more.types,         known.methods + more.methods,
      known.sites + more.sites,         known.threads + more.threads,
      known.pauses + more.pauses,       known.call_sites + more.call_sites,
      known.incidents + more.incidents, known.labels + more.labels};
  if (added.run && !std::has_single_bit(added.run->object_alignment)) {
    return absl::InvalidArgumentError("the object alignment is not a power of two");
  }
  for (const Site& site : added.sites) {
    if (site.type >= total.types || (site.method != kNoIndex && site.method >= total.methods)) {
      return absl::InvalidArgumentError("a site names a type or method that is not defined");
    }
  }
  for (const CallSite& call_site : added.call_sites) {
    if (call_site.method >= total.methods) {
      return absl::InvalidArgumentError("a call site names a method that is not defined");
    }
  }
  for (const Incident& incident : added.incidents) {
    if (!incident.stack.empty() && std::ranges::max(incident.stack) >= total.call_sites) {
      return absl::InvalidArgumentError("an incident names a call site that is not defined");
    }
  }
  known = total;
  return absl::OkStatus();
}

absl::StatusOr<EncodedChunk> EncodeDefinitions(const Definitions& added) {
  capnp::MallocMessageBuilder message;
  auto out = message.initRoot<schema::Definitions>();
  if (added.run) Put(*added.run, out.initRun());
  PutAll(added.types, out.initTypes(added.types.size()));
  PutAll(added.statics, out.initStatics(added.statics.size()));
  PutAll(added.methods, out.initMethods(added.methods.size()));
  PutAll(added.sites, out.initSites(added.sites.size()));
  PutAll(added.threads, out.initThreads(added.threads.size()));
  PutAll(added.pauses, out.initPauses(added.pauses.size()));
  PutAll(added.gaps, out.initGaps(added.gaps.size()));
  PutAll(added.call_sites, out.initCallSites(added.call_sites.size()));
  PutAll(added.incidents, out.initIncidents(added.incidents.size()));
  PutAll(added.labels, out.initLabels(added.labels.size()));
  return EncodeMessage(ChunkKind::kDefinitions, 0, message);
}

absl::Status DecodeDefinitions(std::span<const uint64_t> message, Definitions& all) {
  Definitions added;
  QTR_RETURN_IF_ERROR(ReadMessage<schema::Definitions>(message, [&](auto in) {
    added = {in.hasRun() ? std::optional(Get(in.getRun())) : std::nullopt,
             GetAll(in.getTypes()),
             GetAll(in.getStatics()),
             GetAll(in.getMethods()),
             GetAll(in.getSites()),
             GetAll(in.getThreads()),
             GetAll(in.getPauses()),
             GetAll(in.getGaps()),
             GetAll(in.getCallSites()),
             GetAll(in.getIncidents()),
             GetAll(in.getLabels())};
    return absl::OkStatus();
  }));
  DefinitionCounts known = CountsOf(all);
  QTR_RETURN_IF_ERROR(CheckDefinitions(added, known));
  if (added.run) all.run = std::move(added.run);
  MoveOnto(added.types, all.types);
  MoveOnto(added.statics, all.statics);
  MoveOnto(added.methods, all.methods);
  MoveOnto(added.sites, all.sites);
  MoveOnto(added.threads, all.threads);
  MoveOnto(added.pauses, all.pauses);
  MoveOnto(added.gaps, all.gaps);
  MoveOnto(added.call_sites, all.call_sites);
  MoveOnto(added.incidents, all.incidents);
  MoveOnto(added.labels, all.labels);
  return absl::OkStatus();
}

absl::StatusOr<EncodedChunk> EncodeSnapshotPart(const SnapshotPart& part) {
  QTR_RETURN_IF_ERROR(CheckSnapshotPart(part));
  if (3 * part.objects.size() + part.slots.size() > kMaxMessageBytes / sizeof(uint32_t)) {
    return absl::OutOfRangeError("a snapshot part exceeds 1 GiB; write it in smaller parts");
  }
  const auto list = [](const std::vector<uint32_t>& values) {
    return kj::arrayPtr(values.data(), values.size());
  };
  capnp::MallocMessageBuilder message;
  auto out = message.initRoot<schema::SnapshotPart>();
  out.setSnapshot(part.snapshot);
  out.setObjects(list(part.objects));
  out.setTypes(list(part.types));
  out.setSlotCounts(list(part.slot_counts));
  out.setSlots(list(part.slots));
  return EncodeMessage(ChunkKind::kSnapshotPart, part.snapshot, message);
}

absl::StatusOr<SnapshotPart> DecodeSnapshotPart(std::span<const uint64_t> message) {
  SnapshotPart part;
  QTR_RETURN_IF_ERROR(ReadMessage<schema::SnapshotPart>(message, [&](auto in) {
    part = {in.getSnapshot(), GetAll(in.getObjects()), GetAll(in.getTypes()),
            GetAll(in.getSlotCounts()), GetAll(in.getSlots())};
    return CheckSnapshotPart(part);
  }));
  return part;
}

absl::StatusOr<EncodedChunk> EncodeFrameRoots(uint32_t snapshot, std::span<const FrameRoot> roots) {
  capnp::MallocMessageBuilder message;
  PutAll(roots, message.initRoot<schema::FrameRoots>().initRoots(roots.size()));
  return EncodeMessage(ChunkKind::kFrameRoots, snapshot, message);
}

absl::StatusOr<std::vector<FrameRoot>> DecodeFrameRoots(std::span<const uint64_t> message,
                                                        const DefinitionCounts& defined) {
  std::vector<FrameRoot> roots;
  QTR_RETURN_IF_ERROR(ReadMessage<schema::FrameRoots>(message, [&](auto in) {
    roots = GetAll(in.getRoots());
    return absl::OkStatus();
  }));
  for (const FrameRoot& root : roots) {
    if (root.call_site >= defined.call_sites)
      return absl::DataLossError("a call site is not defined");
  }
  return roots;
}

}  // namespace qtrtrace
