#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "qtrtrace/definitions.h"
#include "recorder/instrument/catalog.h"
#include "recorder/instrument/plan/class_index.h"

namespace qtrtrace::instrument {

// Puts probes into classes. Thread-safe.
class ClassRewriter {
 public:
  struct Options {
    Detail detail = Detail::kLifetimes;
    // The class whose native methods do the JDK's unsafe accesses.
    std::string_view unsafe_class = "jdk/internal/misc/Unsafe";
  };

  struct Input {
    std::string_view bytes;
    std::string_view name;  // Only for naming a class that cannot be parsed.
    uint32_t loader = kBootLoader;
    bool is_hidden = false;  // Other classes cannot refer to it.
  };

  // Is given each method that has code, with its Code attribute as the JVM will see it.
  using MethodVisitor = absl::FunctionRef<void(const classfile::MemberRef&, std::string_view)>;

  ClassRewriter(Options options, Catalog& catalog, ClassIndex& index)
      : options_(options), catalog_(catalog), index_(index) {}

  // Returns nothing if the class must stay as it is. Whatever could not be given its probes is
  // added to the catalog as a gap.
  std::optional<std::string> Rewrite(const Input& input, MethodVisitor visit) const;

 private:
  const Options options_;
  Catalog& catalog_;
  ClassIndex& index_;
};

}  // namespace qtrtrace::instrument
