// The shared libraries of this process.
#pragma once

#include <optional>
#include <string>

namespace qtrtrace {

class LoadedLibrary {
 public:
  // The one that holds this code or data, if any. It stays loaded.
  static std::optional<LoadedLibrary> Containing(const void* address);
  // Loads `libNAME.so` from the folder, if it is there.
  static std::optional<LoadedLibrary> Load(const std::string& folder, const std::string& name);

  // Null if the library does not export it.
  const void* FindSymbol(const char* name) const;

 private:
  explicit LoadedLibrary(void* handle) : handle_(handle) {}

  void* handle_;
};

// Slow, as it searches the library's symbols. Null for an address outside every library.
const void* LibraryBaseOf(const void* address);

}  // namespace qtrtrace
