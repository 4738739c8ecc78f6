// Reads and replays any trace. The minor version, which readers ignore, chooses the command.

#include <cstring>
#include <random>
#include <string_view>

#include "libtrace/format/frame.h"
#include "tests/sanitizers/fuzzing.h"

extern "C" size_t LLVMFuzzerMutate(uint8_t* data, size_t size, size_t max_size);

namespace qtrtrace {
namespace {

// The frames that lie wholly in the file.
std::vector<std::string_view> FramesOf(std::string_view file) {
  std::vector<std::string_view> frames;
  file.remove_prefix(sizeof(FileHeader));
  for (FrameHeader header; file.size() >= sizeof header; file.remove_prefix(frames.back().size())) {
    std::memcpy(&header, file.data(), sizeof header);
    if (sizeof header + header.stored_size > file.size()) break;
    frames.push_back(file.substr(0, sizeof header + header.stored_size));
  }
  return frames;
}

// Changes one chunk's message and gives it a right checksum, as a faulty writer would. Returns the
// new file, or nothing.
std::string MutateMessage(std::string_view file, std::minstd_rand& random) {
  const std::vector<std::string_view> frames = FramesOf(file);
  if (frames.empty()) return "";
  const std::string_view frame = frames[random() % frames.size()];
  std::vector<uint64_t> message;
  if (!DecodeFrame(frame, message).ok() || message.empty()) return "";

  // Short stretches, as moving all later bytes would only break the message's pointers.
  const size_t bytes = message.size() * sizeof(uint64_t);
  const size_t begin = random() % bytes;
  const size_t size = std::min<size_t>(1 + random() % 32, bytes - begin);
  LLVMFuzzerMutate(reinterpret_cast<uint8_t*>(message.data()) + begin, size, size);
  const FrameHeader header = *CheckFrame(frame);
  return std::string(file).replace(frame.data() - file.data(), frame.size(),
                                   EncodeChunk(header.kind, header.label, message)->bytes);
}

}  // namespace
}  // namespace qtrtrace

extern "C" size_t LLVMFuzzerCustomMutator(uint8_t* data, size_t size, size_t max_size,
                                          unsigned seed) {
  std::minstd_rand random(seed);
  if (size < sizeof(qtrtrace::FileHeader) || random() % 16 == 0) {
    return LLVMFuzzerMutate(data, size, max_size);
  }
  if (random() % 4 == 0) data[offsetof(qtrtrace::FileHeader, minor_version)] = random();
  const std::string file = qtrtrace::MutateMessage({reinterpret_cast<char*>(data), size}, random);
  if (file.empty() || file.size() > max_size) return LLVMFuzzerMutate(data, size, max_size);
  return file.copy(reinterpret_cast<char*>(data), max_size);
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  const auto trace =
      qtrtrace::TraceReader::Open(qtrtrace::AsFile({data, size}), {.check_chunks = size % 4 != 0});
  if (!trace.ok() || !qtrtrace::HasModestHeap(**trace)) return 0;
  const auto& questions = qtrtrace::Questions();
  const uint8_t choice = data[offsetof(qtrtrace::FileHeader, minor_version)];
  qtrtrace::Ask(**trace, questions[choice % questions.size()]);
  return 0;
}
