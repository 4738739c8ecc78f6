#include "recorder/hotspot/vm_structs.h"

#include <stdexcept>

namespace qtrtrace::agent {
namespace {

// Each table ends with an entry that has no name.
template <typename Matches>
const char* FindEntry(uint64_t table, uint64_t stride, uint64_t name_offset, std::string_view name,
                      Matches matches) {
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  for (const char* entry = reinterpret_cast<const char*>(table);; entry += stride) {
    const char* found = ReadAt<const char*>(entry, name_offset);
    if (found == nullptr) return nullptr;
    if (found == name && matches(entry)) return entry;
  }
}

bool Any(const char* /*entry*/) { return true; }

}  // namespace

VmStructs::VmStructs(jvmtiEnv* jvmti)
    : library_(LoadedLibrary::Containing(reinterpret_cast<void*>(jvmti->functions->GetPhase))) {
  Exported("gHotSpotVMStructs");
  hash_code_ = reinterpret_cast<VmHashCode>(const_cast<void*>(Symbol("JVM_IHashCode")));
}

const void* VmStructs::Symbol(const char* name) const {
  return library_ ? library_->FindSymbol(name) : nullptr;
}

uint64_t VmStructs::Exported(const char* symbol) const {
  const void* address = Symbol(symbol);
  if (address == nullptr) {
    throw std::runtime_error("this JVM is not HotSpot; record with OpenJDK 8, 11, 17, 21 or 25");
  }
  return ReadAt<uint64_t>(address);
}

const char* VmStructs::FindField(std::string_view type, std::string_view field) const {
  const uint64_t field_offset = Exported("gHotSpotVMStructEntryFieldNameOffset");
  return FindEntry(Exported("gHotSpotVMStructs"), Exported("gHotSpotVMStructEntryArrayStride"),
                   Exported("gHotSpotVMStructEntryTypeNameOffset"), type, [&](const char* entry) {
                     return ReadAt<const char*>(entry, field_offset) == field;
                   });
}

std::optional<uint64_t> VmStructs::FieldOffset(std::string_view type,
                                               std::string_view field) const {
  const char* entry = FindField(type, field);
  if (entry == nullptr) return std::nullopt;
  return ReadAt<uint64_t>(entry, Exported("gHotSpotVMStructEntryOffsetOffset"));
}

const void* VmStructs::StaticAddress(std::string_view type, std::string_view field) const {
  const char* entry = FindField(type, field);
  if (entry == nullptr) return nullptr;
  return ReadAt<const void*>(entry, Exported("gHotSpotVMStructEntryAddressOffset"));
}

std::optional<uint64_t> VmStructs::SizeOf(std::string_view type) const {
  const char* entry =
      FindEntry(Exported("gHotSpotVMTypes"), Exported("gHotSpotVMTypeEntryArrayStride"),
                Exported("gHotSpotVMTypeEntryTypeNameOffset"), type, Any);
  if (entry == nullptr) return std::nullopt;
  return ReadAt<uint64_t>(entry, Exported("gHotSpotVMTypeEntrySizeOffset"));
}

std::optional<uint64_t> VmStructs::LongConstant(std::string_view name) const {
  const char* entry = FindEntry(Exported("gHotSpotVMLongConstants"),
                                Exported("gHotSpotVMLongConstantEntryArrayStride"),
                                Exported("gHotSpotVMLongConstantEntryNameOffset"), name, Any);
  if (entry == nullptr) return std::nullopt;
  return ReadAt<uint64_t>(entry, Exported("gHotSpotVMLongConstantEntryValueOffset"));
}

}  // namespace qtrtrace::agent
