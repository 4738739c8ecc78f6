#include <algorithm>
#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "libtrace/platform/file.h"
#include "libtrace/support/java_names.h"
#include "qtrtrace/life_order.h"
#include "qtrtrace/status_macros.h"
#include "replay/engine/graph/handle_set.h"
#include "replay/export/tracers/elephant_tracks_names.h"
#include "replay/export/tracers/other_tracers.h"
#include "replay/export/tracers/text_records.h"
#include "replay/query/output_file.h"

namespace qtrtrace {
namespace {

struct DeathRecord {
  uint64_t event = UINT64_MAX;
  ObjectId id = 0;
  uint64_t thread = 0;
};

// A replay finds deaths after their events have passed, so a first one lays them out in a file.
class DeathSchedule final : public ReplayObserver {
 public:
  DeathSchedule(File file, size_t threads) : file_(std::move(file)), thread_objects_(threads) {}

  Hooks hooks() const override { return {.events = KindMask({EventKind::kThreadStart})}; }
  void OnStart(const ReplayState& state) override { state_ = &state; }
  void OnEvent(const Event& event, ObjectIndex thread, ObjectIndex /*unused*/) override {
    thread_objects_[event.thread] = state_->Describe(thread).id;
  }
  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      if (death.fate != Fate::kDied) continue;
      order_.AddDeath(death.at.event, {death.at.event, death.object.id, death.thread});
    }
    return absl::OkStatus();
  }
  absl::Status OnWatermark(const Moment& /*moment*/) override {
    std::vector<DeathRecord> ordered;
    const auto add = [&](uint64_t /*event*/, const DeathRecord& death) {
      ordered.push_back(death);
    };
    order_.Drain(add, add);
    return file_.Append(std::as_bytes(std::span(ordered)));
  }

  // The earliest death not popped yet; its event is UINT64_MAX at the end.
  const DeathRecord& Peek() {
    if (next_ == window_.size()) Refill();
    return window_[next_];
  }
  void Pop() { ++next_; }

  const absl::Status& status() const { return status_; }
  // 0 for a thread without one.
  const std::vector<ObjectId>& thread_objects() const { return thread_objects_; }

 private:
  void Refill() {
    constexpr uint64_t kWindow = 1 << 14;
    window_.resize(std::min(kWindow, (file_.size() - offset_) / sizeof(DeathRecord)));
    status_.Update(file_.Read(offset_, std::as_writable_bytes(std::span(window_))));
    offset_ += window_.size() * sizeof(DeathRecord);
    if (window_.empty() || !status_.ok()) window_ = {DeathRecord{}};
    next_ = 0;
  }

  File file_;
  const ReplayState* state_ = nullptr;
  LifeOrder<DeathRecord> order_;
  std::vector<ObjectId> thread_objects_;
  std::vector<DeathRecord> window_;
  size_t next_ = 0;
  uint64_t offset_ = 0;
  absl::Status status_;
};

class ElephantTracksWriter final : public RecordObserver {
 public:
  ElephantTracksWriter(const Definitions& definitions, DeathSchedule& deaths, bool with_uses,
                       std::ostream& out)
      : RecordObserver(definitions),
        deaths_(deaths),
        with_uses_(with_uses),
        out_(out),
        stacks_(definitions.threads.size()),
        has_receiver_(definitions.methods.size()) {
    for (const Type& type : definitions.types) {
      descriptors_.push_back(AsToken(DescriptorOf(type.name)));
    }
    for (size_t thread = 0; thread < thread_ids_.size(); ++thread) {
      if (const ObjectId id = deaths.thread_objects()[thread]) thread_ids_[thread] = id;
    }
  }

  Hooks hooks() const override { return {.events = kAllKinds, .stores = true}; }

  void OnStore(const Store& store) override {
    WriteDeathsBefore(state_->now().event);
    const Object holder = state_->Describe(store.holder);
    if (holder.type == kNoIndex) return;
    const bool is_array = definitions_.types[holder.type].kind == TypeKind::kReferenceArray;
    const uint32_t field = is_array ? store.slot : FieldOf(holder, store.slot);
    out_.Write('U', IdOf(store.old_value), !is_array && IsStaticField(field) ? 0 : holder.id,
               IdOf(store.value), field, ThreadId(store.thread));
  }

  void OnEvent(const Event& event, ObjectIndex object, ObjectIndex /*unused*/) override {
    WriteDeathsBefore(event.position);
    const uint64_t thread = ThreadId(event.thread);
    const uint32_t method = event.operand + 1;
    switch (event.kind) {
      case EventKind::kBirth:
      case EventKind::kSizedBirth:
        return WriteBirth(state_->Describe(object), thread);
      case EventKind::kEnter:
        has_receiver_[event.operand] = true;
        [[fallthrough]];
      case EventKind::kEnterStatic:
        stacks_[event.thread].push_back({method, IdOf(object)});
        return out_.Write('M', method, stacks_[event.thread].back().receiver, thread);
      case EventKind::kExit:
        return out_.Write('E', method, Receiver(event, true), thread);
      case EventKind::kUnwind:
        return out_.Write('X', method, Receiver(event, true), IdOf(object), thread);
      case EventKind::kThrow:
      case EventKind::kCatch:
        return out_.Write(event.kind == EventKind::kThrow ? 'T' : 'H', method,
                          Receiver(event, false), IdOf(object), thread);
      case EventKind::kRelease:
      case EventKind::kUse:
        if (with_uses_) out_.Write('R', IdOf(object), thread);
        return;
      default:
        return;
    }
  }

