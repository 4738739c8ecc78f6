/**
 * The program behind lifetimes.qtr, calls.qtr and uses.qtr: ten cycles of two die, and one link
 * outlives the trace. Every later version must read those files, so add traces but replace none.
 */
public class Golden {
  static class Link {
    Link next;
  }

  static Link kept;

  public static void main(String[] args) {
    for (int i = 0; i < 10; i++) {
      Link first = new Link();
      first.next = new Link();
      first.next.next = first;
      kept = first;
    }
    kept = new Link();
  }
}
