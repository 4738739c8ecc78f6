#include "replay/analysis/jit/compilations.h"

#include <map>
#include <tuple>
#include <utility>

#include "replay/analysis/telemetry/spelling.h"

namespace qtrtrace::telemetry {

const CodeEvent* Compilation::Find(CodeEventKind kind) const {
  for (const Event& entry : events) {
    if (entry.event->kind == kind) return entry.event;
  }
  return nullptr;
}

std::string_view Compilation::Compiler() const {
  for (const Event& entry : events) {
    if (entry.event->compiler != 0) return entry.log->names[entry.event->compiler];
  }
  // Only the top tier leaves out its level.
  if (task != nullptr) return task->level.value_or(4) < 4 ? "c1" : "c2";
  return {};
}

Count Compilation::Level() const {
  for (const Event& entry : events) {
    if (entry.event->level) return entry.event->level;
  }
  return task != nullptr ? task->level : std::nullopt;
}

std::vector<Compilation> JoinCompilations(std::span<const Log> logs) {
  // Two runs may have the same process id, as in containers. A compiler thread's own file has no
  // run-time events, and joins the first log of its process that has.
  const auto run_of = [&](const Log& log) {
    for (const Log& other : logs) {
      if (!log.code_events.empty()) break;
      if (other.source.process == log.source.process && !other.code_events.empty()) return &other;
    }
    return log.code_events.empty() && log.source.process != 0 ? nullptr : &log;
  };
  std::map<std::tuple<const Log*, uint64_t, uint32_t, bool>, Compilation> by_id;
  for (const Log& log : logs) {
    const Log* run = run_of(log);
    const auto find = [&](CompileId id, uint32_t method) -> Compilation& {
      Compilation& compilation = by_id[{run, log.source.process, id.number, id.osr}];
      compilation.id = id;
      if (compilation.method.empty() && method != kNoIndex) {
        compilation.method = MethodText(log, method);
        compilation.descriptor = log.names[log.methods[method].descriptor];
      }
      return compilation;
    };
    for (const CompileTask& task : log.tasks) {
      Compilation& compilation = find(task.id, task.method);
      compilation.task_log = &log;
      compilation.task = &task;
    }
    for (const CodeEvent& event : log.code_events) {
      // `deoptimized` does not always say that the code was for on-stack replacement.
      CompileId id = event.id;
      if (event.method == kNoIndex &&
          !by_id.contains({run, log.source.process, id.number, id.osr})) {
        id.osr |= by_id.contains({run, log.source.process, id.number, true});
      }
      find(id, event.method).events.push_back({&log, &event});
    }
  }
  std::vector<Compilation> compilations;
  compilations.reserve(by_id.size());
  for (auto& [key, compilation] : by_id) compilations.push_back(std::move(compilation));
  return compilations;
}

}  // namespace qtrtrace::telemetry