  absl::Status OnWatermark(const Moment& /*moment*/) override {
    return out_.failed() ? absl::UnavailableError("cannot write the output") : deaths_.status();
  }

  void Finish() {
    WriteDeathsBefore(UINT64_MAX);
    for (uint32_t thread = 0; thread < stacks_.size(); ++thread) {
      for (auto& stack = stacks_[thread]; !stack.empty(); stack.pop_back()) {
        out_.Write('E', stack.back().method, IfAlive(stack.back().receiver), ThreadId(thread));
      }
    }
  }

  const std::vector<bool>& has_receiver() const { return has_receiver_; }

 private:
  struct Call {
    uint32_t method = 0;
    ObjectId receiver = 0;
  };

  void WriteBirth(const Object& object, uint64_t thread) {
    alive_.Insert(static_cast<Handle>(object.id));
    const Origin origin = definitions_.sites[object.site].origin;
    const bool is_array = definitions_.types[object.type].kind != TypeKind::kInstance;
    const char letter = origin == Origin::kInitial      ? 'I'
                        : origin == Origin::kDiscovered ? 'P'
                        : is_array                      ? 'A'
                                                        : 'N';
    out_.Write(letter, object.id, object.size, descriptors_[object.type],
               origin == Origin::kAllocated ? object.site + 1 : 0, is_array ? object.length : 0,
               origin == Origin::kInitial ? 0 : thread);
  }

  void WriteDeathsBefore(uint64_t event) {
    for (; deaths_.Peek().event < event; deaths_.Pop()) {
      const DeathRecord& death = deaths_.Peek();
      alive_.Erase(static_cast<Handle>(death.id));
      out_.Write('D', death.id, ThreadId(static_cast<uint32_t>(death.thread)));
    }
  }

  // A receiver may die within the call, and nothing may mention it after its `D`.
  ObjectId IfAlive(ObjectId id) { return alive_.Contains(static_cast<Handle>(id)) ? id : 0; }

  ObjectId Receiver(const Event& event, bool leaves) {
    std::vector<Call>& stack = stacks_[event.thread];
    const auto frame = std::find_if(stack.rbegin(), stack.rend(), [&](const Call& call) {
      return call.method == event.operand + 1;
    });
    if (frame == stack.rend()) return 0;
    const ObjectId receiver = IfAlive(frame->receiver);
    if (leaves) stack.erase(std::prev(frame.base()), stack.end());
    return receiver;
  }

  DeathSchedule& deaths_;
  bool with_uses_;
  RecordWriter<16> out_;
  std::vector<std::string> descriptors_;   // By type.
  std::vector<std::vector<Call>> stacks_;  // By thread.
  std::vector<bool> has_receiver_;         // By method.
  HandleSet alive_;
};

absl::Status WriteElephantTracks(CommandContext& context, std::ostream& trace,
                                 std::ostream& names) {
  const Definitions& definitions = context.definitions();
  QTR_ASSIGN_OR_RETURN(File file, File::CreateTemporary());
  DeathSchedule deaths(std::move(file), definitions.threads.size());
  QTR_RETURN_IF_ERROR(context.Replay(deaths).status());
  {
    ElephantTracksWriter writer(definitions, deaths, context.Flag("uses"), trace);
    const ReplayOptions options = {.progress = context.progress, .cache = &context.cache};
    QTR_RETURN_IF_ERROR(Replay(context.trace(), writer, options).status());
    writer.Finish();
    WriteElephantTracksNames(definitions, writer, writer.has_receiver(), names);
  }
  if (!trace.flush()) return absl::UnavailableError("cannot write " + context.Text("output"));
  return deaths.status();
}

}  // namespace

absl::Status ExportElephantTracks(CommandContext& context) {
  std::filesystem::path names_path = context.Text("names");
  if (names_path.empty()) {
    names_path = std::filesystem::path(context.Text("output")).replace_extension(".names");
  }
  if (names_path == context.Text("output")) {
    return absl::InvalidArgumentError("the trace and its names need different files; see --names");
  }
  if (context.definitions().run->detail == Detail::kLifetimes) {
    context.sink.Note("without --detail calls there are no method records, so every tick is 0");
  }
  return WriteOutputFile(context, [&](std::ostream& trace) {
    return WriteOutputFile(context, names_path, [&](std::ostream& names) {
      return WriteElephantTracks(context, trace, names);
    });
  });
}

}  // namespace qtrtrace
