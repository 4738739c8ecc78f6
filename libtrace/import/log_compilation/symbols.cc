#include "libtrace/import/log_compilation/symbols.h"

#include <charconv>

#include "libtrace/import/log_compilation/attributes.h"
#include "libtrace/support/java_names.h"

namespace qtrtrace::import {

void TaskSymbols::Clear() {
  classes_.clear();
  methods_.clear();
}

TaskSymbols::ClassSymbol TaskSymbols::ClassSpelled(std::string_view spelling) {
  const auto [entry, is_new] =
      spellings_.try_emplace(absl::string_view(spelling.data(), spelling.size()));
  if (is_new) {
    const std::string name = JavaClassName(UnescapeName(spelling));
    entry->second = {log_.AddName(name), static_cast<uint32_t>(descriptors_.size())};
    descriptors_.push_back(DescriptorOf(name));
  }
  return entry->second;
}

TaskSymbols::ClassSymbol TaskSymbols::Class(telemetry::Count id) {
  const auto found = id ? classes_.find(*id) : classes_.end();
  return found != classes_.end() ? found->second : ClassSpelled("?");
}

void TaskSymbols::DefineClass(const XmlAttributes& attributes) {
  if (const auto id = attributes.Number("id"))
    classes_[*id] = ClassSpelled(attributes.Text("name"));
}

void TaskSymbols::DefineMethod(const XmlAttributes& attributes) {
  const auto id = attributes.Number("id");
  if (!id) return;
  descriptor_.assign(1, '(');
  const std::string_view arguments = attributes.Text("arguments");
  for (const char* at = arguments.begin();
       at != arguments.end() && descriptor_.size() < LogBuilder::kMaxNameBytes;) {
    uint64_t argument = 0;
    const auto [end, error] = std::from_chars(at, arguments.end(), argument);
    if (error == std::errc()) descriptor_ += descriptors_[Class(argument).descriptor];
    at = end == at ? at + 1 : end;
  }
  descriptor_ += ')';
  descriptor_ += descriptors_[Class(attributes.Number("return")).descriptor];
  methods_[*id] = log_.AddMethod({ClassName(attributes.Number("holder")),
                                  log_.AddName(UnescapeName(attributes.Text("name"))),
                                  log_.AddName(descriptor_)});
}

uint32_t TaskSymbols::Method(telemetry::Count id) {
  const auto found = id ? methods_.find(*id) : methods_.end();
  return found != methods_.end() ? found->second : log_.AddMethod({0, log_.AddName("[unknown]")});
}

}  // namespace qtrtrace::import
