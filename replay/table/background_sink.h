#pragma once

#include <future>
#include <ostream>
#include <string_view>
#include <utility>

#include "qtrtrace/table.h"

namespace qtrtrace {

// Has `Sink` write each batch on another thread while the next is being filled. Spelling out a row
// for each object takes about as long as the replay that finds them.
template <typename Sink>
class BackgroundSink final : public TableSink {
 public:
  template <typename... Options>
  BackgroundSink(std::ostream& out, std::ostream& notes, Options... options)
      : sink_(out, notes, options...) {}

  absl::Status Begin(const TableSchema& schema) override { return sink_.Begin(schema); }

  absl::Status Write(TableBatch batch) override {
    if (!Await().ok()) return status_;
    if (batch.rows < kFewestRows) return status_ = sink_.Write(std::move(batch));
    writing_ = std::async(std::launch::async, &Sink::Write, &sink_, std::move(batch));
    return absl::OkStatus();
  }

  absl::Status End() override { return Await().ok() ? sink_.End() : status_; }

  void Note(std::string_view note) override {
    Await().IgnoreError();
    sink_.Note(note);
  }

  bool is_for_reading() const override { return sink_.is_for_reading(); }

 private:
  static constexpr size_t kFewestRows = 1024;

  absl::Status Await() {
    if (writing_.valid()) status_.Update(writing_.get());
    return status_;
  }

  Sink sink_;
  absl::Status status_;
  std::future<absl::Status> writing_;  // Its destructor waits, so it comes last.
};

}  // namespace qtrtrace
