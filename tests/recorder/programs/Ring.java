/** Fills a ring for ever, so each item dies just after the birth of the one that replaces it. */
public final class Ring {
  static final int SIZE = 50;

  static final class Item {}
  static final class Kept {}

  public static void main(String[] args) throws Exception {
    Object kept = new Kept();
    Item[] ring = new Item[SIZE];
    Thread other = new Thread() {
      @Override public void run() {
        while (true) {
          new StringBuilder().append(System.nanoTime()).reverse();
          java.util.concurrent.locks.LockSupport.parkNanos(100_000);
        }
      }
    };
    other.start();
    for (int count = 1; other.isAlive(); count++) {
      ring[count % SIZE] = new Item();
      if (count % 100 != 0) continue;
      System.out.println(count + " " + System.currentTimeMillis());
      Thread.sleep(10);
    }
    System.out.println(kept);
  }
}
