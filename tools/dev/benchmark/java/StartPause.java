import java.util.HashMap;
import java.util.Map;

/** Keeps so many objects alive, and prints the seconds that starting a recording then takes. */
public class StartPause {
  static final Map<Integer, String> live = new HashMap<>();

  static void begin() {}

  public static void main(String[] args) {
    // An entry is a node, a key, a string and its array.
    for (int left = Integer.parseInt(args[0]) / 4; left > 0; left--) live.put(left, "value " + left);
    System.gc();
    long start = System.nanoTime();
    begin();
    System.out.println((System.nanoTime() - start) / 1e9);
  }
}
