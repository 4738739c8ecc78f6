import java.lang.invoke.MethodHandles;
import java.lang.reflect.*;
import java.util.*;

/** References that the VM or a native method of the JDK writes. The argument names a method. */
public final class ByTheVm {
  static final class Kept {}
  static final class Key { final byte[] payload = new byte[1000]; }
  static final class Holder { Object byReflection, byHandle; }

  static final List<Object> KEPT = new ArrayList<>();
  static Object staticSlot;

  static Throwable deep(int depth) { return depth == 0 ? new RuntimeException() : deep(depth - 1); }

  static long used() {
    System.gc();
    return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory();
  }

  /** Prints how much the heap grows. */
  public static void backtraces() {
    long before = used();
    for (int i = 0; i < 10_000; i++) KEPT.add(deep(60));
    System.out.println(used() - before);
  }

  public static void stackFrames() throws Exception {
    Class<?> walker = Class.forName("java.lang.StackWalker");
    java.util.function.Consumer<Object> keep = frame -> KEPT.add(frame);
    walker.getMethod("forEach", java.util.function.Consumer.class).invoke(walker.getMethod("getInstance").invoke(null), keep);
  }

  public static void overflow() {
    try {
      overflow(0);
    } catch (StackOverflowError expected) {
      System.exit(0);
    }
  }

  static void overflow(int depth) { overflow(depth + 1); }

  public static void indirectUnsafe() throws Throwable {
    Class<?> type = Class.forName("sun.misc.Unsafe");
    Field instance = type.getDeclaredField("theUnsafe");
    instance.setAccessible(true);
    Object unsafe = instance.get(null);
    Method offset = type.getMethod("objectFieldOffset", Field.class);
    Method put = type.getMethod("putObject", Object.class, long.class, Object.class);
    Method swap = type.getMethod("getAndSetObject", Object.class, long.class, Object.class);
    Holder holder = new Holder();
    Object[] array = new Object[1];
    KEPT.addAll(Arrays.asList(holder, array));
    put.invoke(unsafe, holder, offset.invoke(unsafe, Holder.class.getDeclaredField("byReflection")), new Kept());
    MethodHandles.lookup().unreflect(put).invoke(unsafe, holder, offset.invoke(unsafe, Holder.class.getDeclaredField("byHandle")), new Kept());
    swap.invoke(unsafe, array, type.getField("ARRAY_OBJECT_BASE_OFFSET").getInt(null), new Kept());
    put.invoke(unsafe, ByTheVm.class, type.getMethod("staticFieldOffset", Field.class).invoke(unsafe, ByTheVm.class.getDeclaredField("staticSlot")), new Kept());
  }

  public static void weakKeys() {
    Map<Key, Object> map = new WeakHashMap<>();
    KEPT.add(map);
    for (int i = 0; i < 20_000; i++) map.put(new Key(), Boolean.TRUE);
  }

  @SuppressWarnings({"deprecation", "removal"})
  public static void stopped() throws Exception {
    for (int i = 0; i < 100; i++) {
      Object[] slots = new Object[16];
      KEPT.add(slots);
      Thread worker = new Thread(() -> { for (int n = 0; ; n++) slots[n & 15] = new Object[] {new Object()}; });
      worker.start();
      while (slots[15] == null) Thread.sleep(1);
      worker.stop();
      worker.join();
    }
  }

  public static void main(String[] args) throws Exception {
    ByTheVm.class.getMethod(args[0]).invoke(null);
  }
}
