/** Four allocations: one that C2 eliminates, two that it misses, and one that really escapes. */
public class Escapes {
  static final class Point {
    final int x;

    Point(int x) {
      this.x = x;
    }

    int small() {
      return x + 1;
    }

    int opaque() {
      return x + 2;
    }
  }

  static Point shared;

  static int eliminated(int i) {
    return new Point(i).small();
  }

  static int missed(int i) {
    return new Point(i).opaque();
  }

  static int tooLong(int i) {
    int[] values = new int[100];
    values[3] = i;
    return values[3];
  }

  static int escaping(int i) {
    shared = new Point(i);
    shared = null;
    return i;
  }

  static int trap(int i) {
    return i < 0 ? new StringBuilder().append(i).toString().length() : 1;
  }

  public static void main(String[] arguments) {
    int sum = 0;
    for (int i = 0; i < Integer.parseInt(arguments[0]); i++) {
      sum += eliminated(i) + missed(i) + tooLong(i) + escaping(i) + trap(i);
    }
    System.out.println(sum + trap(-1));
  }
}
