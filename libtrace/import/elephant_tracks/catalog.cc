#include "libtrace/import/elephant_tracks/catalog.h"

#include <algorithm>
#include <ranges>

#include "absl/hash/hash.h"
#include "absl/strings/str_cat.h"
#include "libtrace/support/java_names.h"

namespace qtrtrace::import::et {
namespace {

// Only java.lang.Class and the like come in many sizes. Searching further costs more than a repeat.
constexpr size_t kVariantsSearched = 256;
constexpr size_t kMaxFieldsOfImportedType = 4096;

template <typename Indices, typename Predicate>
uint32_t FindVariant(const Indices& variants, Predicate matches) {
  for (size_t i = 0; i < std::min(variants.size(), kVariantsSearched); ++i) {
    if (const uint32_t index = variants[variants.size() - 1 - i]; matches(index)) return index;
  }
  return kNoIndex;
}

template <typename Definition>
uint32_t AppendTo(std::vector<Definition>& list, Definition definition) {
  list.push_back(std::move(definition));
  return static_cast<uint32_t>(list.size() - 1);
}

std::vector<uint32_t> PossibleElementSizes(std::string_view descriptor) {
  switch (descriptor.size() > 1 ? descriptor[1] : '?') {
    case 'B':
    case 'Z':
      return {1};
    case 'C':
    case 'S':
      return {2};
    case 'I':
    case 'F':
      return {4};
    case 'J':
    case 'D':
      return {8};
    default:
      return {4, 8, 1, 2};
  }
}

// The record gives only a total, so try the headers that JVMs use.
void FitArrayLayout(const Allocation& allocation, uint32_t alignment, Type& type) {
  const uint64_t wanted = (allocation.size + alignment - 1) / alignment * alignment;
  for (const uint32_t element_size : PossibleElementSizes(allocation.descriptor)) {
    for (const uint32_t base_size : {16, 24, 12, 20, 8}) {
      type.base_size = base_size;
      type.element_size = element_size;
      if (SizeOf(type, allocation.length, alignment) == wanted) return;
    }
  }
  type.element_size = allocation.length == 0 ? 0 : allocation.size / allocation.length;
  type.base_size = allocation.size - uint64_t{type.element_size} * allocation.length;
}

}  // namespace

Catalog::Catalog(const Layout& layout, const NameTables& names)
    : layout_(layout), names_(names), alignment_(layout.aligned_sizes ? 8 : 1) {
  definitions_.run = RunInfo{.detail = Detail::kCalls,
                             .producer = std::string(NameOf(layout.dialect)),
                             .object_alignment = alignment_};
}

uint32_t Catalog::AddMethod(uint64_t id) {
  const auto [entry, is_new] = methods_.try_emplace(id);
  if (is_new) entry->second = AppendTo(definitions_.methods, names_.MethodOf(id));
  if (id < small_methods_.size()) small_methods_[id] = entry->second;
  return entry->second;
}

uint32_t Catalog::ThreadOf(uint64_t id) {
  const auto [entry, is_new] = threads_.try_emplace(id);
  if (is_new) {
    entry->second =
        AppendTo(definitions_.threads, {id == 0 ? "(unknown)" : absl::StrCat("thread ", id)});
  }
  return entry->second;
}

bool Catalog::Gives(uint32_t type, const Allocation& allocation) const {
  return SizeOf(definitions_.types[type], allocation.length, alignment_) - allocation.size <
         alignment_;
}

uint32_t Catalog::TypeOf(const Allocation& allocation) {
  Type type = {.base_size = static_cast<uint32_t>(allocation.size)};
  if (layout_.dialect == TextDialect::kEt1) {
    type.name = CleanUtf8(JavaNameOfDescriptor(allocation.descriptor));
  } else {
    type.name = names_.ClassName(allocation.class_id);
    if (layout_.dialect != TextDialect::kEt2) type.name = "(allocated in " + type.name + ")";
    if (allocation.is_array && !type.name.ends_with("[]")) type.name += "[]";
  }
  Variants& variants = types_[type.name];
  const uint32_t known = FindVariant(variants, [&](uint32_t i) { return Gives(i, allocation); });
  if (known != kNoIndex) return known;
  if (allocation.is_array) {
    // Only Elephant Tracks 1 names the element type, and only it records stores to elements.
    type.kind =
        allocation.descriptor.size() > 2 ? TypeKind::kReferenceArray : TypeKind::kPrimitiveArray;
    FitArrayLayout(allocation, alignment_, type);
  }
  return variants.emplace_back(AppendTo(definitions_.types, std::move(type)));
}

uint32_t Catalog::MethodOfSite(const Allocation& allocation) {
  if (const auto found = names_.method_of_site.find(allocation.site);
      found != names_.method_of_site.end()) {
    return MethodOf(found->second);
  }
  if (layout_.dialect == TextDialect::kEt1 && allocation.site == 0) return kNoIndex;
  const bool names_class =
      layout_.dialect == TextDialect::kQtr || layout_.dialect == TextDialect::kEt3;
  const auto [entry, is_new] = nameless_methods_.try_emplace(
      names_class ? names_.ClassName(allocation.class_id) : "(unknown)");
  if (is_new) entry->second = AppendTo(definitions_.methods, {entry->first, "site"});
  return entry->second;
}

uint32_t Catalog::SiteOf(const Allocation& allocation) {
  const uint64_t type_key = allocation.descriptor.empty()
                                ? allocation.class_id * 2 + (allocation.is_array ? 1 : 0)
                                : absl::Hash<std::string_view>()(allocation.descriptor);
  SiteGroup& group = sites_[{allocation.site, type_key}];
  if (group.descriptor != allocation.descriptor) group = {std::string(allocation.descriptor)};
  const uint32_t known = FindVariant(group.sites, [&](uint32_t i) {
    const Site& site = definitions_.sites[i];
    return site.origin == allocation.origin && Gives(site.type, allocation);
  });
  if (known != kNoIndex) return known;
  // No dialect has lines or bytecode indices, so the site's id tells it from its neighbours.
  return group.sites.emplace_back(
      AppendTo(definitions_.sites, {.type = TypeOf(allocation),
                                    .method = MethodOfSite(allocation),
                                    .bytecode_index = static_cast<uint32_t>(allocation.site),
                                    .origin = allocation.origin}));
}

uint32_t Catalog::UnknownSite() {
  if (unknown_site_ == kNoIndex) {
    unknown_site_ = AppendTo(
        definitions_.sites,
        {.type = AppendTo(definitions_.types, {"(unknown)"}), .origin = Origin::kDiscovered});
  }
  return unknown_site_;
}

uint32_t Catalog::SlotOf(uint32_t type, uint64_t field) {
  if (const auto found = slots_.find(std::pair(type, field)); found != slots_.end()) {
    return found->second;
  }
  std::vector<std::string>& fields = definitions_.types[type].fields;
  if (fields.size() == kMaxFieldsOfImportedType) return kNoIndex;
  return slots_[{type, field}] = AppendTo(fields, names_.FieldName(field));
}

}  // namespace qtrtrace::import::et
