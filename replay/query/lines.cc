#include "qtrtrace/lines.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/filter.h"
#include "qtrtrace/names.h"
#include "replay/engine/birth_tagger.h"
#include "replay/query/own_code/own_code.h"

namespace qtrtrace {
namespace {

// A glob for a class covers the classes nested in it. The JDK's may be chosen, but not by `*`.
std::vector<Author> ChosenAuthors(const Definitions& definitions,
                                  std::span<const std::string> globs) {
  std::vector<std::string> jdk_globs;
  std::ranges::copy_if(globs, std::back_inserter(jdk_globs),
                       [](const std::string& glob) { return IsOfThePlatform({glob}); });
  std::vector<Author> authors;
  for (const Method& method : definitions.methods) {
    const bool is_platform = IsOfThePlatform(method);
    const std::span<const std::string> fitting = is_platform ? jdk_globs : globs;
    const std::string& name = method.class_name;
    const bool is_chosen =
        !fitting.empty() &&
        (MatchesAny(fitting, name) || MatchesAny(fitting, name.substr(0, name.find('$'))));
    authors.push_back(is_chosen     ? Author::kUser
                      : is_platform ? Author::kPlatform
                                    : Author::kLibrary);
  }
  return authors;
}

std::string NoteOn(const Definitions& definitions, const std::vector<Author>& authors,
                   bool is_guessed) {
  const std::string own = DescribeOwnCode(definitions, authors);
  if (own.empty()) {
    return std::string(is_guessed ? "Found no code that looks like your own"
                                  : "No class matches --app") +
           ", so `line` is the nearest frame outside the JDK. Name your classes with --app.";
  }
  return is_guessed ? "Guessed that your own code is " + own + "; --app corrects that." : "";
}

}  // namespace

Lines::Lines(const Definitions& definitions, const Spec& spec) : definitions_(definitions) {
  const std::vector<Author> authors =
      spec.app.empty() ? GuessAuthors(definitions) : ChosenAuthors(definitions, spec.app);
  if (knows_callers()) {
    note_ = NoteOn(definitions, authors, spec.app.empty());
  } else if (!spec.app.empty()) {
    note_ = "This trace has no stacks, so `line` is the site whatever --app says.";
  }

  absl::flat_hash_map<std::string, uint32_t> numbers;
  numbers.reserve(definitions.sites.size() + definitions.call_sites.size());
  const auto mark = [&](uint32_t method, std::string name) {
    const Author author = method == kNoIndex ? Author::kPlatform : authors[method];
    const bool is_under = !spec.under.empty() && MatchesFrame(spec.under, name);
    finds_under_ |= is_under;
    const auto [entry, is_new] = numbers.try_emplace(name, size());
    if (is_new) {
      names_.push_back(std::move(name));
      is_own_.push_back(author == Author::kUser);
    }
    return entry->second | static_cast<StackMark>(author) << kMarkRankShift |
           (is_under ? kMarkUnder : 0);
  };
  const Names names(definitions);
  for (uint32_t site = 0; site < definitions.sites.size(); ++site) {
    sites_.push_back(mark(definitions.sites[site].method, names.Site(site)));
  }
  for (const CallSite& call_site : definitions.call_sites) {
    marks_.call_sites.push_back(mark(call_site.method, names.Frame(call_site)));
  }
  const bool follows_calls = BestCallerSource(*definitions.run) == CallerSource::kCalls;
  for (uint32_t method = 0; method < definitions.methods.size(); ++method) {
    marks_.methods.push_back(follows_calls ? mark(method, names.Method(method)) : 0);
  }
}

bool Lines::knows_callers() const {
  return BestCallerSource(*definitions_.run) != CallerSource::kNone;
}

uint32_t Lines::OfStack(std::span<const uint32_t> call_sites) const {
  StackMark stack = 0;
  for (const uint32_t call_site : call_sites | std::views::reverse) {
    stack = MarkWithin(stack, marks_.call_sites[call_site]);
  }
  return call_sites.empty() ? kNoIndex : stack & kMarkLine;
}

}  // namespace qtrtrace
