#include "libtrace/import/common/input.h"

#include <archive.h>
#include <archive_entry.h>
#include <zlib.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <system_error>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"

namespace qtrtrace::import {
namespace {

constexpr size_t kInputBlockBytes = size_t{256} << 10;

}  // namespace

struct Input::State {
  ~State() {
    archive_read_free(unpacker);
    gzclose(file);
    std::free(buffer);
  }

  // zlib comes first because libarchive does not check gzip's checksum.
  static la_ssize_t ReadFile(archive* /*unpacker*/, void* self, const void** bytes) {
    State& state = *static_cast<State*>(self);
    *bytes = state.block.data();
    const int count = gzread(state.file, state.block.data(), kInputBlockBytes);
    int error = Z_OK;
    gzerror(state.file, &error);
    if (error == Z_ERRNO) {
      state.status = absl::DataLossError(std::generic_category().message(errno));
    } else if (error == Z_BUF_ERROR) {
      state.status = absl::OutOfRangeError("the gzip data is cut off");
    } else if (error != Z_OK) {
      state.status = absl::DataLossError(
          absl::StrCat("the gzip data is damaged before byte ", gzoffset(state.file)));
    }
    return std::max(count, 0);
  }

  void Fail() {
    const char* reason = archive_error_string(unpacker);
    status.Update(
        absl::DataLossError(absl::StrCat("cannot unpack beyond byte ", offset + (end - begin), ": ",
                                         reason != nullptr ? reason : "damaged data")));
    exhausted = true;
  }

  // realloc moves pages instead of bytes, and touches none.
  bool Reserve(size_t bytes) {
    void* grown = std::realloc(buffer, bytes);
    if (grown == nullptr) {
      status = absl::ResourceExhaustedError("out of memory");
      exhausted = true;
      return false;
    }
    buffer = static_cast<char*>(grown);
    capacity = bytes;
    return true;
  }

  void ReadBlock() {
    if (begin > 0) {
      std::memmove(buffer, buffer + begin, end - begin);
      end -= std::exchange(begin, 0);
    }
    if (capacity - end < kInputBlockBytes && !Reserve(2 * (capacity + kInputBlockBytes))) return;
    const la_ssize_t count = archive_read_data(unpacker, buffer + end, kInputBlockBytes);
    if (count < 0) return Fail();
    end += static_cast<size_t>(count);
    exhausted = count == 0;
  }

  gzFile file = nullptr;
  archive* unpacker = archive_read_new();
  std::vector<char> block = std::vector<char>(kInputBlockBytes);
  char* buffer = nullptr;
  size_t capacity = 0;
  size_t begin = 0;
  size_t end = 0;
  uint64_t offset = 0;
  bool exhausted = false;
  absl::Status status;
};

absl::StatusOr<std::unique_ptr<Input>> Input::Open(const std::filesystem::path& path) {
  auto state = std::make_unique<State>();
  state->file = gzopen(path.c_str(), "rbe");
  if (state->file == nullptr) return absl::NotFoundError(std::generic_category().message(errno));
  gzbuffer(state->file, kInputBlockBytes / 4);

  archive* unpacker = state->unpacker;
  archive_read_support_filter_bzip2(unpacker);
  archive_read_support_filter_lz4(unpacker);
  archive_read_support_filter_xz(unpacker);
  archive_read_support_filter_zstd(unpacker);
  archive_read_support_format_zip_streamable(unpacker);
  archive_read_support_format_empty(unpacker);
  archive_read_support_format_raw(unpacker);
  int result = archive_read_open(unpacker, state.get(), nullptr, &State::ReadFile, nullptr);
  archive_entry* entry = nullptr;
  while (result == ARCHIVE_OK && (entry == nullptr || archive_entry_filetype(entry) == AE_IFDIR)) {
    result = archive_read_next_header(unpacker, &entry);
  }
  state->exhausted = result == ARCHIVE_EOF;
  if (result < ARCHIVE_WARN) state->Fail();
  return std::unique_ptr<Input>(new Input(std::move(state)));
}

Input::Input(std::unique_ptr<State> state) : state_(std::move(state)) {}
Input::~Input() = default;

std::string_view Input::Peek(size_t bytes) {
  State& state = *state_;
  while (state.end - state.begin < bytes && !state.exhausted) state.ReadBlock();
  return {state.buffer + state.begin, state.end - state.begin};
}

void Input::Skip(size_t bytes) {
  state_->begin += bytes;
  state_->offset += bytes;
}

std::shared_ptr<const void> Input::Detach(size_t bytes) {
  Skip(bytes);
  State& state = *state_;
  const std::string_view rest = Peek(0);
  std::shared_ptr<const void> owner(std::exchange(state.buffer, nullptr), std::free);
  state.capacity = state.begin = state.end = 0;
  // What follows is likely to be as large.
  if (state.Reserve(std::max(rest.size(), bytes) + 2 * kInputBlockBytes)) {
    state.end = rest.copy(state.buffer, rest.size());
  }
  return owner;
}

std::string_view Input::NextLines() {
  if (offset() == 0 && Peek(kByteOrderMark.size()).starts_with(kByteOrderMark)) {
    Skip(kByteOrderMark.size());
  }
  std::string_view lines = Peek(kInputBlockBytes);
  if (lines.rfind('\n') == std::string_view::npos) lines = Peek(kMaxLineBytes);
  if (const size_t last = lines.rfind('\n'); last != std::string_view::npos) {
    lines = lines.substr(0, last + 1);
  }
  Skip(lines.size());
  return lines;
}

uint64_t Input::offset() const { return state_->offset; }
const absl::Status& Input::status() const { return state_->status; }

}  // namespace qtrtrace::import
