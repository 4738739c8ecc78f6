import java.lang.reflect.Array;
import java.util.*;
import java.util.concurrent.CyclicBarrier;

/**
 * Four threads fill the same slots without synchronising, each with its own class. Prints how many
 * objects of each class are left. The argument says how they store.
 */
public final class Races {
  static class Entry {}
  static final class A extends Entry {}
  static final class B extends Entry {}
  static final class C extends Entry {}
  static final class D extends Entry {}
  static final class Cell implements Cloneable {
    Object value;
    Cell copy() {
      try { return (Cell) clone(); } catch (CloneNotSupportedException e) { throw new AssertionError(e); }
    }
  }

  static final int THREADS = 4, SIZE = 40_000, ROW = 100;
  static final Object[] TABLE = new Object[SIZE];
  static final Cell[] CELLS = new Cell[SIZE];
  static final Object[][] ROWS = new Object[SIZE / ROW][ROW];
  static final Object[][] COPIES = new Object[THREADS][SIZE];
  static Object shared;

  static Entry make(int thread) {
    return thread == 0 ? new A() : thread == 1 ? new B() : thread == 2 ? new C() : new D();
  }

  static void store(String how, int thread, int i) {
    Object[] row = ROWS[i / ROW];
    switch (how) {
      case "element": TABLE[i] = make(thread); break;
      case "field": CELLS[i].value = make(thread); break;
      case "static": shared = make(thread); break;
      case "native": if (thread % 2 == 0) Array.set(TABLE, i, make(thread)); else TABLE[i] = make(thread); break;
      case "copy":
        if (thread == 0) System.arraycopy(row, 0, row, 1, ROW - 1);
        else if (thread == 1) System.arraycopy(new Object[] {make(thread)}, 0, row, i % ROW, 1);
        else row[i % ROW] = make(thread);
        break;
      default:
        row[i % ROW] = CELLS[i].value = make(thread);
        COPIES[thread][i] = i % ROW == ROW / 2 ? row.clone() : CELLS[i].copy();
    }
  }

  static void count(Object found, Set<Object> seen, Map<String, Integer> kept) {
    if (found == null || !seen.add(found)) return;
    if (found instanceof Entry) kept.merge(found.getClass().getName(), 1, Integer::sum);
    if (found instanceof Cell) count(((Cell) found).value, seen, kept);
    if (found instanceof Object[]) for (Object each : (Object[]) found) count(each, seen, kept);
  }

  public static void main(String[] args) throws Exception {
    Arrays.setAll(CELLS, i -> new Cell());
    // Meeting often keeps the threads at the same slots.
    int[] round = {0};
    CyclicBarrier barrier = new CyclicBarrier(THREADS, () -> { if (shared != null) TABLE[round[0]++] = shared; });
    Thread[] threads = new Thread[THREADS];
    for (int t = 0; t < THREADS; t++) {
      int thread = t;
      threads[t] = new Thread(() -> {
        for (int i = 0; i < SIZE; i++) {
          store(args[0], thread, i);
          try { if (i % 200 == 199) barrier.await(); } catch (Exception e) { throw new AssertionError(e); }
        }
      });
      threads[t].start();
    }
    for (Thread thread : threads) thread.join();
    Map<String, Integer> kept = new TreeMap<>();
    count(new Object[] {TABLE, CELLS, ROWS, COPIES, shared}, Collections.newSetFromMap(new IdentityHashMap<>()), kept);
    kept.forEach((name, count) -> System.out.println(name + " " + count));
  }
}
