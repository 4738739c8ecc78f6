#include "recorder/heap/heap.h"

#include "libtrace/support/java_names.h"
#include "recorder/classfile/descriptor.h"

namespace qtrtrace::agent {
namespace {

constexpr std::string_view kClassClass = "java/lang/Class";

}  // namespace

Handle Heap::Session::Announce(jobject object, Birthplace birthplace) {
  const Handle handle = Meet(object, birthplace);
  birthplace.site = kNoIndex;
  Settle(birthplace);
  return handle;
}

void Heap::Session::Interrupt(std::span<const Handle> held, absl::FunctionRef<void()> body) {
  const uint32_t* cursor = log_.cursor();
  body();
  if (log_.cursor() != cursor) log_.Release(held);
}

ClassInfo& Heap::Session::AnnounceClass(jclass type, Birthplace birthplace) {
  Announce(type, birthplace);
  ClassInfo& info = classes().Describe(jni_, type);
  if (info.first_static_slot == kNoIndex) {
    ScanStatics(type, info, birthplace);
    Settle(birthplace);
  }
  return info;
}

void Heap::Session::Rescan(jobject object, bool is_newborn, Birthplace birthplace) {
  Scan({object, Announce(object, birthplace), &ClassOf(object)}, is_newborn, birthplace);
  Settle(birthplace);
}

void Heap::Session::RescanStatics(jclass type) {
  ScanStatics(type, AnnounceClass(type), {});
  Settle({});
}

void Heap::Session::Pin(jobject owner, Handle value) {
  if (value == 0) return;
  const Handle holder = Announce(owner);
  log_.LogStore(holder, AddSlots(holder, ClassOf(owner).slots.size(), 1), value, false);
}

void Heap::Session::PinToClass(const ClassInfo& owner, Handle value) {
  const size_t declared = classes().Find(0, kClassClass)->slots.size();
  log_.LogStore(owner.handle, AddSlots(owner.handle, declared, 1), value, false);
}

uint32_t Heap::Session::SiteOf(jobject object, ClassInfo& type, const Birthplace& birthplace) {
  const uint32_t type_index = classes().TypeOf(type, object);
  const auto [found, is_new] =
      heap_.sites_.try_emplace({birthplace.location, type_index, birthplace.origin});
  if (is_new) {
    if (heap_.sites_.size() >= instrument::kMaxLocations) {
      throw std::length_error("the program has too many allocation sites");
    }
    const instrument::Location& at = heap_.catalog_.location(birthplace.location);
    found->second = heap_.definitions_.Add(
        Site{type_index, at.method, at.line, at.bytecode_index, birthplace.origin});
    heap_.tables_.site_slots[found->second] =
        type.kind == TypeKind::kInstance ? static_cast<int32_t>(type.slots.size()) : -1;
  }
  return found->second;
}

void Heap::Session::ForEachSlot(jobject object, const ClassInfo& type, SlotVisitor visit) const {
  if (type.kind == TypeKind::kReferenceArray) {
    auto* array = static_cast<jobjectArray>(object);
    for (jsize i = 0, length = jni_->GetArrayLength(array); i < length; ++i) {
      visit(i, Local(jni_, jni_->GetObjectArrayElement(array, i)));
    }
  }
  // Reading a weak referent would keep it alive.
  for (const FieldInfo* field : type.slots) {
    if (field->slot == type.weak_slot) continue;
    const Local value(jni_, jni_->GetObjectField(object, field->id));
    // In a class that is no array, the VM borrows this field for a lock of its own.
    const bool is_borrowed = type.varies_in_size && value != nullptr &&
                             field->name == "componentType" && &ClassOf(value) != &type;
    visit(field->slot, is_borrowed ? nullptr : static_cast<jobject>(value));
  }
}

void Heap::Session::ForEachStatic(jclass type, const ClassInfo& info, SlotVisitor visit) const {
  if (info.first_static_slot == kNoIndex) return;
  for (const FieldInfo* field : info.statics) {
    visit(info.first_static_slot + field->slot,
          Local(jni_, jni_->GetStaticObjectField(type, field->id)));
  }
}

// Logs the birth of an object that is new to the trace, and queues it to be scanned.
Handle Heap::Session::Meet(jobject object, const Birthplace& birthplace) {
  if (object == nullptr) return 0;
  const Handle handle = HashOf(heap_.jvmti_, object);
  if (handle >= kFirstProbeHandle || heap_.tables_.announced[handle] != SharedTables::kUnknown) {
    return handle;
  }
  // Leave a margin: the program takes the VM's hashes too, unseen.
  if (handle >= kFirstProbeHandle - kFirstProbeHandle / 64) {
    throw std::length_error("the VM and native code have made more than 500 million objects");
  }
  heap_.tables_.announced[handle] = SharedTables::kUnderWay;
  met_.push_back(handle);

  const Local class_object(jni_, jni_->GetObjectClass(object));
  ClassInfo& type = classes().Describe(jni_, class_object);
  if (!heap_.IsAnnounced(type.handle)) Meet(class_object, {.origin = birthplace.origin});
  const uint32_t site =
      birthplace.site != kNoIndex ? birthplace.site : SiteOf(object, type, birthplace);
  if (type.kind != TypeKind::kInstance) {
    const jsize length = jni_->GetArrayLength(static_cast<jarray>(object));
    log_.Log(EventKind::kSizedBirth, site, {handle, static_cast<uint32_t>(length)});
  } else if (type.varies_in_size) {
    jlong size = 0;
    Check(heap_.jvmti_->GetObjectSize(object, &size), "GetObjectSize");
    log_.Log(EventKind::kSizedBirth, site, {handle, static_cast<uint32_t>(size / sizeof(void*))});
  } else {
    log_.Log(EventKind::kBirth, site, {handle});
  }
  if (type.kind != TypeKind::kPrimitiveArray) {
    // Before JDK 17, -Xcheck:jni warns of more than a few references that were not asked for.
    constexpr size_t kFewReferences = 8;
    if (unscanned_.size() == kFewReferences) jni_->EnsureLocalCapacity(kMostLocalReferences);
    unscanned_.push_back({jni_->NewLocalRef(object), handle, &type});
  }
  return handle;
}

void Heap::Session::Scan(const Unscanned& holder, bool is_newborn, const Birthplace& birthplace) {
  const ClassInfo& type = *holder.type;
  const bool is_array = type.kind == TypeKind::kReferenceArray;
  ForEachSlot(holder.object, type, [&](uint32_t slot, jobject value) {
    if (value == nullptr && is_newborn) return;
    log_.LogStore(holder.handle, slot, Meet(value, birthplace), is_array);
    if (value != nullptr && type.name == "java/lang/StackTraceElement" &&
        type.slots[slot]->descriptor == "Ljava/lang/Class;") {
      ScanClassName(value, birthplace);
    }
  });
}

void Heap::Session::ScanClass(jclass type, const Birthplace& birthplace) {
  ClassInfo& info = classes().Describe(jni_, type);
  if (info.is_permanent) {
    log_.Log(EventKind::kRoot, static_cast<uint32_t>(RootKind::kClass), {info.handle});
  } else if (info.kind != TypeKind::kInstance && !info.is_hidden) {
    // Loaders list the classes that they define, but not the array classes.
    jobject loader = nullptr;
    Check(heap_.jvmti_->GetClassLoader(type, &loader), "GetClassLoader");
    const Local scope(jni_, loader);
    const Handle holder = Meet(loader, birthplace);
    log_.LogStore(holder, AddSlots(holder, ClassOf(loader).slots.size(), 1), info.handle, false);
  }
  ScanStatics(type, info, birthplace);
}

void Heap::Session::ScanStatics(jclass type, ClassInfo& info, const Birthplace& birthplace) {
  if (!info.is_laid_out) return;
  if (info.first_static_slot == kNoIndex) {
    info.first_static_slot = AddSlots(info.handle, ClassOf(type).slots.size(), info.statics.size());
    Statics statics = {info.handle, JavaClassName(info.name), info.first_static_slot};
    for (const FieldInfo* field : info.statics) statics.fields.push_back(field->qualified_name);
    heap_.definitions_.Add(std::move(statics));
  }
  ForEachStatic(type, info, [&](uint32_t slot, jobject value) {
    if (value != nullptr) log_.LogStore(info.handle, slot, Meet(value, birthplace), false);
  });
}

// Filling in a stack trace makes the VM cache the name of each class in it.
void Heap::Session::ScanClassName(jobject type, const Birthplace& birthplace) {
  ClassInfo& info = classes().Describe(jni_, static_cast<jclass>(type));
  if (std::exchange(info.is_name_announced, true)) return;
  const FieldInfo* field = ClassOf(type).FindField("name", "Ljava/lang/String;");
  const Local name(jni_, jni_->GetObjectField(type, field->id));
  log_.LogStore(info.handle, field->slot, Meet(name, birthplace), false);
}

// Other threads may mention the new objects only after all that is logged here.
void Heap::Session::Settle(const Birthplace& birthplace) {
  while (!unscanned_.empty()) {
    const Unscanned next = unscanned_.back();
    unscanned_.pop_back();
    const Local scope(jni_, next.object);
    Scan(next, /*is_newborn=*/true, birthplace);
    if (next.type->name == kClassClass) ScanClass(static_cast<jclass>(next.object), birthplace);
  }
  if (met_.empty()) return;
  log_.Publish();
  for (const Handle handle : met_) heap_.tables_.announced[handle] = SharedTables::kAnnounced;
  met_.clear();
}

// Returns the first of `count` slots beyond those that the owner's type declares.
uint32_t Heap::Session::AddSlots(Handle owner, size_t declared, size_t count) {
  uint32_t& added = heap_.added_slots_[owner];
  return declared + std::exchange(added, added + count);
}

}  // namespace qtrtrace::agent
