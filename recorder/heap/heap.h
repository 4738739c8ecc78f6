// Logs what the VM and native code do to the heap, which probes cannot see.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/functional/function_ref.h"
#include "recorder/heap/class_table.h"
#include "recorder/hotspot/headers.h"
#include "recorder/instrument/catalog.h"
#include "recorder/jvm/suspension_gate.h"
#include "recorder/log/thread_log.h"
#include "recorder/probes/shared_memory.h"

namespace qtrtrace::agent {

// Where objects that are announced from here came from.
struct Birthplace {
  uint32_t location = 0;  // In the catalog; 0 if unknown.
  Origin origin = Origin::kDiscovered;
  uint32_t site = kNoIndex;  // For the first object only, if a probe has logged its callers.
};

class Heap {
  struct Pinned {
    Hash owner = 0;
    uint32_t declared_slots = 0;
    jweak value = nullptr;
  };
  struct Block {
    jweak owner = nullptr;
    uint64_t bytes = 0;
    uint32_t number = 0;
  };

 public:
  Heap(jvmtiEnv* jvmti, const Headers& headers, SuspensionGate& gate, ClassTable& classes,
       SharedTables& tables, instrument::Catalog& catalog, DefinitionQueue& definitions)
      : jvmti_(jvmti),
        headers_(headers),
        gate_(gate),
        classes_(classes),
        tables_(tables),
        catalog_(catalog),
        definitions_(definitions) {}

  // These need no session.
  bool IsAnnounced(Hash hash) const {
    return hash >= kFirstMixed ? !tables_.IsStale(HandleOfHash(hash))
                               : tables_.announced[hash] == SharedTables::kAnnounced;
  }
  uint32_t recording() const { return recording_; }  // Its number, or 0 while paused.

  // Exclusive use of the heap and of the class table. Nothing in one runs Java code, or calls a
  // JVMTI function that waits for other threads. Sessions nest. While the agent is paused, they
  // only give objects their hashes and remember what the VM keeps.
  class Session {
   public:
    Session(Heap& heap, JNIEnv* jni, ThreadLog& log)
        : heap_(heap),
          jni_(jni),
          log_(log),
          running_(heap.gate_, jni),
          busy_(log),
          lock_(heap.mutex_) {
      if (is_recording()) log.Enter(heap.recording_);
    }

    bool is_recording() const { return heap_.recording_ != 0; }
    // Forgets every announcement. No probe may be logging.
    void BeginRecording(uint32_t number, bool is_late);
    void EndRecording() { heap_.recording_ = 0; }

    JNIEnv* jni() const { return jni_; }
    ThreadLog& log() const { return log_; }
    ClassTable& classes() const { return heap_.classes_; }
    ClassInfo& ClassOf(jobject object) const { return heap_.classes_.ClassOf(jni_, object); }

    // If the object is new to the trace, announces it and all that is new behind it. 0 for null.
    Hash Announce(jobject object, Birthplace birthplace = {});
    // Without giving it one, if that can be helped. 0 if it has none.
    Hash PeekHash(jobject object) const;
    // Runs `body`, which may announce objects in the middle of a frame's instruction. See
    // threads/interruptions.h.
    void Interrupt(std::span<const Hash> held, absl::FunctionRef<void()> body);

    // Also announces the statics, once the class is prepared.
    ClassInfo& AnnounceClass(jclass type, Birthplace birthplace = {});

    // Logs what the object's slots hold now. A newborn's null slots are left out.
    void Rescan(jobject object, bool is_newborn = false, Birthplace birthplace = {});
    void RescanStatics(jclass type);
    // The same for the one slot that Unsafe reaches through `base` and `offset`, if it is one.
    void RescanAt(jobject base, jlong offset);

    struct FieldAt {
      const ClassInfo* owner = nullptr;  // That of `base`, or the one that it stands for.
      const FieldInfo* field = nullptr;  // Null if there is no slot there.
      uint32_t first_slot = 0;           // What the field's slot counts from.
    };
    FieldAt FindFieldAt(jobject base, jlong offset);

    // What the VM keeps out of sight. A later recording could not find these, so they are
    // remembered; heap/vm_references.cc has them.

    // Adds a reference that the VM keeps for `owner`, for as long as that lives.
    void Pin(jobject owner, jobject value);
    void PinToClass(const ClassInfo& owner, jobject value);
    void PinToLoader(jobject loader, jobject value);  // Null is the boot loader.
    // For one that each recording finds anew.
    void LogPin(Hash owner, size_t declared_slots, Hash value);
    // A global reference, known by its address. Removing what was not added does nothing.
    void AddRoot(uint64_t address, jobject object);
    void RemoveRoot(uint64_t address);
    // Likewise memory off the heap.
    void AddBlock(jobject owner, uint64_t address, uint64_t bytes);
    void RemoveBlock(uint64_t address);
    // Logs all of them again, once the classes have been announced.
    void AnnounceVmReferences(const Birthplace& birthplace);

    uint32_t SiteOf(jobject object, ClassInfo& type, const Birthplace& birthplace);

    // Visits each strong slot with a local reference, or null, which the visitor must not keep.
    using SlotVisitor = absl::FunctionRef<void(uint32_t slot, jobject value)>;
    void ForEachSlot(jobject object, const ClassInfo& type, SlotVisitor visit) const;
    void ForEachStatic(jclass type, const ClassInfo& info, SlotVisitor visit) const;

   private:
    void Pin(Hash owner, size_t declared_slots, jobject value);
    void LogBlock(const Block& block, Hash owner);

    struct Unscanned {
      jobject object;
      Hash hash;
      const ClassInfo* type;
    };

    Hash Meet(jobject object, const Birthplace& birthplace);
    std::pair<Hash, bool> Identify(jobject object);
    void Scan(const Unscanned& holder, bool is_newborn, const Birthplace& birthplace);
    void ScanClass(jclass type, const Birthplace& birthplace);
    void ScanStatics(jclass type, ClassInfo& info, const Birthplace& birthplace);
    void ScanClassName(jobject type, const Birthplace& birthplace);
    void Settle(const Birthplace& birthplace);
    uint32_t AddSlots(Hash owner, size_t declared, size_t count);

    Heap& heap_;
    JNIEnv* const jni_;
    ThreadLog& log_;
    AgentCalls own_calls_;
    SuspensionGate::Shut running_;
    ThreadLog::Busy busy_;
    std::lock_guard<std::recursive_mutex> lock_;
    std::vector<Unscanned> unscanned_;
    std::vector<Hash> met_;
  };

 private:
  jvmtiEnv* const jvmti_;
  const Headers& headers_;
  SuspensionGate& gate_;
  ClassTable& classes_;
  SharedTables& tables_;
  instrument::Catalog& catalog_;
  DefinitionQueue& definitions_;
  std::recursive_mutex mutex_;
  Handle next_handle_ = kFirstMixed;
  absl::flat_hash_map<std::tuple<uint32_t, uint32_t, Origin>, uint32_t> sites_;
  absl::flat_hash_map<Hash, uint32_t> added_slots_;
  std::atomic<uint32_t> recording_ = 0;
  std::vector<Pinned> pins_;
  absl::flat_hash_map<uint64_t, jweak> roots_;  // By address, as are the blocks.
  absl::flat_hash_map<uint64_t, Block> blocks_;
  uint32_t block_count_ = 0;
};

}  // namespace qtrtrace::agent
