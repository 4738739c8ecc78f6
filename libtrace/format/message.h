// The boundary between Cap'n Proto messages and chunks, for the code that owns a chunk kind.
#pragma once

#include <capnp/message.h>
#include <capnp/serialize.h>

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "qtrtrace/chunk.h"

namespace qtrtrace {

inline capnp::Text::Reader TextOf(const std::string& text) { return {text.c_str(), text.size()}; }

inline absl::StatusOr<EncodedChunk> EncodeMessage(ChunkKind kind, uint32_t label,
                                                  capnp::MessageBuilder& message) {
  const kj::Array<capnp::word> words = capnp::messageToFlatArray(message);
  return EncodeChunk(kind, label, {reinterpret_cast<const uint64_t*>(words.begin()), words.size()});
}

// Calls `read(Root::Reader)`, which returns a status. Cap'n Proto validates on access, by throwing,
// so no reader may outlive the call.
template <typename Root, typename Read>
absl::Status ReadMessage(std::span<const uint64_t> words, Read read) {
  try {
    // Bounds what pointers that share a target can make a reader copy.
    const capnp::ReaderOptions limits{.traversalLimitInWords = 8 * words.size() + 64};
    capnp::FlatArrayMessageReader message(
        {reinterpret_cast<const capnp::word*>(words.data()), words.size()}, limits);
    return read(message.getRoot<Root>());
  } catch (const kj::Exception& error) {
    return absl::DataLossError(absl::StrCat("malformed message: ", error.getDescription().cStr()));
  }
}

}  // namespace qtrtrace
