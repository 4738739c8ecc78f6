import java.io.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.math.BigInteger;
import java.security.MessageDigest;
import java.util.*;
import java.util.function.Supplier;

/** Allocates by every route, a given number of times. It is deterministic and has one thread. */
public final class Routes {
  public static final class Plain { Object value; }
  public static final class Cloned implements Cloneable {
    Object copy() throws CloneNotSupportedException { return clone(); }
  }
  public static final class Reflected {}
  public static final class Handled {}
  public static final class Restored implements Serializable {}
  public static final class Constructed {}
  public static final class Allocated {}

  static { System.loadLibrary("Routes"); }
  static native Object viaJni(Class<?> constructed, Class<?> allocated);

  static final Object[] KEPT = new Object[61];
  static int next;

  static void keep(Object object) { KEPT[next++ * 7 % KEPT.length] = object; }

  static void round(int i, Constructor<?> constructor, MethodHandle handle, byte[] serialized) throws Throwable {
    new Plain();
    Plain plain = new Plain();
    plain.value = new long[i % 5];
    keep(plain);
    keep(new Plain[2][3][i % 2]);
    keep(new Cloned().copy());
    keep(new short[3].clone());
    keep(constructor.newInstance());
    keep(Array.newInstance(Reflected.class, 2));
    keep(Array.newInstance(Reflected.class, 2, 2));
    keep(handle.invoke());
    keep(new ObjectInputStream(new ByteArrayInputStream(serialized)).readObject());
    keep(viaJni(Constructed.class, Allocated.class));
    keep(Arrays.copyOf(new Plain[] {plain}, 3));
    keep(new StringBuilder().append("\u0100").append(i % 7).toString());
    keep((Supplier<Object>) () -> plain);
    keep(BigInteger.ONE.shiftLeft(200).multiply(BigInteger.TEN.shiftLeft(100)));
    keep(MessageDigest.getInstance("SHA-256").digest(serialized));
    Integer.valueOf(1000 + i);
    try {
      keep(((Plain) plain.value).value);
    } catch (ClassCastException expected) {
      keep(expected.getClass());
    }
  }

  public static void main(String[] args) throws Throwable {
    ByteArrayOutputStream bytes = new ByteArrayOutputStream();
    try (ObjectOutputStream out = new ObjectOutputStream(bytes)) { out.writeObject(new Restored()); }
    Constructor<?> constructor = Reflected.class.getConstructor();
    MethodHandle handle = MethodHandles.lookup().findConstructor(Handled.class, MethodType.methodType(void.class));
    int rounds = Integer.parseInt(args[0]);
    for (int i = 0; i < rounds; i++) round(i, constructor, handle, bytes.toByteArray());
    // Waits, so that the test can ask for a class histogram.
    System.out.println("done");
    System.in.read();
  }
}
