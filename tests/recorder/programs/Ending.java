/** Keeps one object, drops another, says so, and then ends as it is told to or waits. */
public final class Ending {
  static final class Kept {}
  static final class Dropped {}

  static Object[] chain;

  /** Stores that do not compress. */
  static void scatter() {
    java.util.Random random = new java.util.Random(1);
    Object[] slots = new Object[1000];
    for (int i = 0; i < 10_000_000; i++) slots[random.nextInt(slots.length)] = new Object();
  }

  public static void main(String[] args) throws Exception {
    Object kept = new Kept();
    new Dropped();
    System.out.println("ready");
    if (args[0].equals("halt")) Runtime.getRuntime().halt(3);
    if (args[0].equals("wait")) System.in.read();
    while (args[0].equals("fill")) chain = new Object[] {chain};
    if (args[0].equals("scatter")) scatter();
    Object[] garbage = {};
    for (int i = 0; args[0].equals("churn") && i < 2_000_000; i++) garbage = new Object[i * 31 % 97 % 5];
    System.out.println(kept.getClass().getName());
  }
}
