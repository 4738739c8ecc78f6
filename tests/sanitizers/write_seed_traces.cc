// Writes small traces of random programs into a folder, for the trace fuzzer to start from.

#include <filesystem>
#include <string>

#include "tests/replay/random_program.h"

int main(int count, char** arguments) {  // NOLINT(bugprone-exception-escape)
  if (count != 2) return 2;
  for (uint64_t seed = 0; seed < 24; ++seed) {
    qtrtrace::ScratchTrace trace(
        {.detail = static_cast<qtrtrace::Detail>(seed % 3), .start_unix_nanos = 1});
    trace->SetTime(seed);
    qtrtrace::RunRandomProgram(seed, trace);
    trace->SetTime(5'000'000);
    seed % 4 == 0 ? trace.Cut() : trace.Finish();
    std::filesystem::copy_file(trace.path(),
                               std::filesystem::path(arguments[1]) / std::to_string(seed));
  }
}
