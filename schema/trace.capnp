# The messages of a qtrtrace file. docs/format.md describes the frames around them.
# Grow it only by adding fields: readers skip what they do not know.
@0x9effe652a7b6f3c6;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("qtrtrace::schema");

const noIndex :UInt32 = 0xffffffff;

struct Definitions {
  # Chunk kind 1. Each list continues the same list of the chunks before it, and a definition
  # precedes the events that name it.

  run @0 :RunInfo;
  types @1 :List(Type);
  statics @2 :List(Statics);
  methods @3 :List(Method);
  sites @4 :List(Site);
  threads @5 :List(Thread);
  pauses @6 :List(Pause);
  gaps @7 :List(Gap);
  callSites @8 :List(CallSite);
  incidents @9 :List(Incident);
  labels @10 :List(Label);
}

struct RunInfo {
  detail @0 :Detail;
  producer @1 :Text;
  jvm @2 :Text;
  program @3 :Text;
  vmFlags @4 :List(Text);
  startUnixNanos @5 :UInt64;
  objectAlignment @6 :UInt32 = 8;  # A power of two.
  deathsStated @7 :Bool;           # Objects die at their death events and at no other time.
  hasStacks @8 :Bool;
  lateByNanos @9 :UInt64;  # How long the program had run when recording began, if it had.

  enum Detail {
    lifetimes @0;
    calls @1;
    uses @2;
  }
}

struct Type {
  name @0 :Text;
  kind @1 :Kind;
  baseSize @2 :UInt32;
  elementSize @3 :UInt32;
  fields @4 :List(Text);  # Reference fields, by slot.
  weakSlot @5 :UInt32 = .noIndex;
  classObject @6 :UInt32;  # The handle that each instance keeps alive, or 0.

  enum Kind {
    instance @0;
    primitiveArray @1;
    referenceArray @2;
  }
}

struct Statics {
  classObject @0 :UInt32;
  className @1 :Text;
  firstSlot @2 :UInt32;
  fields @3 :List(Text);
}

struct Method {
  className @0 :Text;
  name @1 :Text;
  descriptor @2 :Text;
  sourceFile @3 :Text;
  codeSource @4 :Text;  # The URL of its class's jar or folder.
}

struct CallSite {
  method @0 :UInt32;
  line @1 :UInt32;
}

struct Site {
  type @0 :UInt32;
  method @1 :UInt32 = .noIndex;
  line @2 :UInt32;
  bytecodeIndex @3 :UInt32;
  origin @4 :Origin;

  enum Origin {
    allocated @0;
    initial @1;
    discovered @2;
  }
}

struct Thread {
  name @0 :Text;
  javaId @1 :UInt64;
  isVirtual @2 :Bool;
}

const unknownBytes :UInt64 = 0xffffffffffffffff;

struct Pause {
  startNanos @0 :UInt64;
  durationNanos @1 :UInt64;
  usedBefore @2 :UInt64 = .unknownBytes;
  usedAfter @3 :UInt64 = .unknownBytes;
  capacity @4 :UInt64 = .unknownBytes;
  collector @5 :Text;
  cause @6 :Text;
}

struct Incident {
  kind @0 :Kind;
  message @1 :Text;
  bytes @2 :UInt64 = .unknownBytes;
  stack @3 :List(UInt32);  # Call sites, innermost first.

  enum Kind {
    outOfMemory @0;
  }
}

struct Label {
  name @0 :Text;
  coversAllThreads @1 :Bool;
}

struct Gap {
  subject @0 :Text;
  reason @1 :Text;
}

struct Events {
  # Chunk kind 2: a stretch of the one ordered stream, in columns.

  ops @0 :Data;  # 32 bits an event: the operand above 5 bits of kind.

  objectCodes @1 :Data;          # A byte for each object that an event names.
  objectLiterals @2 :Data;       # 32 bits for each code 127.
  jumpEntries @3 :List(UInt32);  # Before these entries of objectCodes,
  jumpHandles @4 :List(UInt32);  # the frontier moves to these handles.

  numbers @5 :Data;       # A byte each.
  largeNumbers @6 :Data;  # 32 bits for each byte 255.

  runThreads @7 :List(UInt32);  # Each of these threads in turn
  runLengths @8 :List(UInt32);  # has so many events.

  timeEvents @9 :List(UInt32);  # Just before these events of the chunk,
  timeNanos @10 :List(UInt64);  # so much time had passed since the start of the run.

  stackSteps @11 :Data;  # 32 bits each: how the allocation stacks change between the births.
}

struct SnapshotPart {
  # Chunk kind 3: some of the JVM's own heap at a snapshot event.

  snapshot @0 :UInt32;
  objects @1 :List(UInt32);
  types @2 :List(UInt32);
  slotCounts @3 :List(UInt32);
  slots @4 :List(UInt32);  # Of all the objects in turn. 0xffffffff cannot be compared.
}

struct FrameRoots {
  # Chunk kind 6: which frames held what at a snapshot event.

  roots @0 :List(Root);

  struct Root {
    object @0 :UInt32;
    callSite @1 :UInt32;
    javaThreadId @2 :UInt64;  # 0 if unknown.
    variable @3 :Text;
  }
}

struct Index {
  # Chunk kind 4: the last chunk of a complete trace. It repeats the frames of all the others.

  chunks @0 :List(Entry);

  struct Entry {
    kind @0 :UInt32;
    label @1 :UInt32;
    storedSize @2 :UInt32;
  }
}
