import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.List;

/** A healthy program with young and full collections, references, and something to sample. */
public class Churn {
  static volatile Object sink;

  static void allocate() {
    List<WeakReference<Object>> references = new ArrayList<>();
    for (int i = 0; i < 300_000; i++) {
      sink = new long[i % 5000 == 0 ? 100_000 : 40];
      if (i % 1000 == 0) references.add(new WeakReference<>(sink));
    }
    sink = references;
  }

  public static void main(String[] arguments) throws InterruptedException {
    Thread worker = new Thread(Churn::allocate, "w\u00f6rker \ud83d\ude00");
    worker.start();
    worker.join();
    System.gc();
    long end = System.nanoTime() + 200_000_000;
    for (int i = 0; System.nanoTime() < end; i++) sink = String.format("%08d", i);
  }
}
