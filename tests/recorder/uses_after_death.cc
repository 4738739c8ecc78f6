// Replays a trace recorded with `--detail uses` as if it had no uses, and then counts the uses that
// come too late for the deaths found. Releases at one moment are in no particular order, so a use
// is late only if its thread has made time advance since the death.

#include <iostream>
#include <string>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/replay.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace {
namespace {

class DeathList : public ReplayObserver {
 public:
  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      if (death.fate == Fate::kDied) positions[death.object.id] = death.at.event;
    }
    return absl::OkStatus();
  }

  absl::flat_hash_map<ObjectId, uint64_t> positions;
};

// An exit without an entry takes the place of each use, and does nothing.
absl::Status CopyWithoutUses(const TraceReader& trace, const std::string& path) {
  auto writer = TraceWriter::Create(path, {.overwrite = true});
  QTR_RETURN_IF_ERROR(writer.status());
  QTR_RETURN_IF_ERROR((*writer)->Write(trace.definitions()));
  EventBatch copy;
  QTR_RETURN_IF_ERROR(trace.ForEachBatch([&](const EventBatch& batch) {
    copy.Clear();
    for (const Event& event : batch) {
      copy.Append(event.kind == EventKind::kUse ? Event{EventKind::kExit, 0, event.thread} : event);
    }
    return (*writer)->Write(copy.columns());
  }));
  return (*writer)->Finish();
}

absl::Status CountLateUses(const std::string& path, const std::string& scratch) {
  const auto trace = TraceReader::Open(path);
  QTR_RETURN_IF_ERROR(trace.status());
  QTR_RETURN_IF_ERROR(CopyWithoutUses(**trace, scratch));
  const auto without_uses = TraceReader::Open(scratch);
  QTR_RETURN_IF_ERROR(without_uses.status());
  DeathList deaths;
  QTR_RETURN_IF_ERROR(Replay(**without_uses, deaths).status());

  uint64_t uses = 0;
  std::vector<uint64_t> advanced_at((*trace)->definitions().threads.size());
  QTR_RETURN_IF_ERROR((*trace)->ForEachBatch([&](const EventBatch& batch) {
    for (const Event& event : batch) {
      if (ChangesHeap(event.kind)) {
        advanced_at[event.thread] = event.position;
      }
      if (event.kind != EventKind::kUse) continue;
      ++uses;
      const auto death = deaths.positions.find(event.objects[0]);
      if (death != deaths.positions.end() && death->second < advanced_at[event.thread]) {
        std::cout << "object " << death->first << " died at " << death->second << " but is used at "
                  << event.position << "\n";
      }
    }
    return absl::OkStatus();
  }));
  std::cout << uses << " uses\n";
  return absl::OkStatus();
}

}  // namespace
}  // namespace qtrtrace

int main(int count, char** arguments) {
  if (count != 3) return 2;
  const absl::Status status = qtrtrace::CountLateUses(arguments[1], arguments[2]);
  if (!status.ok()) std::cerr << status << "\n";
  return status.ok() ? 0 : 1;
}
