#pragma once

#include <algorithm>
#include <chrono>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>

#include "libtrace/platform/process.h"
#include "qtrtrace/table.h"

namespace qtrtrace {

// Draws progress on stderr, if that is a terminal. As a sink it passes everything on, after wiping
// the bar out of the way.
class ProgressBar final : public TableSink {
 public:
  explicit ProgressBar(TableSink& sink) : sink_(sink) {}
  ~ProgressBar() override { Wipe(); }

  void Show(std::string_view stage, double fraction) {
    constexpr int kWidth = 30;
    if (!enabled_ || Clock::now() < next_draw_) return;
    next_draw_ = Clock::now() + std::chrono::milliseconds(100);
    fraction = std::clamp(fraction, 0.0, 1.0);
    const auto filled = static_cast<int>(fraction * kWidth);
    std::cerr << "\r[" + std::string(filled, '#') + std::string(kWidth - filled, '-') + "] " +
                     std::to_string(static_cast<int>(fraction * 100)) + "% " + std::string(stage) +
                     "\x1b[K";
    drawn_ = true;
  }

  absl::Status Begin(const TableSchema& schema) override { return sink_.Begin(schema); }
  absl::Status Write(TableBatch batch) override {
    Wipe();
    // Rows that go to the terminal, or to a pager on it, show progress themselves.
    if (IsTerminal(Stream::kOutput) || !CanSeek(Stream::kOutput)) enabled_ = false;
    return sink_.Write(std::move(batch));
  }
  absl::Status End() override {
    Wipe();
    return sink_.End();
  }
  void Note(std::string_view note) override {
    Wipe();
    sink_.Note(note);
  }
  bool is_for_reading() const override { return sink_.is_for_reading(); }

 private:
  using Clock = std::chrono::steady_clock;

  void Wipe() {
    if (std::exchange(drawn_, false)) std::cerr << "\r\x1b[K";
  }

  TableSink& sink_;
  bool enabled_ = IsTerminal(Stream::kError);
  bool drawn_ = false;
  Clock::time_point next_draw_ = Clock::now() + std::chrono::milliseconds(300);
};

}  // namespace qtrtrace
