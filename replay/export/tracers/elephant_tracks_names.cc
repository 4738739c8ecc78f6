#include "replay/export/tracers/elephant_tracks_names.h"

#include <string>

#include "absl/strings/str_cat.h"
#include "libtrace/support/java_names.h"
#include "replay/query/name_parts.h"

namespace qtrtrace {
namespace {

std::string HexId(uint64_t id) { return absl::StrCat("0x", absl::Hex(id)); }

std::string SlashedName(std::string name) {
  std::ranges::replace(name, '.', '/');
  return AsToken(std::move(name));
}

}  // namespace

void WriteElephantTracksNames(const Definitions& definitions, const RecordObserver& fields,
                              const std::vector<bool>& has_receiver, std::ostream& out) {
  // Readers need a class before its members, and a method before its sites.
  NameNumbering classes;
  std::vector<std::string> members;
  const auto class_of = [&](const std::string& name) {
    const uint32_t id = classes.Number(SlashedName(name));
    members.resize(classes.names().size() + 1);
    return id;
  };
  class_of("java.lang.Object");
  for (const Type& type : definitions.types) {
    if (type.kind == TypeKind::kInstance) class_of(type.name);
  }
  for (uint32_t field = 1; field <= fields.field_names().size(); ++field) {
    const auto [owner, name] = SplitAtLastDot(fields.field_names()[field - 1]);
    const uint32_t id = class_of(std::string(owner));
    absl::StrAppend(&members[id], fields.IsStaticField(field) ? "F S " : "F I ", HexId(field), " ",
                    AsToken(std::string(name)), " ", HexId(id), " ", classes.names()[id - 1],
                    " Ljava/lang/Object;\n");
  }
  for (uint32_t index = 0; index < definitions.methods.size(); ++index) {
    const Method& method = definitions.methods[index];
    const uint32_t id = class_of(method.class_name);
    absl::StrAppend(&members[id], "N ", HexId(index + 1), " ", HexId(id), " ",
                    classes.names()[id - 1], " ", AsToken(method.name), " ",
                    method.descriptor.empty() ? "()V" : AsToken(method.descriptor),
                    has_receiver[index] || method.name == "<init>" ? " I\n" : " S\n");
  }
  for (uint32_t index = 0; index < definitions.sites.size(); ++index) {
    const Site& site = definitions.sites[index];
    if (site.method == kNoIndex) continue;
    const uint32_t id = class_of(definitions.methods[site.method].class_name);
    const std::string descriptor = AsToken(DescriptorOf(definitions.types[site.type].name));
    const int dimensions = descriptor.starts_with('[') ? 1 : 0;
    absl::StrAppend(&members[id], "S ", HexId(site.method + 1), " ", HexId(id), " ",
                    HexId(index + 1), " ", descriptor.substr(dimensions), " ", dimensions, "\n");
  }
  for (uint32_t id = 1; id <= classes.names().size(); ++id) {
    const std::string heading = absl::StrCat(" ", HexId(id), " ", classes.names()[id - 1]);
    out << 'C' << heading << (id == 1 ? " 0x0\n" : " 0x1\n") << members[id] << 'E' << heading
        << '\n';
  }
}

}  // namespace qtrtrace
