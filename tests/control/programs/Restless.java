import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicReferenceArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;

/** Restless THREADS [virtual]: they store in every way, until the standard input ends. */
public class Restless {
  static final class Node {
    Object next;
  }

  static final Node[] shared = new Node[64];
  static final AtomicReferenceArray<Object> atomic = new AtomicReferenceArray<>(64);
  static final Map<Object, Integer> hashes = new ConcurrentHashMap<>();
  static volatile boolean isOver;
  static Object latest;

  static void step(int i, List<Object> own) {
    Node node = new Node();
    node.next = "n" + i;
    Node other = shared[i % 64];
    if (other != null) other.next = new Node();
    shared[i * 7 % 64] = node;
    atomic.getAndSet(i % 64, latest = Arrays.copyOf(shared, 4));
    Supplier<Object> supplier = () -> node;
    own.add(supplier);
    if (own.size() > 50) own.subList(0, 25).clear();
    if (i % 64 == 0) {
      Object key = new Object();
      hashes.put(key, key.hashCode());
      if (hashes.size() > 500) hashes.keySet().removeIf(each -> each.hashCode() % 2 == 0 | i % 3 == 0);
      hashes.forEach((each, hash) -> {
        if (each.hashCode() != hash) Runtime.getRuntime().halt(3);
      });
    }
    if (i % 500 == 0) own.add(ByteBuffer.allocateDirect(16));
    try {
      if (i % 100 == 0) ((Node) null).next = node;
    } catch (NullPointerException expected) {
      own.add(expected);
    }
  }

  public static void main(String[] args) throws Exception {
    ExecutorService pool = args.length > 1
        ? (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null)
        : Executors.newCachedThreadPool();
    for (int left = Integer.parseInt(args[0]); left > 0; left--) keepBusy(pool, left % 2 == 0);
    System.out.println("ready");
    while (System.in.read() >= 0) {}
    isOver = true;
    System.exit(0);
  }

  /** A task either lasts, or hands on to a new one. */
  static void keepBusy(ExecutorService pool, boolean lasts) {
    pool.execute(() -> {
      List<Object> own = new ArrayList<>();
      for (int i = 0; !isOver && (lasts || i < 600); i = (i + 1) % 1_000_000) {
        step(i, own);
        if (i % 200 == 0) LockSupport.parkNanos(3_000_000);
      }
      if (!isOver) keepBusy(pool, false);
    });
  }
}
