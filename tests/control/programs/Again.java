import qtrtrace.Qtr;

/** Makes ten recordings back to back. The Nth has N items. */
public class Again {
  static final class Item {}

  public static void main(String[] args) throws InterruptedException {
    for (int count = 1; count <= 10; count++) {
      if (!Qtr.start()) System.exit(1);
      Thread.sleep(60);
      for (int left = count; left > 0; left--) new Item();
      if (!Qtr.stop()) System.exit(1);
    }
  }
}
