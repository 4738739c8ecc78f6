# Imported logs. A telemetry chunk of a trace holds one Instalment.
#
# A field whose name ends in `Name`, and `name`, `cause`, `reason`, `action`, `subject`, `failure`,
# `compiler`, `level` of a Verdict and `descriptor`, index the log's names; name 0 is empty.
# Times are nanoseconds since the source's start. A field that has its declared default was not
# recorded.
@0xd6a41c7be90f3a52;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("qtrtrace::telemetry::schema");

const absent :UInt64 = 0xffffffffffffffff;
const noTime :Int64 = -0x7fffffffffffffff;
const noIndex :UInt32 = 0xffffffff;

struct Instalment {
  # An index counts through all instalments of one log.

  first @0 :Bool;      # Begins a new log.
  source @1 :Source;   # The last instalment knows most.
  names @2 :List(Text);
  methods @3 :List(MethodName);
  collections @4 :List(Collection);
  threads @5 :List(SampledThread);
  frames @6 :List(StackFrame);
  stacks @7 :Stacks;
  samples @8 :Samples;
  tasks @9 :List(CompileTask);
  codeEvents @10 :List(CodeEvent);
}

struct Source {
  enum Format { jfr @0; verboseGc @1; excessiveGcTrace @2; logCompilation @3; }
  format @0 :Format;
  jvm @1 :Text;
  process @2 :UInt64;
  startUnixNanos @3 :Int64;
}

struct MethodName {
  className @0 :UInt32;
  name @1 :UInt32;
  descriptor @2 :UInt32;
}

struct References {
  soft @0 :UInt64 = .absent;
  weak @1 :UInt64 = .absent;
  final @2 :UInt64 = .absent;
  phantom @3 :UInt64 = .absent;
}

struct Verdict {
  # What OpenJ9 itself said about excessive GC.

  nanosInGc @0 :UInt64 = .absent;
  nanosOutsideGc @1 :UInt64 = .absent;
  percent @2 :Float64 = -1;
  averagePercent @3 :Float64 = -1;
  percentReclaimed @4 :Float64 = -1;
  minimumPercent @5 :Float64 = -1;
  bytesReclaimed @6 :UInt64 = .absent;
  raised @7 :Bool;
  level @8 :UInt32;
}

struct Collection {
  gcId @0 :UInt64;
  name @1 :UInt32;
  cause @2 :UInt32;
  finished @3 :Bool;
  isGlobal @4 :Bool;
  isRequested @5 :Bool;
  start @6 :Int64 = .noTime;
  durationNanos @7 :UInt64 = .absent;
  pauses @8 :UInt64 = .absent;
  pauseNanos @9 :UInt64 = .absent;
  longestPauseNanos @10 :UInt64 = .absent;
  usedBefore @11 :UInt64 = .absent;
  usedAfter @12 :UInt64 = .absent;
  capacity @13 :UInt64 = .absent;
  maxCapacity @14 :UInt64 = .absent;
  found @15 :References;
  cleared @16 :References;
  enqueued @17 :References;
  verdict @18 :Verdict;
}

struct SampledThread {
  name @0 :UInt32;
  javaId @1 :UInt64;
  osId @2 :UInt64;
}

struct StackFrame {
  method @0 :UInt32;
  line @1 :Int32;
  kindName @2 :UInt32;
}

struct Stacks {
  shapes @0 :List(UInt32);   # One a stack: twice its depth, plus 1 if it was truncated.
  frames @1 :List(UInt32);   # Of all the stacks, each innermost first.
}

# Samples come by the million, so they are columns of unsigned LEB128 numbers. An empty column
# stands for zeros.
struct Samples {
  enum Kind {
    execution @0; native @1; wall @2; cpuTime @3;
    newTlab @4; outsideTlab @5; allocationSample @6; oldObject @7;
  }
  times @0 :Data;       # Zigzag differences; the first is from 0.
  kinds @1 :Data;       # Plus 1.
  threads @2 :Data;     # Plus 1; 0 is none.
  stacks @3 :Data;      # Plus 1; 0 is none.
  subjects @4 :Data;    # The allocated class, or else the thread's state.
  sizes @5 :Data;
  weights @6 :Data;
}

struct CodePosition {
  method @0 :UInt32;
  bytecodeIndex @1 :Int32 = -1;
}

struct CallSite {
  enum Outcome { called @0; inlined @1; failed @2; intrinsic @3; }
  parent @0 :UInt32 = .noIndex;
  method @1 :UInt32;
  bytecodeIndex @2 :Int32 = -1;
  outcome @3 :Outcome;
  late @4 :Bool;
  reason @5 :UInt32;
  calls @6 :UInt64 = .absent;
}

struct Elimination {
  enum Kind { allocation @0; boxing @1; stringConcat @2; lock @3; unlock @4; }
  kind @0 :Kind;
  subject @1 :UInt32;
  frames @2 :List(CodePosition);
}

struct Phase {
  name @0 :UInt32;
  depth @1 :UInt32;
  start @2 :Int64;
  durationNanos @3 :UInt64 = .absent;
  nodes @4 :UInt64 = .absent;
}

struct CompileTask {
  compileId @0 :UInt32;
  osr @1 :Bool;
  method @2 :UInt32;
  osrBytecodeIndex @3 :UInt64 = .absent;
  level @4 :UInt64 = .absent;
  bytecodes @5 :UInt64 = .absent;
  inlinedBytecodes @6 :UInt64 = .absent;
  start @7 :Int64;
  end @8 :Int64 = .noTime;
  succeeded @9 :Bool;
  failure @10 :UInt32;
  plantedTraps @11 :UInt32;
  tree @12 :List(CallSite);
  eliminations @13 :List(Elimination);
  phases @14 :List(Phase);
}

struct CodeEvent {
  enum Kind { queued @0; installed @1; trap @2; deoptimized @3; notEntrant @4; zombie @5; }
  kind @0 :Kind;
  compileId @1 :UInt32;
  osr @2 :Bool;
  time @3 :Int64;
  method @4 :UInt32 = .noIndex;
  compiler @5 :UInt32;
  level @6 :UInt64 = .absent;
  bytecodes @7 :UInt64 = .absent;
  codeSize @8 :UInt64 = .absent;
  address @9 :UInt64 = .absent;
  thread @10 :UInt64 = .absent;
  reason @11 :UInt32;
  action @12 :UInt32;
  frames @13 :List(CodePosition);
}
