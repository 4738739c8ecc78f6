/** Calls whose spans hold known numbers of objects. */
public class Calls implements java.util.function.Supplier<String> {
  static final class Item {}

  static Object quote(int depth) {
    new Item();
    if (depth > 0) quote(depth - 1);
    return new Item();
  }

  static void fail() {
    new Item();
    throw new IllegalStateException();
  }

  @Override
  public String get() {
    return "bridged";
  }

  public static void main(String[] args) {
    quote(2);
    try {
      fail();
    } catch (IllegalStateException expected) {
      new Item();
    }
    ((java.util.function.Supplier<String>) new Calls()).get();
  }
}
