// The frames that a replay reports, against plain stacks kept event by event.

#include <gtest/gtest.h>

#include <map>
#include <random>
#include <tuple>
#include <vector>

#include "qtrtrace/replay.h"
#include "tests/support/scratch_trace.h"

namespace qtrtrace {
namespace {

uint64_t PathTag(uint64_t caller, uint32_t method) { return 31 * caller + method + 1; }

struct TrueFrame {
  uint32_t method = kNoIndex;
  uint64_t tag = 0;
  std::vector<Handle> born;
};

struct Story {
  uint64_t birth_tag = 0;
  bool escapes = false;
  uint32_t death_method = kNoIndex;
  uint64_t death_tag = 0;

  bool operator==(const Story&) const = default;
};

// Calls with missing entries and exits, and objects that die at their second mention.
class RandomCalls {
 public:
  static constexpr uint32_t kMethods = 5;

  RandomCalls(uint64_t seed, TraceBuilder& trace) : random_(seed), trace_(trace) {
    for (uint32_t i = 0; i < kMethods; ++i) {
      trace.Define(Site{trace.Define(Type{"T"}), trace.Define(Method{})});
      trace.Define(Thread{});
    }
    for (int i = 0; i < 600; ++i) Step();
    while (!alive_.empty()) Kill(EventKind::kRelease, 0);
  }

  std::map<ObjectId, Story> stories;

 private:
  void Step() {
    if (random_() % 30 == 0) trace_.SetThread(thread_ = random_() % 3);
    const uint32_t method = random_() % kMethods;
    const uint32_t top = stack().size() > 1 ? stack().back().method : method;
    const uint64_t choice = random_() % 100;
    if (choice < 45) return Add(EventKind::kEnterStatic, method, 0);
    if (choice < 70) return Add(EventKind::kExit, choice < 68 ? top : method, 0);
    if (choice < 85 || alive_.empty()) return Bear(method);
    constexpr std::array kKinds = {EventKind::kRelease, EventKind::kEnter, EventKind::kUnwind,
                                   EventKind::kCatch};
    Kill(choice == 99 ? EventKind::kThreadEnd : kKinds[choice % kKinds.size()], method);
  }

  std::vector<TrueFrame>& stack() { return stacks_.try_emplace(thread_, 1).first->second; }

  void Add(EventKind kind, uint32_t method, Handle object) {
    trace_.Add(kind, method, {object});
    size_t kept = stack().size();
    if (kind == EventKind::kEnter || kind == EventKind::kEnterStatic) {
      return stack().push_back({method, PathTag(stack().back().tag, method)});
    }
    for (size_t depth = 1; depth < stack().size(); ++depth) {
      if (stack()[depth].method != method || kind == EventKind::kRelease) continue;
      kept = kind == EventKind::kCatch ? depth + 1 : depth;
    }
    for (; stack().size() > (kind == EventKind::kThreadEnd ? 1 : kept); stack().pop_back()) {
      for (const Handle born : stack().back().born) {
        stories[born].escapes = std::ranges::count(alive_, born) != 0;
      }
    }
  }

  void Bear(uint32_t site) {
    size_t depth = stack().size() - 1;
    for (size_t i = stack().size() > 33 ? stack().size() - 33 : 1; i < stack().size(); ++i) {
      if (stack()[i].method == site) depth = i;
    }
    alive_.push_back(trace_.New(site));
    stack()[depth].born.push_back(alive_.back());
    stories[alive_.back()].birth_tag = stack()[depth].tag;
  }

  void Kill(EventKind kind, uint32_t method) {
    std::swap(alive_[random_() % alive_.size()], alive_.back());
    const Handle object = alive_.back();
    alive_.pop_back();
    Add(kind, method, object);
    stories[object].death_method = stack().back().method;
    stories[object].death_tag = stack().back().tag;
  }

  std::mt19937_64 random_;
  TraceBuilder& trace_;
  uint32_t thread_ = 0;
  std::map<uint32_t, std::vector<TrueFrame>> stacks_;
  std::vector<Handle> alive_;
};

struct StoryTeller final : ReplayObserver {
  Hooks hooks() const override { return {.tag_frame = PathTag, .tags_every_frame = eager}; }
  void OnStart(const ReplayState& replay) override { state = &replay; }
  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      const AllocatingFrame frame = state->FrameOf(death.object.index);
      stories[death.object.id] = {frame.tag, death.at.event > frame.exit, death.method,
                                  death.frame_tag};
    }
    return absl::OkStatus();
  }

  bool eager = false;
  const ReplayState* state = nullptr;
  std::map<ObjectId, Story> stories;
};

TEST(FramesTest, AConstructorThatMakesItsOwnClassIsTheAllocatingFrame) {
  ScratchTrace trace;
  const uint32_t constructor = trace->Define(Method{"Node", "<init>"});
  const uint32_t site = trace->Define(Site{trace->Define(Type{"Node"}), constructor});
  trace->Add(EventKind::kEnterStatic, constructor);
  trace->Add(EventKind::kEnterStatic, constructor);
  const Handle temporary = trace->New(site);
  trace->Add(EventKind::kExit, constructor);
  trace->Release(temporary);
  trace->Add(EventKind::kExit, constructor);
  StoryTeller teller;
  Must(Replay(trace.Finish(), teller));
  EXPECT_FALSE(teller.stories.at(temporary).escapes);
  EXPECT_EQ(teller.stories.at(temporary).birth_tag, PathTag(0, constructor));
}

TEST(FramesTest, EqualPlainStacks) {
  int escaped = 0;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    ScratchTrace trace({}, {.chunk_events = seed % 3 == 0 ? 1000U : 23U});
    RandomCalls truth(seed, *trace);
    StoryTeller teller;
    teller.eager = seed % 2 == 0;
    Must(Replay(trace.Finish(), teller));
    for (auto& [id, story] : truth.stories) {
      if (!teller.eager) story.death_tag = 0;
      ASSERT_TRUE(teller.stories.at(id) == story) << "seed " << seed << ", object " << id;
      escaped += story.escapes ? 1 : 0;
    }
  }
  EXPECT_GT(escaped, 1000);
}

}  // namespace
}  // namespace qtrtrace
