#include "recorder/hotspot/vm_settings.h"

#include <algorithm>
#include <stdexcept>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "recorder/jvm/jvm.h"

namespace qtrtrace::agent {
namespace {

// The compilers replace these, and with them the probes of the allocations in their Java bodies.
constexpr char kAllocatingIntrinsics[] =
    "_copyOf,_copyOfRange,_toBytesStringU,_multiplyToLen,_allocateUninitializedArray,_arraySort,"
    "_arrayPartition";
// These do without the scratch objects of theirs. The trace is true either way, but depends on what
// has been compiled. They cannot be turned off later, and cryptography is slow without them.
constexpr char kScratchingIntrinsics[] =
    "_squareToLen,_montgomeryMultiply,_montgomerySquare,_sha_implCompress,_sha2_implCompress,"
    "_sha5_implCompress,_digestBase_implCompressMB,_poly1305_processBlocks,"
    "_intpoly_montgomeryMult_P256";

constexpr const char* kFlagsTurnedOff[] = {
    // The header must hold the hash.
    "UseBiasedLocking",
    "UseOptoBiasInlining",
    // These remove allocations, or change references, unseen.
    "OptimizeStringConcat",
    "EliminateAutoBox",
    "OmitStackTraceInFastThrow",
    "EnableVectorSupport",
    "UseStringDeduplication",
    // It would run Java code inside probes, and has intrinsics of its own.
    "UseJVMCICompiler",
    // It exits without telling agents.
    "ExitOnOutOfMemoryError",
    // Probes make methods longer.
    "DontCompileHugeMethods",
};

// Probes multiply what C2 has to compile, and bound what inlining can gain.
constexpr std::pair<const char*, int32_t> kInliningLimits[] = {
    {"MaxInlineLevel", 3}, {"InlineSmallCode", 700}, {"FreqInlineSize", 100}};

class FlagTable {
 public:
  FlagTable(const VmStructs& structs, std::vector<std::string>& changes) : changes_(changes) {
    const std::string_view type = structs.SizeOf("JVMFlag") ? "JVMFlag" : "Flag";
    const void* table = structs.StaticAddress(type, "flags");
    const void* count = structs.StaticAddress(type, "numFlags");
    const auto stride = structs.SizeOf(type);
    const auto name = structs.FieldOffset(type, "_name");
    const auto address = structs.FieldOffset(type, "_addr");
    if (table == nullptr || count == nullptr || !stride || !name || !address) return;
    for (size_t i = 0; i < ReadAt<size_t>(count); ++i) {
      const char* flag = ReadAt<const char*>(table) + i * *stride;
      if (const char* text = ReadAt<const char*>(flag, *name)) {
        addresses_[text] = ReadAt<void*>(flag, *address);
      }
    }
  }

  // Null if this JVM lacks the flag. Numbers are used through their low half: whether a flag has
  // 32 or 64 bits varies between releases.
  template <typename T>
  T* Find(std::string_view name) const {
    const auto found = addresses_.find(name);
    return found == addresses_.end() ? nullptr : static_cast<T*>(found->second);
  }
  template <typename T>
  T Get(std::string_view name, T otherwise) const {
    const T* value = Find<T>(name);
    return value == nullptr ? otherwise : *value;
  }

  bool* FindIfOn(std::string_view name) const {
    return Get(name, false) ? Find<bool>(name) : nullptr;
  }

  std::string_view GetText(std::string_view name) const {
    const char* text = Get<const char*>(name, nullptr);
    return text == nullptr ? "" : text;
  }

  void TurnOff(const char* name) {
    if (!Get(name, false)) return;
    *Find<bool>(name) = false;
    changes_.push_back(absl::StrCat("-XX:-", name));
  }

  void Set(const char* name, int32_t value) {
    if (Get(name, value) == value) return;
    *Find<int32_t>(name) = value;
    changes_.push_back(absl::StrCat("-XX:", name, "=", value));
  }

  void AddToList(const char* name, const char* items) {
    auto** list = Find<const char*>(name);
    if (list == nullptr) return;
    const bool is_empty = *list == nullptr || **list == '\0';
    *list = strdup(is_empty ? items : absl::StrCat(*list, ",", items).c_str());
    changes_.push_back(absl::StrCat("-XX:", name, "=", *list));
  }

