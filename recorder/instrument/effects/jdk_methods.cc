#include "recorder/instrument/effects/jdk_methods.h"

#include <algorithm>
#include <initializer_list>

#include "recorder/classfile/descriptor.h"

namespace qtrtrace::instrument {
namespace {

using Names = std::initializer_list<std::string_view>;

bool StartsWithAny(std::string_view name, Names prefixes) {
  return std::ranges::any_of(prefixes, [&](auto prefix) { return name.starts_with(prefix); });
}

bool HasAny(std::string_view name, Names parts) {
  return std::ranges::any_of(parts, [&](auto part) { return name.find(part) != name.npos; });
}

void Set(Effect& effect, Action action, Probe probe = Probe::kPublish) {
  effect.action = action;
  effect.probe = probe;
}

void ApplyUnsafeRules(const classfile::MemberRef& callee, Effect& effect) {
  const std::string_view name = callee.name;
  const bool is_ordered = HasAny(name, {"Volatile", "Release", "Acquire", "Opaque", "Ordered"});
  const bool is_put = name.starts_with("put");
  const bool is_update = StartsWithAny(name, {"compareAnd", "weakCompareAnd", "getAnd"});
  if (name == "allocateInstance") {
    Set(effect, Action::kAllocate, Probe::kNewObject);
  } else if ((is_put || is_update) &&
             callee.descriptor.starts_with("(Ljava/lang/Object;JLjava/lang/Object;")) {
    Set(effect, Action::kReplace,
        is_put ? (is_ordered ? Probe::kUnsafePutVolatile : Probe::kUnsafePut)
        : name.starts_with("getAndSet")    ? Probe::kUnsafeGetAndSet
        : callee.descriptor.ends_with('Z') ? Probe::kUnsafeCompareAndSet
                                           : Probe::kUnsafeCompareAndExchange);
    effect.time = Time::kAdvances;
  } else if (is_update || (is_put && is_ordered) ||
             IsOneOf(name, {"storeFence", "storeStoreFence", "fullFence", "unpark"})) {
    Set(effect, Action::kProbeBefore, Probe::kPublish);
    effect.time = Time::kAdvances;
  } else if (is_put || (name.starts_with("get") && callee.descriptor.find('J') != name.npos)) {
    effect.time = is_ordered ? Time::kAdvances : Time::kStill;
  }
}

// These are native, until another agent wraps them in Java methods.
bool IsCalledByProbes(std::string_view owner, std::string_view name) {
  if (owner == "java/lang/Thread") return IsOneOf(name, {"currentThread", "currentCarrierThread"});
  if (owner == "java/lang/System") return IsOneOf(name, {"identityHashCode", "arraycopy"});
  return (owner == "java/lang/reflect/Array" && name == "getLength") ||
         (owner == "java/lang/Object" && name == "getClass") ||
         (owner == "java/lang/Class" && name == "isInstance");
}

// Object's methods may be called through any class.
void ApplyObjectRules(const classfile::MemberRef& callee, Effect& effect) {
  const auto is = [&](std::string_view name, std::string_view descriptor) {
    return callee.name == name && callee.descriptor == descriptor;
  };
  const bool has_receiver_only = effect.pops == 1;
  if (is("clone", "()Ljava/lang/Object;") && has_receiver_only) {
    Set(effect, Action::kClone);
  } else if (is("get", "()Ljava/lang/Object;") && has_receiver_only &&
             !StartsWithAny(callee.owner, {"java/util/concurrent/", "java/util/Optional"})) {
    effect.result = Result::kResurrected;
  } else if (is("getClass", "()Ljava/lang/Class;") && has_receiver_only) {
    effect.time = Time::kStill;
  } else if (is("wait", "(J)V")) {
    Set(effect, Action::kWait);
  }
}

}  // namespace

bool IsJdkClass(std::string_view name) {
  return StartsWithAny(name, {"java/", "jdk/", "sun/", "com/sun/crypto/"});
}

bool IsListedInStacks(std::string_view name, uint32_t loader, std::string_view code_source) {
  // JDK 8 has some of its own classes in jars there.
  const bool is_extension = code_source.find("/lib/ext/") != code_source.npos;
  if (!code_source.empty() && !is_extension)
    return !StartsWithAny(code_source, {"jrt:/java.", "jrt:/jdk."});
  return !IsJdkClass(name) &&
         !((loader == kBootLoader || is_extension) &&
           StartsWithAny(name, {"javax/", "com/sun/", "org/w3c/", "org/xml/"}));
}

void ApplyJdkCallRules(const classfile::MemberRef& callee, std::string_view unsafe_class,
                       Effect& effect) {
  ApplyObjectRules(callee, effect);
  const std::string_view owner = callee.owner;
  const std::string_view name = callee.name;
  if (!StartsWithAny(owner, {"java/lang/", "jdk/internal/", "sun/"})) return;

  if (owner == unsafe_class) {
    ApplyUnsafeRules(callee, effect);
  } else if (owner == "java/lang/System" && name == "arraycopy") {
    Set(effect, Action::kReplace, Probe::kArraycopy);
    effect.time = Time::kAdvances;
  } else if (owner == "java/lang/Math" && IsOneOf(name, {"abs", "min", "max", "sqrt"})) {
    effect.time = Time::kStill;
  } else if (owner == "java/lang/reflect/Array" && IsOneOf(name, {"newArray", "multiNewArray"})) {
    Set(effect, Action::kAllocate, name == "newArray" ? Probe::kNewArray : Probe::kNewArrays);
  } else if (owner.starts_with("java/lang/ref/") && name == "clear0") {
    Set(effect, Action::kClearReferent);
  } else if (name == "newInstance0" && HasAny(owner, {"reflect/"})) {
    Set(effect, Action::kConstructAny);
  } else if (name == "invoke0" && HasAny(owner, {"reflect/"}) && effect.pops == 3) {
    Set(effect, Action::kMaybeInvokeArraycopy);
  } else if (name == "linkToStatic" && callee.descriptor ==
                                           "(Ljava/lang/Object;ILjava/lang/Object;II"
                                           "Ljava/lang/invoke/MemberName;)V") {
    Set(effect, Action::kMaybeArraycopy);
  } else if (IsOneOf(owner, {"java/lang/Thread", "java/lang/VirtualThread"})) {
    if (name == "setCurrentThread") Set(effect, Action::kProbeAfter, Probe::kMounted);
    if (name == "notifyJvmtiEnd") {
      Set(effect, Action::kProbeBefore, Probe::kVirtualThreadEnded);
    }
    // While frames are hidden, classes are loaded without passing through the agent.
    if (name == "notifyJvmtiHideFrames") Set(effect, Action::kDrop);
  }
}

bool IsUntouchable(const classfile::ClassFile& file, const classfile::Member& method,
                   const classfile::Code& code, std::string_view unsafe_class) {
  const std::string_view name = file.pool.Utf8(method.name);
  // With a probe in it, an empty finalizer would make its class's instances finalizable.
  if (name == "finalize" && code.instructions.size() == 1) return true;
  if (file.name() == "java/lang/ref/Reference" && name == "get") return true;
  if (IsCalledByProbes(file.name(), name)) return true;
  // Unsafe's accessors call each other. Only the outermost call is recorded.
  return file.name() == unsafe_class &&
         StartsWithAny(name, {"get", "put", "compareAnd", "weakCompareAnd"});
}

bool IsLoadClass(const classfile::ClassFile& file, const classfile::Member& method) {
  return file.pool.Utf8(method.name) == "loadClass" && !method.Is(classfile::kAccStatic) &&
         file.pool.Utf8(method.descriptor) == "(Ljava/lang/String;)Ljava/lang/Class;";
}

Upcall UpcallOf(const classfile::ClassFile& file, const classfile::Member& method) {
  const std::string_view owner = file.name();
  const std::string_view name = file.pool.Utf8(method.name);
  if (name == "<clinit>") return IsJdkClass(owner) ? Upcall::kLinking : Upcall::kExpected;
  if (IsLoadClass(file, method)) return Upcall::kLoading;
  if ((owner == "java/lang/invoke/MethodHandleNatives" &&
       IsOneOf(name, {"linkCallSite", "linkMethod", "linkMethodHandleConstant",
                      "linkDynamicConstant", "findMethodHandleType"})) ||
      (owner == "java/lang/ClassLoader" && IsOneOf(name, {"findNative", "checkPackageAccess"}))) {
    return Upcall::kLinking;
  }
  return owner == "java/lang/ref/Finalizer" && name == "register" ? Upcall::kExpected
                                                                  : Upcall::kNone;
}

bool ReceivesFromVm(const classfile::ClassFile& file, const classfile::Member& method) {
  const std::string_view owner = file.name();
  const Upcall upcall = UpcallOf(file, method);
  return upcall == Upcall::kLinking || upcall == Upcall::kLoading ||
         (owner.starts_with("java/lang/") && file.pool.Utf8(method.name) == "<init>" &&
          (owner.ends_with("Exception") || owner.ends_with("Error") ||
           owner == "java/lang/Thread"));
}

bool ReceivesUncaught(const classfile::ClassFile& file, const classfile::Member& method) {
  return file.name() == "java/lang/Thread" &&
         file.pool.Utf8(method.name) == "dispatchUncaughtException";
}

bool ManagesNativeMemory(std::string_view class_name) {
  return StartsWithAny(class_name, {"java/nio/DirectByteBuffer", "jdk/internal/foreign/"});
}

// A segment's memory lasts as long as its arena's scope, whatever becomes of the segment.
std::optional<uint32_t> OwnerOfNativeMemory(const classfile::ClassFile& file,
                                            const classfile::Member& method) {
  if (file.name() == "java/nio/DirectByteBuffer") {
    return file.pool.Utf8(method.name) == "<init>" ? std::optional(0U) : std::nullopt;
  }
  uint32_t local = method.Is(classfile::kAccStatic) ? 0 : 1;
  for (const std::string_view type :
       classfile::MethodDescriptor::Parse(file.pool.Utf8(method.descriptor)).parameters) {
    if (type.ends_with("/MemorySessionImpl;") || type.ends_with("/ResourceScopeImpl;"))
      return local;
    local += classfile::WordCount(type);
  }
  return std::nullopt;
}

bool IsTimed(const classfile::ClassFile& file, const classfile::Member& method) {
  const std::string_view owner = file.name();
  if (!IsJdkClass(owner)) {
    return !file.HasAnnotation(method, "Hidden;");
  }
  if (IsOneOf(owner, {"java/lang/Math", "java/lang/StrictMath", "java/lang/VirtualThread"}) ||
      StartsWithAny(owner, {"java/lang/FdLibm", "jdk/internal/vm/Continuation"}) ||
      (owner == "java/lang/Object" && file.pool.Utf8(method.name) == "<init>") ||
      file.HasAnnotation(method, "Hidden;") || file.HasAnnotation(method, "LambdaForm$Compiled;")) {
    return false;
  }
  // These are candidates only for optimisations that the agent turns off.
  return !file.HasAnnotation(method, "IntrinsicCandidate;") ||
         IsOneOf(file.pool.Utf8(method.name),
                 {"<init>", "append", "toString", "valueOf", "copyOf", "copyOfRange", "invoke"});
}

}  // namespace qtrtrace::instrument
