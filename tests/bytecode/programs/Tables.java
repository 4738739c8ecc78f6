import java.io.ObjectStreamClass;
import java.util.Arrays;
import java.util.TreeSet;

/** Initialises the class Table, which the test writes, and prints all that it can tell of it. */
public final class Tables {
  static int entriesUntilFailure;

  public static final class Entry {
    final int number;

    public Entry(int number) {
      this.number = number;
      if (--entriesUntilFailure == 0) throw new IllegalStateException("entry " + number);
    }

    @Override public String toString() {
      return "entry " + number;
    }
  }

  public static Entry entry(int number) {
    return new Entry(number);
  }

  /** Its birth is the last before the table is dropped. */
  static final class Marker {}

  public static void main(String[] args) throws Exception {
    entriesUntilFailure = Integer.parseInt(args[0]);
    try {
      System.out.println(Arrays.deepToString((Object[]) Table.contents));
    } catch (ExceptionInInitializerError error) {
      error.printStackTrace(System.out);
      return;
    }
    TreeSet<String> members = new TreeSet<>();
    for (Object method : Table.class.getDeclaredMethods()) members.add(method.toString());
    for (Object field : Table.class.getDeclaredFields()) members.add(field.toString());
    System.out.println(members + " " + ObjectStreamClass.lookup(Table.class).getSerialVersionUID());
    new Marker();
    Table.contents = null;
  }
}
