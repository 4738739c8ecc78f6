// The part of Heap::Session that deals with what the VM keeps out of sight.

#include <algorithm>

#include "recorder/heap/heap.h"

namespace qtrtrace::agent {
namespace {

constexpr auto kJniRoot = static_cast<uint32_t>(RootKind::kJni);

}  // namespace

void Heap::Session::Pin(jobject owner, jobject value) {
  if (value != nullptr) Pin(Announce(owner), ClassOf(owner).slots.size(), value);
}

void Heap::Session::PinToClass(const ClassInfo& owner, jobject value) {
  Pin(owner.hash, classes().Find(0, "java/lang/Class")->slots.size(), value);
}

void Heap::Session::PinToLoader(jobject loader, jobject value) {
  loader != nullptr ? Pin(loader, value) : Pin(0, 0, value);
}

void Heap::Session::Pin(Hash owner, size_t declared_slots, jobject value) {
  std::vector<Pinned>& pins = heap_.pins_;
  if (pins.size() == pins.capacity()) {
    std::erase_if(pins, [this](const Pinned& pin) {
      const bool is_gone = jni_->IsSameObject(pin.value, nullptr) != 0;
      if (is_gone) jni_->DeleteWeakGlobalRef(pin.value);
      return is_gone;
    });
    pins.reserve(2 * pins.size());
  }
  pins.push_back({owner, static_cast<uint32_t>(declared_slots), jni_->NewWeakGlobalRef(value)});
  LogPin(owner, declared_slots, Announce(value));
}

void Heap::Session::LogPin(Hash owner, size_t declared_slots, Hash value) {
  if (!is_recording()) return;
  owner != 0 ? log_.LogStore(owner, AddSlots(owner, declared_slots, 1), value, false)
             : log_.Log(EventKind::kRoot, static_cast<uint32_t>(RootKind::kClass), {value});
}

void Heap::Session::AddRoot(uint64_t address, jobject object) {
  heap_.roots_[address] = jni_->NewWeakGlobalRef(object);
  if (!is_recording()) return;
  log_.Log(EventKind::kRoot, kJniRoot, {Announce(object)});
  log_.Publish();
}

void Heap::Session::RemoveRoot(uint64_t address) {
  const auto root = heap_.roots_.extract(address);
  if (!root) return;
  if (is_recording()) {
    log_.Log(EventKind::kUnroot, kJniRoot, {Announce(root.mapped())});
    log_.Publish();
  }
  jni_->DeleteWeakGlobalRef(root.mapped());
}

void Heap::Session::AddBlock(jobject owner, uint64_t address, uint64_t bytes) {
  const Block& block = heap_.blocks_[address] = {jni_->NewWeakGlobalRef(owner), bytes,
                                                 heap_.block_count_++ % instrument::kMaxLocations};
  if (is_recording()) LogBlock(block, Announce(owner));
}

void Heap::Session::LogBlock(const Block& block, Hash owner) {
  for (uint64_t left = block.bytes, part = 0; left > 0; left -= part) {
    part = std::min<uint64_t>(left, UINT32_MAX);
    log_.Log(EventKind::kNativeAlloc, block.number, {owner, static_cast<uint32_t>(part)});
  }
}

void Heap::Session::RemoveBlock(uint64_t address) {
  const auto block = heap_.blocks_.extract(address);
  if (!block) return;
  jni_->DeleteWeakGlobalRef(block.mapped().owner);
  if (is_recording()) log_.Log(EventKind::kNativeFree, block.mapped().number, {});
}

void Heap::Session::AnnounceVmReferences(const Birthplace& birthplace) {
  const auto announce = [&](jweak weak) {
    return Announce(Local(jni_, jni_->NewLocalRef(weak)), birthplace);
  };
  for (const auto& [address, root] : heap_.roots_) {
    if (const Hash object = announce(root)) log_.Log(EventKind::kRoot, kJniRoot, {object});
  }
  for (const Pinned& pin : heap_.pins_) {
    if (pin.owner != 0 && !heap_.IsAnnounced(pin.owner)) continue;  // It has been unloaded.
    if (const Hash value = announce(pin.value)) LogPin(pin.owner, pin.declared_slots, value);
  }
  for (const auto& [address, block] : heap_.blocks_) {
    if (const Hash owner = announce(block.owner)) LogBlock(block, owner);
  }
}

}  // namespace qtrtrace::agent
