#include "recorder/instrument/class_rewriter.h"

#include "libtrace/support/java_names.h"
#include "recorder/classfile/descriptor.h"
#include "recorder/classfile/flow/subroutines.h"
#include "recorder/instrument/class_context.h"
#include "recorder/instrument/effects/jdk_methods.h"
#include "recorder/instrument/method_rewriter.h"

namespace qtrtrace::instrument {
namespace {

using classfile::ClassFile;
using classfile::FormatError;
using classfile::Member;

void AddThreadFields(ClassFile& file) {
  for (const std::string_view name : kThreadFields) {
    file.fields.push_back({.access = classfile::kAccTransient | classfile::kAccSynthetic,
                           .name = file.pool.AddUtf8(name),
                           .descriptor = file.pool.AddUtf8(name == kThreadStateField ? "J" : "I")});
  }
}

std::string_view SourceFile(const ClassFile& file) {
  const classfile::Attribute* source = file.Find(file.attributes, "SourceFile");
  return source == nullptr ? "" : file.pool.Utf8(classfile::ByteReader(source->bytes).U2());
}

// Replaces the attribute's bytes with the most faithful rewriting that fits.
Listing RewriteCode(ClassFile& file, const MethodBody& body, ClassContext& context,
                    classfile::Attribute& attribute) {
  const size_t pool_size = file.pool.size();
  std::string last_error;
  for (const Fidelity fidelity : {Fidelity::kFull, Fidelity::kCompact, Fidelity::kTables,
                                  Fidelity::kWithoutUses, Fidelity::kStoresOnly, Fidelity::kNone}) {
    try {
      auto [code, has_slot] = RewriteMethod(body, context, fidelity);
      attribute.bytes = file.Own(classfile::EncodeCode(std::move(code), file, body.member));
      if (has_slot) return Listing::kWithSlot;
      return context.is_listed ? Listing::kWhenInterrupted : Listing::kNever;
    } catch (const classfile::LimitError& error) {
      last_error = error.what();
      context.constants.Truncate(pool_size);
    }
  }
  throw classfile::LimitError(last_error);
}

}  // namespace

std::optional<std::string> ClassRewriter::Rewrite(const Input& input, MethodVisitor visit) const {
  try {
    ClassFile file = ClassFile::Parse(input.bytes);
    // Another agent may hand back a class that it got from this one.
    if (file.pool.HasUtf8(kProbeClass)) return std::nullopt;
    if (file.name() == "java/lang/Thread") AddThreadFields(file);

    ClassFacts facts = ClassFacts::Of(file, input.loader);
    EffectTable effects(file, facts, index_, options_.unsafe_class);
    ClassContext context = {
        catalog_,        effects, options_.detail, input.loader, ProbeConstants(file.pool),
        SourceFile(file)};
    context.initializes_late = facts.awaits_initializer && !IsJdkClass(file.name());
    context.has_stacks = options_.has_stacks;
    context.is_listed = options_.has_stacks && !input.is_hidden &&
                        IsListedInStacks(file.name(), input.loader,
                                         catalog_.CodeSourceOf(DottedClassName(file.name())));
    // A lambda's class lasts as long as its loader.
    const bool is_weak = input.is_hidden && file.name().find("$$Lambda") == std::string_view::npos;
    context.is_unloadable = (input.has_mortal_loader || is_weak) && !IsJdkClass(file.name());
    if (!input.is_hidden) {
      context.spans = options_.spans;
      context.starting_points = options_.starting_points;
    }
    for (Member& method : file.methods) {
      classfile::Attribute* attribute = file.Find(method.attributes, "Code");
      if (attribute == nullptr) continue;
      try {
        classfile::Code code = classfile::DecodeCode(file, method, attribute->bytes);
        if (IsUntouchable(file, method, code, options_.unsafe_class)) continue;
        classfile::InlineSubroutines(code);
        const Listing listing = RewriteCode(
            file, MethodBody(file, method, std::move(code), effects), context, *attribute);
        visit({file, method, attribute->bytes, listing});
      } catch (const FormatError& error) {
        catalog_.AddLasting(
            MethodGap(file, method, std::string("it has no probes: ") + error.what()));
      }
    }
    if (!input.is_hidden) index_.Add(file.name(), std::move(facts));
    return file.Encode();
  } catch (const FormatError& error) {
    catalog_.AddLasting(Gap{DottedClassName(input.name),
                            std::string("the class is not recorded: ") + error.what()});
    return std::nullopt;
  }
}

}  // namespace qtrtrace::instrument
