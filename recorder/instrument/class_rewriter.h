#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "absl/functional/function_ref.h"
#include "qtrtrace/definitions.h"
#include "recorder/classfile/class_file.h"
#include "recorder/instrument/catalog.h"
#include "recorder/instrument/effects/class_index.h"
#include "recorder/instrument/plan/method_patterns.h"

namespace qtrtrace::instrument {

// How a method's frames come into allocation stacks.
enum class Listing : uint8_t {
  kNever,
  kWithSlot,         // They have a slot of the shadow stack.
  kWhenInterrupted,  // They call nothing, but the VM may.
};

struct RewrittenMethod {
  const classfile::ClassFile& file;
  const classfile::Member& member;
  std::string_view code_attribute;  // As the JVM will see it.
  Listing listing = Listing::kNever;
};

// Puts probes into classes. Thread-safe.
class ClassRewriter {
 public:
  struct Options {
    Detail detail = Detail::kLifetimes;
    // The class whose native methods do the JDK's unsafe accesses.
    std::string_view unsafe_class = "jdk/internal/misc/Unsafe";
    bool has_stacks = true;
    MethodPatterns* spans = nullptr;
    MethodPatterns* starting_points = nullptr;
  };

  struct Input {
    std::string_view bytes;
    std::string_view name;  // Only for naming a class that cannot be parsed.
    uint32_t loader = kBootLoader;
    bool is_hidden = false;  // Other classes cannot refer to it.
    bool has_mortal_loader = false;
  };

  // Is given each method that has code.
  using MethodVisitor = absl::FunctionRef<void(const RewrittenMethod&)>;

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
