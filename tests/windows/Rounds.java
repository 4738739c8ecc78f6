import java.util.ArrayList;
import java.util.List;

/** Three rounds that allocate known amounts, and then a service that leaks beside a large table. */
public class Rounds {
  static final class Link {
    Link next;
  }

  static final class Kept {}

  static final class Noise {}

  static final List<Object> KEPT = new ArrayList<>(1000);
  static final List<Object> AUDIT = new ArrayList<>();
  static final List<long[]> TABLE = new ArrayList<>();
  static Link chain;
  static volatile Object sink;
  static volatile int noises;

  /** The first round is the largest. What each keeps dies as the next begins. */
  static void round(int number) {
    KEPT.clear();
    for (int batch = 0; batch < 10; batch++) {
      for (int i = 0; i < 6000 / number; i++) {
        Link link = new Link();
        link.next = chain;
        chain = link;
      }
      chain = null;
    }
    for (int i = 0; i < 100 * number; i++) KEPT.add(new Kept());
    // Another thread allocates while the round lasts.
    noises = 50;
    while (noises != 0) Thread.yield();
  }

  static void makeNoise() {
    for (int made = 0; made < 150; made++) {
      while (noises == 0) Thread.yield();
      sink = new Noise();
      noises--;
    }
  }

  static void serve() {
    for (int request = 0; request < 20_000; request++) {
      sink = new byte[1000];
      AUDIT.add(new int[8]);
    }
  }

  public static void main(String[] arguments) {
    // Loading a class allocates.
    sink = new Object[] {new Link(), new Kept(), new Noise()};
    Thread other = new Thread(Rounds::makeNoise);
    other.start();
    for (int number = 1; number <= 3; number++) {
      System.gc();
      round(number);
    }
    System.gc();
    for (int i = 0; i < 20_000; i++) TABLE.add(new long[100]);
    serve();
  }
}
