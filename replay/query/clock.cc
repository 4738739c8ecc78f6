#include "replay/query/clock.h"

#include <string>

#include "qtrtrace/status_macros.h"

namespace qtrtrace {

Option Clock::option() {
  return {.name = "clock",
          .help =
              "What measures time: bytes allocated, events, method entries and exits, or the "
              "wall clock",
          .default_value = std::string("bytes"),
          .choices = {"bytes", "events", "ticks", "time"}};
}

absl::StatusOr<Clock> Clock::Of(const CommandContext& context) {
  const std::string name = context.Text("clock");
  if (name == "events") return Clock(&Moment::event, Unit::kCount);
  if (name == "time") return Clock(&Moment::event, Unit::kNanos);
  if (name != "ticks") return Clock();
  QTR_RETURN_IF_ERROR(context.Require(Detail::kCalls, "--clock ticks"));
  return Clock(&Moment::ticks, Unit::kCount);
}

}  // namespace qtrtrace
