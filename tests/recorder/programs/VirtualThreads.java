import java.util.concurrent.*;

/** Each virtual thread makes one Before and one After, likely on different carriers. */
public final class VirtualThreads {
  static final class Before {}
  static final class After { After(Before before) {} }
  static final class Parked {}

  static final Object LOCK = new Object();

  public static void main(String[] args) throws Exception {
    CountDownLatch holding = new CountDownLatch(1);
    Thread.startVirtualThread(() -> {
      Object held = new Parked();
      holding.countDown();
      new Semaphore(0).acquireUninterruptibly();
      held.notify();
    });
    holding.await();

    Semaphore running = new Semaphore(1000);
    try (ExecutorService threads = Executors.newThreadPerTaskExecutor(Thread.ofVirtual().name("v", 0).factory())) {
      for (int i = Integer.parseInt(args[0]); i > 0; i--) {
        running.acquire();
        threads.submit(() -> {
          Before before = new Before();
          Thread.sleep(1);
          synchronized (LOCK) { new After(before); }
          running.release();
          return null;
        });
      }
    }
  }
}
