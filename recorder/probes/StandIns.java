package java.lang;

import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;

// What QtrProbe is compiled against. None of these is shipped: when the agent defines the probe
// class, it replaces their names with those that the running JDK uses.

final class QtrUnsafe {
  native byte getByte(Object base, long offset);
  native int getInt(Object base, long offset);
  native long getLong(Object base, long offset);
  native Object getReference(Object base, long offset);
  native Object getReferenceVolatile(Object base, long offset);
  native void putInt(Object base, long offset, int value);
  native void putLong(Object base, long offset, long value);
  native void putReference(Object base, long offset, Object value);
  native void putReferenceVolatile(Object base, long offset, Object value);
  native boolean compareAndSetLong(Object base, long offset, long expected, long value);
  native boolean compareAndSetReference(Object base, long offset, Object expected, Object value);
}

final class QtrThread {
  // While a virtual thread runs, probes use its carrier's. These are fields and not in the state,
  // as that makes the probes that write them cheap enough to inline.
  long qtr$state;
  int qtr$depth; // Of the shadow stack.
  int qtr$line; // The marked call site that its top slot is due, or 0.
  int qtr$length; // Of the last array asked for, unless the code has it as a constant.

  static native QtrThread currentCarrierThread();
  static native QtrThread currentThread();
}

@Retention(RetentionPolicy.RUNTIME) @interface QtrForceInline {}
@Retention(RetentionPolicy.RUNTIME) @interface QtrStable {}
@Retention(RetentionPolicy.RUNTIME) @interface QtrAlways {}
