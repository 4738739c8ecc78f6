import java.util.function.Supplier;

/** One object of each kind of site, on the line that the test expects. */
public final class Sites {
  static final class Plain implements Cloneable {
    Object copy() throws CloneNotSupportedException { return clone(); } // line 6
  }
  static final class Outer extends Exception {
    Outer() { super(new Inner()); } // line 9
  }
  static final class Inner extends Exception {}

  static void thrower() { throw new IllegalStateException(); }

  public static void main(String[] args) throws Exception {
    Plain plain = new Plain(); // line 16
    plain.copy();
    Object array = new Plain[3]; // line 18
    Object arrays = new Plain[1][5][0]; // line 19
    new Outer(); // line 20
    Supplier<Object> lambda = () -> plain; // line 21
    try {
      thrower();
    } catch (IllegalStateException expected) {
      lambda.get();
    }
  }
}
