import java.lang.invoke.*;
import java.util.*;

/** Prints identity hashes, one a line, of objects that are made as the argument says. */
public final class Hashes {
  static final class Marker {}

  static final int COUNT = 100_000;
  static final Object[][] KEPT = new Object[2][COUNT / 2];
  static Object garbage;

  static Object make(String how, MethodHandle clone) throws Throwable {
    if (how.equals("new")) return new Marker();
    if (how.equals("strided")) {
      for (int i = 0; i < 31; i++) garbage = new Object();
      return new Marker();
    }
    // No probe sees this allocation.
    Object made = clone.invoke(new Marker[0]);
    if (how.equals("locked")) synchronized (made) { made.hashCode(); }
    System.identityHashCode(made);
    return made;
  }

  public static void main(String[] args) throws Throwable {
    MethodHandle clone = MethodHandles.publicLookup().findVirtual(Object[].class, "clone", MethodType.methodType(Object.class));
    List<Thread> threads = new ArrayList<>();
    for (Object[] kept : KEPT) {
      threads.add(new Thread(() -> {
        try {
          for (int i = 0; i < kept.length; i++) kept[i] = make(args[0], clone);
        } catch (Throwable e) {
          throw new AssertionError(e);
        }
      }));
    }
    threads.forEach(Thread::start);
    for (Thread thread : threads) thread.join();
    StringBuilder text = new StringBuilder();
    for (Object[] kept : KEPT) for (Object each : kept) text.append(each.hashCode()).append('\n');
    System.out.print(text);
  }
}
