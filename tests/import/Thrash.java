import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;

/** Fills the heap, lets a little go, and then keeps allocating in what is left, and leaking. */
public class Thrash {
  static Object[] kept;
  static volatile Object sink;

  public static void main(String[] arguments) {
    GarbageCollectorMXBean[] collectors =
        ManagementFactory.getGarbageCollectorMXBeans().toArray(new GarbageCollectorMXBean[0]);
    count(collectors);
    try {
      while (true) kept = new Object[] {kept, new Object[] {new Object()}};
    } catch (OutOfMemoryError full) {
      for (int i = 0; i < 4000; i++) kept = (Object[]) kept[0];
    }
    for (long end = count(collectors) + 200; count(collectors) < end; ) {
      try {
        sink = new byte[10_000];
        for (int i = 0; i < 4; i++) kept = new Object[] {kept, new Object[] {new Object()}};
      } catch (OutOfMemoryError full) {
        for (int i = 0; i < 1000; i++) kept = (Object[]) kept[0];
      }
    }
    kept = null;
  }

  static long count(GarbageCollectorMXBean[] collectors) {
    long total = 0;
    for (GarbageCollectorMXBean collector : collectors) total += collector.getCollectionCount();
    return total;
  }
}
