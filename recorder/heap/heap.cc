#include "recorder/heap/heap.h"

#include <algorithm>

#include "libtrace/platform/memory.h"
#include "libtrace/support/java_names.h"
#include "recorder/classfile/descriptor.h"
#include "recorder/heap/shadow_stack.h"

namespace qtrtrace::agent {
namespace {

constexpr std::string_view kClassClass = "java/lang/Class";

}  // namespace

void Heap::Session::BeginRecording(uint32_t number, bool is_late) {
  if (is_late) {
    SharedTables& tables = heap_.tables_;
    tables.ForgetResolutions(heap_.catalog_.location_count());
    tables.SetStale(kFirstMixed, heap_.next_handle_, true);
    ClearPages(tables.announced, sizeof tables.announced);
    classes().ForgetAnnouncements();
    heap_.sites_.clear();
    heap_.added_slots_.clear();
  }
  log_.Enter(heap_.recording_ = number);
}

Hash Heap::Session::PeekHash(jobject object) const {
  const std::optional<Hash> hash = heap_.headers_.Peek(jni_, object);
  return hash ? *hash : HashOf(heap_.jvmti_, object);
}

Hash Heap::Session::Announce(jobject object, Birthplace birthplace) {
  const Hash hash = Meet(object, birthplace);
  birthplace.site = kNoIndex;
  Settle(birthplace);
  return hash;
}

void Heap::Session::Interrupt(std::span<const Hash> held, absl::FunctionRef<void()> body) {
  const uint32_t* cursor = log_.cursor();
  body();
  if (log_.cursor() != cursor) log_.Release(held);
}

ClassInfo& Heap::Session::AnnounceClass(jclass type, Birthplace birthplace) {
  Announce(type, birthplace);
  ClassInfo& info = classes().Describe(jni_, type);
  if (info.first_static_slot == kNoIndex && is_recording()) {
    ScanStatics(type, info, birthplace);
    Settle(birthplace);
  }
  return info;
}

void Heap::Session::Rescan(jobject object, bool is_newborn, Birthplace birthplace) {
  Scan({object, Announce(object, birthplace), &ClassOf(object)}, is_newborn, birthplace);
  Settle(birthplace);
  log_.Publish();  // The next thread to rescan it may find other values.
}

void Heap::Session::RescanStatics(jclass type) {
  ScanStatics(type, AnnounceClass(type), {});
  Settle({});
}

void Heap::Session::RescanAt(jobject base, jlong offset) {
  const Hash holder = Announce(base);
  if (ClassOf(base).kind == TypeKind::kReferenceArray) {
    const uint32_t index = classes().layout().ElementIndex(offset);
    const Local value(jni_, jni_->GetObjectArrayElement(static_cast<jobjectArray>(base),
                                                        static_cast<jsize>(index)));
    log_.LogStore(holder, index, Announce(value), true);
  } else if (const auto [owner, field, first_slot] = FindFieldAt(base, offset); field != nullptr) {
    const Local value(jni_, field->is_static
                                ? jni_->GetStaticObjectField(static_cast<jclass>(base), field->id)
                                : jni_->GetObjectField(base, field->id));
    log_.LogStore(holder, first_slot + field->slot, Announce(value), false);
  }
  log_.Publish();
}

Heap::Session::FieldAt Heap::Session::FindFieldAt(jobject base, jlong offset) {
  const auto among = [&](const std::vector<const FieldInfo*>& fields) {
    const auto found = std::ranges::find(fields, offset, &FieldInfo::offset);
    return found == fields.end() ? nullptr : *found;
  };
  const ClassInfo& type = ClassOf(base);
  const FieldInfo* field = among(type.slots);
  if (type.name != kClassClass) return {&type, field};
  const ClassInfo& described = AnnounceClass(static_cast<jclass>(base));
  if (field != nullptr) return {&described, field};
  return {&described, among(described.statics), described.first_static_slot};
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
    heap_.tables_.site_has_stack_slot[found->second] = at.has_stack_slot;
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

// The object's hash, and whether it is new to the trace.
std::pair<Hash, bool> Heap::Session::Identify(jobject object) {
  std::optional<Hash> hash = heap_.headers_.Peek(jni_, object);
  if (hash == 0) {
    if (heap_.next_handle_ == kFirstProbeHandle) {
      throw std::length_error("the VM and native code have made more than 500 million objects");
    }
    if (heap_.headers_.Install(jni_, object, HashOfHandle(heap_.next_handle_))) {
      return {HashOfHandle(heap_.next_handle_++), true};
    }
  }
  if (hash.value_or(0) == 0) hash = HashOf(heap_.jvmti_, object);
  if (!is_recording()) return {*hash, false};
  if (*hash >= kFirstMixed) {
    const Handle handle = HandleOfHash(*hash);
    const bool is_stale = heap_.tables_.IsStale(handle);
    if (is_stale) heap_.tables_.SetStale(handle, handle + 1, false);
    return {*hash, is_stale};
  }
  if (heap_.tables_.announced[*hash] != SharedTables::kUnknown) return {*hash, false};
  // Leave a margin: other agents take the VM's hashes too, unseen.
  if (*hash >= kFirstMixed / 2)
    throw std::length_error("the VM has hashed 4 million objects by itself");
  heap_.tables_.announced[*hash] = SharedTables::kUnderWay;
  return {*hash, true};
}

// Logs the birth of an object that is new to the trace, and queues it to be scanned.
Hash Heap::Session::Meet(jobject object, const Birthplace& birthplace) {
  if (object == nullptr) return 0;
  const auto [hash, is_new] = Identify(object);
  if (!is_new || !is_recording()) return hash;
  met_.push_back(hash);

  const Local class_object(jni_, jni_->GetObjectClass(object));
  Meet(class_object, {.origin = birthplace.origin});
  ClassInfo& type = classes().Describe(jni_, class_object);
  const uint32_t site =
      birthplace.site != kNoIndex ? birthplace.site : SiteOf(object, type, birthplace);
  const ShadowStack* stack = ShadowStack::Current();
  if (stack != nullptr && birthplace.site == kNoIndex && birthplace.origin == Origin::kAllocated) {
    stack->LogCallers(jni_, heap_.tables_.site_has_stack_slot[site] ? 1 : 0);
  }
  if (type.kind != TypeKind::kInstance) {
    const jsize length = jni_->GetArrayLength(static_cast<jarray>(object));
    log_.Log(EventKind::kSizedBirth, site, {hash, static_cast<uint32_t>(length)});
  } else if (type.varies_in_size) {
    jlong size = 0;
    Check(heap_.jvmti_->GetObjectSize(object, &size), "GetObjectSize");
    log_.Log(EventKind::kSizedBirth, site, {hash, static_cast<uint32_t>(size / sizeof(void*))});
  } else {
    log_.Log(EventKind::kBirth, site, {hash});
  }
  if (type.kind != TypeKind::kPrimitiveArray) {
    // Before JDK 17, -Xcheck:jni warns of more than a few references that were not asked for.
    constexpr size_t kFewReferences = 8;
    if (unscanned_.size() == kFewReferences) jni_->EnsureLocalCapacity(kMostLocalReferences);
    unscanned_.push_back({jni_->NewLocalRef(object), hash, &type});
  }
  return hash;
}

void Heap::Session::Scan(const Unscanned& holder, bool is_newborn, const Birthplace& birthplace) {
  const ClassInfo& type = *holder.type;
  const bool is_array = type.kind == TypeKind::kReferenceArray;
  ForEachSlot(holder.object, type, [&](uint32_t slot, jobject value) {
    if (value == nullptr && is_newborn) return;
    log_.LogStore(holder.hash, slot, Meet(value, birthplace), is_array);
    if (value != nullptr && type.name == "java/lang/StackTraceElement" &&
        type.slots[slot]->descriptor == "Ljava/lang/Class;") {
      ScanClassName(value, birthplace);
    }
  });
}

void Heap::Session::ScanClass(jclass type, const Birthplace& birthplace) {
  ClassInfo& info = classes().Describe(jni_, type);
  if (info.is_permanent) {
    log_.Log(EventKind::kRoot, static_cast<uint32_t>(RootKind::kClass), {info.hash});
  } else if (info.kind != TypeKind::kInstance && !info.is_hidden) {
    // Loaders list the classes that they define, but not the array classes.
    jobject loader = nullptr;
    Check(heap_.jvmti_->GetClassLoader(type, &loader), "GetClassLoader");
    const Local scope(jni_, loader);
    const Hash holder = Meet(loader, birthplace);
    LogPin(holder, ClassOf(loader).slots.size(), info.hash);
  }
  ScanStatics(type, info, birthplace);
}

void Heap::Session::ScanStatics(jclass type, ClassInfo& info, const Birthplace& birthplace) {
  if (!info.is_laid_out || !is_recording()) return;
  if (info.first_static_slot == kNoIndex) {
    info.first_static_slot = AddSlots(info.hash, ClassOf(type).slots.size(), info.statics.size());
    Statics statics = {HandleOfHash(info.hash), DottedClassName(info.name), info.first_static_slot};
    for (const FieldInfo* field : info.statics) statics.fields.push_back(field->qualified_name);
    heap_.definitions_.Add(std::move(statics));
  }
  ForEachStatic(type, info, [&](uint32_t slot, jobject value) {
    if (value != nullptr) log_.LogStore(info.hash, slot, Meet(value, birthplace), false);
  });
}

// Filling in a stack trace makes the VM cache the name of each class in it.
void Heap::Session::ScanClassName(jobject type, const Birthplace& birthplace) {
  ClassInfo& info = classes().Describe(jni_, static_cast<jclass>(type));
  if (std::exchange(info.is_name_announced, true)) return;
  const FieldInfo* field = ClassOf(type).FindField("name", "Ljava/lang/String;");
  const Local name(jni_, jni_->GetObjectField(type, field->id));
  log_.LogStore(info.hash, field->slot, Meet(name, birthplace), false);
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
  for (const Hash hash : met_) {
    if (hash < kFirstMixed) heap_.tables_.announced[hash] = SharedTables::kAnnounced;
  }
  met_.clear();
}

// Returns the first of `count` slots beyond those that the owner's type declares.
uint32_t Heap::Session::AddSlots(Hash owner, size_t declared, size_t count) {
  uint32_t& added = heap_.added_slots_[owner];
  return declared + std::exchange(added, added + count);
}

}  // namespace qtrtrace::agent
