import java.util.Random;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;

/** Daemon threads store to the same slots without a data race, and still do as the JVM exits. */
public final class Contention {
  static final class Cell implements Cloneable {
    volatile Object shared;
    Object guarded;
    Object[] copies = new Object[4];
  }

  static final Cell[] CELLS = {new Cell(), new Cell(), new Cell()};
  static final AtomicReferenceArray<Object> ATOMICS = new AtomicReferenceArray<>(4);
  static final ConcurrentMap<Integer, Object> MAP = new ConcurrentHashMap<>();
  static final ConcurrentLinkedQueue<Object> QUEUE = new ConcurrentLinkedQueue<>();
  static volatile Object shared;

  static void step(Random random) {
    Cell cell = CELLS[random.nextInt(CELLS.length)];
    Object[][] fresh = new Object[2][1];
    switch (random.nextInt(7)) {
      case 0: cell.shared = fresh; break;
      case 1: shared = fresh; break;
      case 2: ATOMICS.compareAndSet(0, ATOMICS.getAndSet(random.nextInt(4), fresh), fresh[0]); break;
      case 3: MAP.merge(random.nextInt(64), fresh, (a, b) -> random.nextBoolean() ? b : null); break;
      case 4: QUEUE.add(fresh); QUEUE.poll(); break;
      case 5: cell.shared = new Error().getStackTrace(); break;
      default:
        synchronized (cell) {
          System.arraycopy(cell.copies, 0, cell.copies, 1, 3);
          cell.copies[0] = fresh;
          cell.guarded = cell.copies.clone();
        }
    }
  }

  public static void main(String[] args) throws Exception {
    for (int i = 0; i < 16; i++) {
      Random random = new Random(i);
      Thread thread = new Thread(() -> { while (true) step(random); });
      thread.setDaemon(true);
      thread.start();
    }
    Thread.sleep(Long.parseLong(args[0]));
  }
}