 private:
  absl::flat_hash_map<std::string_view, void*> addresses_;
  std::vector<std::string>& changes_;
};

// Archived classes have no probes, and rewritten ones must not be archived.
void TurnOffSharing(const VmStructs& structs, const FlagTable& flags) {
  const std::string_view mode = flags.GetText("AOTMode");
  const char* writer = !flags.GetText("AOTCacheOutput").empty() ? "AOTCacheOutput"
                       : mode == "record" || mode == "create"   ? "AOTMode"
                                                                : nullptr;
  if (writer != nullptr) {
    throw std::runtime_error(
        absl::StrCat("a recorded JVM cannot write an AOT cache; leave out -XX:", writer));
  }
  for (const char* name : {"UseSharedSpaces", "RequireSharedSpaces", "AutoCreateSharedArchive"}) {
    // From JDK 19 the first is a variable, and no flag.
    bool* value = flags.Find<bool>(name);
    if (value == nullptr) value = static_cast<bool*>(const_cast<void*>(structs.Symbol(name)));
    if (value != nullptr) *value = false;
  }
}

int FeatureRelease(jvmtiEnv* jvmti) {
  jint version = 0;
  jvmti->GetVersionNumber(&version);
  const int major = (version & JVMTI_VERSION_MASK_MAJOR) >> JVMTI_VERSION_SHIFT_MAJOR;
  return major == 1 ? 8 : major;
}

}  // namespace

VmSettings VmSettings::Apply(jvmtiEnv* jvmti, const VmStructs& structs, bool begins_paused) {
  constexpr int32_t kSequentialHashes = 3;
  constexpr int32_t kLightweightLocking = 2;
  constexpr int kFirstWithoutStackLocks = 26;

  VmSettings settings = {.jdk = FeatureRelease(jvmti)};
  FlagTable flags(structs, settings.changed_flags);
  auto hash_shift = structs.LongConstant("markWord::hash_shift");
  if (!hash_shift) hash_shift = structs.LongConstant("markOopDesc::hash_shift");
  if (!hash_shift || flags.Find<int32_t>("hashCode") == nullptr) {
    throw std::runtime_error(std::string("this JVM's object headers are unknown") +
                             kUseSupportedJvm);
  }
  settings.hash_shift = static_cast<int>(*hash_shift);
  settings.locking_moves_header =
      settings.jdk < kFirstWithoutStackLocks && flags.Get("LockingMode", 1) != kLightweightLocking;
  settings.unloads_classes = flags.Get("ClassUnloading", true);
  settings.object_alignment = flags.Get("ObjectAlignmentInBytes", 8);
  settings.reference_size = flags.Get("UseCompressedOops", false) ? 4 : 8;
  settings.thread_stack_bytes = int64_t{flags.Get("ThreadStackSize", 0)} * 1024;

  settings.exits_on_out_of_memory = flags.Get("ExitOnOutOfMemoryError", false);

  TurnOffSharing(structs, flags);
  flags.Set("hashCode", kSequentialHashes);
  for (const char* name : kFlagsTurnedOff) flags.TurnOff(name);
  // Every object escapes into a probe.
  settings.on_while_paused = flags.FindIfOn("DoEscapeAnalysis");
  flags.TurnOff("DoEscapeAnalysis");
  // All threads would count their calls of the empty probes in the same place.
  settings.off_while_paused = flags.FindIfOn("C1ProfileInlinedCalls");
  for (const auto& [name, limit] : kInliningLimits) {
    auto* value = flags.Find<int32_t>(name);
    if (value == nullptr) continue;
    settings.inlining_limits.push_back({value, std::min(limit, *value), *value});
    flags.Set(name, std::min(limit, *value));
  }
  flags.AddToList("DisableIntrinsic",
                  begins_paused
                      ? kAllocatingIntrinsics
                      : absl::StrCat(kAllocatingIntrinsics, ",", kScratchingIntrinsics).c_str());
  return settings;
}

void VmSettings::TuneCompilers(bool is_paused) const {
  if (on_while_paused != nullptr) *on_while_paused = is_paused;
  if (off_while_paused != nullptr) *off_while_paused = !is_paused;
  for (const Limit& limit : inlining_limits)
    *limit.value = is_paused ? limit.paused : limit.recording;
}

// Through the native half of jcmd's MBean, which loads no class and runs no Java code.
void SilenceExhaustionEvents(JavaVM* java_vm, jvmtiEnv* jvmti, JNIEnv* jni) {
  const auto library =
      LoadedLibrary::Load(SystemProperty(jvmti, "sun.boot.library.path"), "management_ext");
  if (!library) return;
  auto* on_load = reinterpret_cast<jint (*)(JavaVM*, void*)>(
      const_cast<void*>(library->FindSymbol("JNI_OnLoad")));
  auto* execute = reinterpret_cast<jstring (*)(JNIEnv*, jobject, jstring)>(
      const_cast<void*>(library->FindSymbol(
          "Java_com_sun_management_internal_DiagnosticCommandImpl_executeDiagnosticCommand")));
  if (on_load == nullptr || execute == nullptr || on_load(java_vm, nullptr) < 0) return;
  const auto run = [&](const std::string& command) {
    const Local answer(jni, execute(jni, nullptr, Local(jni, jni->NewStringUTF(command.c_str()))));
    jni->ExceptionClear();
    return TextOf(jni, answer);
  };
  // An output is listed as ` #0: stdout all=warning uptime,level,tags`. Changing it resets the
  // last.
  for (const absl::string_view line : absl::StrSplit(run("VM.log list"), '\n')) {
    const std::vector<std::string> words = absl::StrSplit(line, ' ', absl::SkipEmpty());
    if (words.size() < 4 || (words[1] != "stdout" && words[1] != "stderr") ||
        words[2] == "all=off" || absl::StrContains(words[2], "jvmti"))
      continue;
    run(absl::StrCat("VM.log output=", words[1], " what=jvmti=off decorators=", words[3]));
  }
}

}  // namespace qtrtrace::agent
