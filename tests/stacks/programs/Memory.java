import java.nio.ByteBuffer;

/** Runs out of memory in the way that its argument names, or takes some off the heap. */
public class Memory {
  static final class Link {
    long a, b, c, d;
    Link next;
  }

  static Object kept;

  static void fill() {
    while (true) {
      Link link = new Link();
      link.next = (Link) kept;
      kept = link;
    }
  }

  static void fillWithArrays() {
    while (true) {
      Object[] link = new Object[1000];
      link[0] = kept;
      kept = link;
    }
  }

  static void offHeap() throws Exception {
    kept = ByteBuffer.allocateDirect(12_345);
    Class<?> arenas;
    try {
      arenas = Class.forName("java.lang.foreign.Arena");
    } catch (ClassNotFoundException beforeJdk21) {
      return;
    }
    try (AutoCloseable arena = (AutoCloseable) arenas.getMethod("ofConfined").invoke(null)) {
      arenas.getMethod("allocate", long.class).invoke(arena, 54_320L);
    }
  }

  static Object recurse(int depth) {
    return depth == 0 ? new Link() : recurse(depth - 1);
  }

  public static void main(String[] args) throws Exception {
    try {
      if (args[0].equals("instance")) fill();
      if (args[0].equals("constant")) fillWithArrays();
      if (args[0].equals("variable")) kept = new long[args.length << 24];
      if (args[0].equals("off-heap")) offHeap();
      if (args[0].equals("deep")) kept = recurse(Integer.parseInt(args[1]));
    } catch (OutOfMemoryError expected) {
      kept = null;
      System.out.println("ran out");
    }
  }
}
