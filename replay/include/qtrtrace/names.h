#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "qtrtrace/api.h"
#include "qtrtrace/definitions.h"
#include "qtrtrace/lifetime.h"

namespace qtrtrace {

// Spells definitions the same way in every result. The definitions must outlive it.
class QTR_API Names {
 public:
  explicit Names(const Definitions& definitions);

  // `java.util.HashMap.resize`
  std::string Method(uint32_t method) const;
  // `java.util.HashMap.resize:710`, or `...resize@12` by bytecode index if there is no line.
  // Without a method, `(initial heap)`, `(made by the VM)` or `(unknown)`. Sites may share a name.
  std::string Site(uint32_t site) const;
  // `com.acme.App.quote:23`, or just the method if there is no line.
  std::string Frame(const CallSite& frame) const;
  // `java.util.HashMap.table`, a static field likewise, `[3]`, `(constant)` or `(class)`.
  std::string Slot(uint32_t holder_type, ObjectId holder, uint32_t slot) const;
  // The class that a class object stands for; empty if the trace does not say.
  std::string_view ClassOf(ObjectId class_object) const;
  // The same for any object. Its type matters, as it may share its handle with an unloaded class.
  std::string_view ClassOf(uint32_t type, ObjectId object) const;

 private:
  const Definitions& definitions_;
  std::vector<const Statics*> statics_;  // By class object.
};

// As `field`, `outlived` and `calls`.
QTR_API std::string_view NameOf(Cause cause);
QTR_API std::string_view NameOf(Fate fate);
QTR_API std::string_view NameOf(Detail detail);

}  // namespace qtrtrace
