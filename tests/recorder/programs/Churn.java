/** Makes the given number of objects on four threads, and keeps a few of every age. */
public final class Churn {
  static final class Item {}

  static final Item[][] KEPT = new Item[4][64];

  public static void main(String[] args) throws Exception {
    long each = Long.parseLong(args[0]) / KEPT.length;
    Thread[] threads = new Thread[KEPT.length];
    for (int t = 0; t < threads.length; t++) {
      Item[] kept = KEPT[t];
      threads[t] = new Thread(() -> {
        for (long i = 1; i <= each; i++) {
          Item item = new Item();
          if (i % 64 == 0) kept[Long.numberOfTrailingZeros(i)] = item;
        }
      });
      threads[t].start();
    }
    for (Thread thread : threads) thread.join();
  }
}
