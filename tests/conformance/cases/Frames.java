package conformance;

import static conformance.Harness.*;
import static conformance.Stack.aliveThenOne;
import static conformance.Stack.aliveThenThrow;
import static conformance.Stack.never;
import static conformance.Stack.seen;

import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;
import java.util.function.Supplier;

/** The less direct ways in which a frame holds a reference. */
final class Frames {
  static class Parent {
    Parent(Object ignored) { alive(); }
  }
  static final class Child extends Parent {
    Child(Object held) { super(null); Stack.use(held); }
  }
  static final class Failing {
    Object value;
    Failing(Object value) { this.value = value; aliveThenThrow(); }
  }
  static final class Locked {
    final Object value;
    Locked(Object value) { this.value = value; }
    synchronized void hold() { alive(); }
    synchronized void holdAndThrow() { aliveThenThrow(); }
  }
  static final class ReadFirst {
    static final int VALUE = aliveThenOne();
  }
  static final class CalledFirst {
    static { alive(); }
    static void take(Object o) { if (o == null) seen++; }
  }
  static final class MadeFirst {
    static { alive(); }
    MadeFirst(int ignored) {}
  }

  static Object root;
  static WeakReference<Object> weak;
  static int[] none = {};

  static int aliveThenFail() { aliveThenThrow(); return 0; }
  static void use(Object a, long wide, Object b, int n) { if (a == b) seen += n + wide; }

  @Case static void operandAcrossBranch() { Stack.use(subject(), never ? 0 : aliveThenOne()); dead(); }
  @Case static void operandFromEitherBranch() { Stack.use(never ? "other" : subject(), aliveThenOne()); dead(); }
  @Case static void operandBelowWideValue() { use(subject(), 1L, null, aliveThenOne()); dead(); }
  @Case static void operandOutlivesItsLocal() { Object o = subject(); use(o, 1L, o = null, aliveThenOne()); dead(); }
  @Case static void operandBesideUnbornObject() { new Locked(new Object[] {subject(), never ? 0 : aliveThenOne()}); dead(); }
  @Case static void argumentAcrossSuperCall() { new Child(subject()); dead(); }
  @Case static void receiverOfSynchronizedMethod() { new Locked(subject()).hold(); dead(); }
  @Case static void localOverwritten() { Object o = subject(); alive(); Stack.use(o); o = new Object(); dead(); Stack.use(o); }
  @Case static void localCopied() { Object a = subject(); Object b = a; a = null; alive(); Stack.use(b); dead(); }
  @Case static void slotReusedForPrimitive() { { Object o = subject(); alive(); if (o == null) seen++; } long n = seen; dead(); seen += n & 0; }
  @Case static void elementOutlivesItsArray() { Object o = new Object[] {subject()}[0]; alive(); Stack.use(o); dead(); }
  @Case(maxRounds = 1) static void heldAcrossInitializer() { Object o = subject(); if (ReadFirst.VALUE == 1 && o == null) seen++; dead(); }
  @Case(maxRounds = 1) static void passedAcrossInitializer() { CalledFirst.take(subject()); dead(); }
  @Case(maxRounds = 1) static void heldAcrossInitializerOfNew() { Object o = subject(); new MadeFirst(o == null ? 0 : 1); dead(); }

  @Case static void deadOnOneSwitchArm() {
    Object o = subject();
    switch (aliveThenOne()) {
      case 0: Stack.use(o); break;
      case 1: dead(); break;
      default: root = o;
    }
  }

  @Case static void deadAfterLoop() {
    Object o = subject();
    for (int i = 0; i < 3; i++) {
      Stack.use(o);
      if (i == 2) alive();
    }
    dead();
  }

  @Case static void operandUnwound() {
    try {
      Stack.use(subject(), aliveThenFail());
    } catch (IllegalStateException expected) {
      dead();
    }
  }

  @Case static void unwoundByImplicitException() {
    try {
      readPastEnd();
    } catch (ArrayIndexOutOfBoundsException expected) {
      dead();
    }
  }

  @Case static void unwoundPastOtherHandler() {
    try {
      Object o = subject();
      try {
        aliveThenThrow();
      } catch (ArithmeticException unexpected) {
        Stack.use(o);
      }
    } catch (IllegalStateException expected) {
      dead();
    }
  }

  @Case static void unwoundConstructor() {
    try {
      new Failing(subject());
    } catch (IllegalStateException expected) {
      dead();
    }
  }

  @Case static void unwoundMonitor() {
    try {
      synchronized (subject()) { aliveThenThrow(); }
    } catch (IllegalStateException expected) {
      dead();
    }
  }

  @Case static void unwoundSynchronizedMethod() {
    try {
      new Locked(subject()).holdAndThrow();
    } catch (IllegalStateException expected) {
      dead();
    }
  }

  @Case static void exceptionHeldThroughFinally() {
    try {
      try {
        throw new Heap.Carrier(subject());
      } finally {
        alive();
      }
    } catch (Heap.Carrier expected) {
      dead();
    }
  }

  @Case static void resultHeldThroughFinally() { Stack.use(returnThroughFinally()); dead(); }

  @Case static void heldThroughMethodReferenceToGet() {
    root = subject();
    weak = new WeakReference<>(root);
    Supplier<Object> get = weak::get;
    Object o = get.get();
    root = null;
    alive();
    Stack.use(o);
    dead();
  }

  @Case static void softReferenceKeepsAlive() {
    SoftReference<Object> soft = new SoftReference<>(subject());
    alive();
    soft.clear();
    dead();
    soft.get();
  }

  static Object returnThroughFinally() {
    try {
      return subject();
    } finally {
      alive();
    }
  }

  static void readPastEnd() {
    Object o = subject();
    alive();
    seen += none[0];
    Stack.use(o);
  }
}
