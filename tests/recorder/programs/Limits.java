import java.util.ArrayList;
import java.util.List;

/** Runs into the limits of the stack and of the heap, and carries on. */
public final class Limits {
  static final class Link {
    Link next;
    Link(Link next) { this.next = next; }
  }

  static Link chain;
  static int depth, deepest;

  static int recurse(Object held, int levels) {
    deepest = Math.max(deepest, ++depth);
    return levels == 0 ? 0 : recurse(new Link(null), levels - 1) + held.hashCode() % 1;
  }

  static synchronized void overflow(Link link) {
    depth++;
    try {
      link.next = new Link(null);
      overflow(link.next);
    } finally {
      depth--;
    }
  }

  static int depthReached(int levels) {
    depth = deepest = 0;
    try {
      recurse("", levels);
    } catch (StackOverflowError expected) {
      // The depth says so.
    }
    return deepest;
  }

  public static void main(String[] args) throws Exception {
    if (args[0].equals("depth")) {
      Runnable measure = () -> System.out.println(depthReached(Integer.parseInt(args[1])));
      measure.run();
      // The smaller first, or the C library may hand it the larger one's stack.
      for (long stackSize : new long[] {512 << 10, 0}) {
        Thread thread = new Thread(null, measure, "measure", stackSize);
        thread.start();
        thread.join();
      }
    } else if (args[0].equals("stack")) {
      for (int round = 0; round < 20; round++) {
        try {
          overflow(chain = new Link(null));
        } catch (StackOverflowError expected) {
          System.out.println("overflowed, depth " + depth);
        }
      }
    } else {
      for (int round = 0; round < 3; round++) {
        List<Object> all = new ArrayList<>();
        try {
          while (true) all.add(new Link[] {new Link(null), null, null, null, null, null, null, null, null});
        } catch (OutOfMemoryError expected) {
          all = null;
          System.out.println("out of memory");
        }
      }
    }
  }
}
