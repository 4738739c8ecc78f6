// Adds the agent to every JVM that a recorded command starts, by way of LD_PRELOAD.
//
// JAVA_TOOL_OPTIONS would do the same, but makes each JVM print a line on stderr. The `main` of
// `java` and of every other JDK tool calls JLI_Launch in libjli, so standing in for that function
// reaches them all and does nothing in any other process.

#include <dlfcn.h>
#include <pthread.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <span>

#include "recorder/hotspot/stack_growth.h"
#include "tools/record/java_arguments.h"

namespace {

// Set until the launcher has sized the stack of the thread that runs `main`.
bool is_launching = false;

// Replaces the arguments by a copy that names the agent once, as the last agent. The launcher uses
// them until the process ends, so nothing is freed.
bool AddAgent(const char* agent, bool is_tool, int& count, char**& values) {
  const std::span<char*> arguments(values, count);
  char* option = nullptr;
  if (asprintf(&option, "%s%s", is_tool ? "-J" : "", agent) < 0) return false;
  values = static_cast<char**>(std::calloc(arguments.size() + 2, sizeof(char*)));
  if (values == nullptr) return false;

  const size_t position = qtrtrace::AgentPosition(arguments);
  count = 0;
  for (char* argument : arguments.first(position)) {
    if (std::strcmp(argument, option) != 0) values[count++] = argument;
  }
  values[count++] = option;
  for (char* argument : arguments.subspan(position)) values[count++] = argument;
  return true;
}

}  // namespace

// The signature is the same from JDK 8 to 25.
extern "C" [[gnu::visibility("default")]] int JLI_Launch(
    int argc, char** argv, int tool_argc, const char** tool_argv, int class_path_count,
    const char** class_path, const char* full_version, const char* dot_version,
    const char* program_name, const char* launcher_name, uint8_t is_tool, uint8_t expand_wildcards,
    uint8_t windowless, int32_t ergonomics) {
  auto* launch = reinterpret_cast<decltype(&JLI_Launch)>(dlsym(RTLD_NEXT, "JLI_Launch"));
  const char* agent = std::getenv(qtrtrace::kAgentVariable);
  if (launch == nullptr || (agent != nullptr && !AddAgent(agent, is_tool != 0, argc, argv))) {
    std::fputs("qtr-record: cannot add the agent to this launcher; try --embedded\n", stderr);
    return EXIT_FAILURE;
  }
  is_launching = agent != nullptr;
  return launch(argc, argv, tool_argc, tool_argv, class_path_count, class_path, full_version,
                dot_version, program_name, launcher_name, is_tool, expand_wildcards, windowless,
                ergonomics);
}

// Probes make frames larger. The agent enlarges the stacks of all threads but the first, which
// exists before it is loaded.
extern "C" [[gnu::visibility("default")]] int pthread_attr_setstacksize(pthread_attr_t* attr,
                                                                        size_t stacksize) noexcept {
  auto* set = reinterpret_cast<decltype(&pthread_attr_setstacksize)>(
      dlsym(RTLD_NEXT, "pthread_attr_setstacksize"));
  if (is_launching) {
    is_launching = false;
    stacksize *= qtrtrace::agent::kStackGrowth;
  }
  return set(attr, stacksize);
}
