// Rewrites any class file. One that gets its probes must parse again.

#include <cstdint>
#include <string_view>

#include "recorder/classfile/class_file.h"
#include "recorder/instrument/class_rewriter.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  qtrtrace::instrument::Catalog catalog;
  qtrtrace::instrument::ClassIndex index;
  const qtrtrace::instrument::ClassRewriter rewriter({static_cast<qtrtrace::Detail>(size % 3)},
                                                     catalog, index);
  const auto rewritten =
      rewriter.Rewrite({.bytes = {reinterpret_cast<const char*>(data), size}, .name = "a/Sample"},
                       [](const auto& /*method*/) {});
  if (rewritten) qtrtrace::classfile::ClassFile::Parse(*rewritten);
  return 0;
}
