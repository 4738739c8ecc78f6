import java.math.BigInteger;
import java.util.*;

/** Deterministic work on one thread. Everything is loaded and linked before Start is made. */
public final class Steady {
  static final class Alone {}
  static final class Start {}
  static final class End {}
  static final class Tree {
    final Tree left, right;
    Tree(int depth) {
      left = depth == 0 ? null : new Tree(depth - 1);
      right = depth < 2 ? null : new Tree(depth - 2);
    }
    int size() { return 1 + (left == null ? 0 : left.size()) + (right == null ? 0 : right.size()); }
  }
  /** No lambda: what the JDK allocates to link one depends on identity hashes. */
  static final class IsArray implements java.util.function.Predicate<Object> {
    @Override public boolean test(Object item) { return item instanceof int[]; }
  }

  static final Map<String, Object> KEPT = new TreeMap<>();

  static int round(int i) {
    List<Object> list = new ArrayList<>();
    for (int n = 0; n < 12; n++) list.add(n % 3 == 0 ? new int[n] : Integer.valueOf(1000 + n));
    list.removeIf(new IsArray());
    KEPT.put(new StringBuilder("\u0100").append(i % 37).toString(), list.toArray().clone());
    Tree tree = new Tree(4);
    try {
      return ((Tree) list.get(i % list.size())).size();
    } catch (ClassCastException expected) {
      return tree.size() + BigInteger.valueOf(i).shiftLeft(99).pow(3).bitCount();
    }
  }

  public static void main(String[] args) throws InterruptedException {
    Thread.sleep(1000); // The JDK's own threads allocate as they start.
    new Alone();
    int total = Start.class.getName().length() + End.class.getName().length();
    for (int i = 0; i < 400; i++) total += round(i);
    new Start();
    for (int i = 0; i < 100; i++) total += round(i);
    new End();
    System.out.println(total);
  }
}
