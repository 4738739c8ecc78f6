import java.lang.instrument.ClassDefinition;
import java.lang.instrument.Instrumentation;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.concurrent.CountDownLatch;
import org.objectweb.asm.*;

/** Frames that something comes between. The argument names what. It is also a Java agent. */
public class Interrupted {
  static class Base { Base(Object awaited) {} }
  static class Waiting extends Base { Waiting(CountDownLatch latch) { super(pause(latch)); } }
  static class Outer {
    class Inner extends Waiting {
      Inner(CountDownLatch first, CountDownLatch second) { super(pause(first) == null ? second : null); }
      Object outer() { return Outer.this; }
    }
  }
  static class Box { Object item; }
  static class Moving {
    static int divide(int by) { return 1 / by; }
    static Throwable here() {
      return make();
    }
    static Throwable make() { return new Throwable(); }
  }

  static final Box BOX = new Box();
  static final Object[] KEPT = new Object[2];
  static Instrumentation instrumentation;

  public static void premain(String options, Instrumentation given) { instrumentation = given; }

  static Object pause(CountDownLatch latch) {
    try {
      latch.await();
    } catch (InterruptedException e) {
      throw new IllegalStateException(e);
    }
    return null;
  }

  static Thread virtual(Thread.State awaited, Runnable task) throws Exception {
    Thread thread = (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
    while (thread.getState() != awaited) Thread.sleep(1);
    return thread;
  }

  /** Two virtual threads park on one carrier, each with a constructor under way. */
  static void parking() throws Exception {
    CountDownLatch open = new CountDownLatch(0), first = new CountDownLatch(1), second = new CountDownLatch(1);
    Thread early = virtual(Thread.State.WAITING, () -> KEPT[0] = new Outer().new Inner(open, first));
    Thread late = virtual(Thread.State.WAITING, () -> KEPT[1] = new Outer().new Inner(second, open));
    first.countDown();
    early.join();
    second.countDown();
    late.join();
  }

  /** The collector moves a lock while a virtual thread waits for it, unmounted from JDK 24 on. */
  static void blocking() throws Exception {
    for (int round = 0; round < 5; round++) {
      Box lock = new Box();
      Thread waiter;
      synchronized (lock) {
        waiter = virtual(Thread.State.BLOCKED, () -> {
          synchronized (lock) {
            lock.item = lock;
          }
        });
        for (int i = 0; i < 2000; i++) KEPT[0] = new long[2000];
        System.gc();
        for (int i = 0; i < 2000; i++) java.util.Arrays.fill((long[]) (KEPT[0] = new long[2000]), 0x4242424242424241L);
      }
      waiter.join();
    }
  }

  static void storeForever(Box box) {
    box.item = box;
    storeForever(box);
  }

  /** The stack overflows in the middle of a store, and then another thread stores there. */
  static void overflow() throws Exception {
    CountDownLatch done = new CountDownLatch(1);
    Thread other = new Thread(() -> {
      while (done.getCount() > 0) Thread.yield();
      BOX.item = null;
    });
    other.start();
    try {
      storeForever(BOX);
    } catch (StackOverflowError expected) {
      done.countDown();
    }
    while (other.isAlive()) Thread.sleep(1);
  }

  static void printLines() {
    try {
      Moving.divide(0);
    } catch (ArithmeticException e) {
      System.out.println(e.getStackTrace()[0].getLineNumber() + " " + Moving.here().getStackTrace()[1].getLineNumber());
    }
  }

  /** Gives each line of Moving a second entry at the same instruction. */
  static void redefinition(String classes) throws Exception {
    printLines();
    ClassWriter writer = new ClassWriter(0);
    byte[] bytes = Files.readAllBytes(Paths.get(classes, "Interrupted$Moving.class"));
    bytes[7] = (byte) Math.min(bytes[7], Opcodes.V11); // This ASM may be older than the JDK.
    new ClassReader(bytes).accept(new ClassVisitor(Opcodes.ASM9, writer) {
      @Override public MethodVisitor visitMethod(int access, String name, String type, String signature, String[] thrown) {
        return new MethodVisitor(Opcodes.ASM9, super.visitMethod(access, name, type, signature, thrown)) {
          @Override public void visitLineNumber(int line, Label start) {
            super.visitLineNumber(line + 1000, start);
            super.visitLineNumber(line + 2000, start);
          }
        };
      }
    }, 0);
    instrumentation.redefineClasses(new ClassDefinition(Moving.class, writer.toByteArray()));
    printLines();
  }

  public static void main(String[] args) throws Exception {
    if (args[0].equals("parking")) parking();
    if (args[0].equals("blocking")) blocking();
    if (args[0].equals("overflow")) overflow();
    if (args[0].equals("redefinition")) redefinition(args[1]);
  }
}
