#include "libtrace/platform/library.h"

#include <dlfcn.h>

namespace qtrtrace {

std::optional<LoadedLibrary> LoadedLibrary::Containing(const void* address) {
  Dl_info info;
  if (dladdr(address, &info) == 0) return std::nullopt;
  void* handle = dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return std::nullopt;
  return LoadedLibrary(handle);
}

std::optional<LoadedLibrary> LoadedLibrary::Load(const std::string& folder,
                                                 const std::string& name) {
  void* handle = dlopen((folder + "/lib" + name + ".so").c_str(), RTLD_LAZY);
  if (handle == nullptr) return std::nullopt;
  return LoadedLibrary(handle);
}

const void* LoadedLibrary::FindSymbol(const char* name) const { return dlsym(handle_, name); }

const void* LibraryBaseOf(const void* address) {
  Dl_info info;
  return dladdr(address, &info) == 0 ? nullptr : info.dli_fbase;
}

}  // namespace qtrtrace
