// Where the agent goes on a `java` command line. The preloaded library uses this too, so it must
// need nothing from the C++ runtime.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string_view>

namespace qtrtrace {

// Carries the -agentpath argument to the preloaded library.
inline constexpr const char* kAgentVariable = "QTRTRACE_AGENT";

// The JDK's tools, such as javac, hand arguments with this prefix to their JVM.
inline constexpr std::string_view kToolPrefix = "-J";

// Calls `visit(index, option)` for the options before the main class. `arguments[0]` is the program.
template <typename Arguments, typename Visit>
void ForEachJvmOption(const Arguments& arguments, Visit visit) {
  constexpr auto kOptionsWithValue = std::to_array<std::string_view>(
      {"-cp", "-classpath", "--class-path", "-p", "--module-path", "--upgrade-module-path",
       "--add-modules", "--enable-native-access", "--limit-modules", "--add-exports", "--add-opens",
       "--add-reads", "--patch-module", "--source"});

  for (size_t i = 1; i < arguments.size(); ++i) {
    std::string_view option = arguments[i];
    if (option.starts_with(kToolPrefix)) option.remove_prefix(kToolPrefix.size());
    if (!option.starts_with('-') || option.starts_with("--module=")) break;
    if (std::ranges::find(kOptionsWithValue, option) != kOptionsWithValue.end()) {
      ++i;
    } else {
      visit(i, option);
    }
  }
}

// The index just after the last agent among the JVM's options, or 1 if there is none. The recorder
// must come last to see the code that other agents add.
template <typename Arguments>
size_t AgentPosition(const Arguments& arguments) {
  constexpr auto kAgentPrefixes =
      std::to_array<std::string_view>({"-agentpath:", "-agentlib:", "-javaagent:", "-Xrun"});
  size_t position = 1;
  ForEachJvmOption(arguments, [&](size_t index, std::string_view option) {
    if (std::ranges::any_of(kAgentPrefixes, [&](auto prefix) { return option.starts_with(prefix); })) position = index + 1;
  });
  return position;
}

}  // namespace qtrtrace
