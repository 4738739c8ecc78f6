#pragma once

#include <mutex>
#include <utility>

#include "qtrtrace/definitions.h"

namespace qtrtrace::agent {

// Numbers definitions, and holds them until they are written. Thread-safe.
class DefinitionQueue {
 public:
  uint32_t Add(Type type) { return Add(std::move(type), queued_.types, counts_.types); }
  uint32_t Add(Site site) { return Add(site, queued_.sites, counts_.sites); }
  uint32_t Add(Thread thread) { return Add(std::move(thread), queued_.threads, counts_.threads); }
  uint32_t Add(Pause pause) { return Add(std::move(pause), queued_.pauses, counts_.pauses); }
  uint32_t Add(Incident incident) {
    return Add(std::move(incident), queued_.incidents, counts_.incidents);
  }
  void Add(Statics statics) { Add(std::move(statics), queued_.statics, statics_count_); }
  void Set(RunInfo run) {
    const std::lock_guard lock(mutex_);
    queued_.run = std::move(run);
  }

  // For a new trace.
  void Clear() {
    const std::lock_guard lock(mutex_);
    queued_ = {};
    counts_ = {};
  }

  Definitions Drain() {
    const std::lock_guard lock(mutex_);
    return std::exchange(queued_, {});
  }

 private:
  template <typename T>
  uint32_t Add(T definition, std::vector<T>& queue, uint32_t& count) {
    const std::lock_guard lock(mutex_);
    queue.push_back(std::move(definition));
    return count++;
  }

  std::mutex mutex_;
  Definitions queued_;
  DefinitionCounts counts_;
  uint32_t statics_count_ = 0;
};

}  // namespace qtrtrace::agent
