package p;

/** The test renames this class to what no Java source can call it. */
public final class Node1 {
  static Object head;
  Object next;

  public static void main(String[] args) {
    Node1 node = new Node1();
    node.next = new Node1();
    head = node;
  }
}
