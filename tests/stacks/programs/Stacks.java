import java.io.DataInputStream;
import java.io.IOException;
import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.util.AbstractCollection;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.FutureTask;
import java.util.function.Function;
import java.util.stream.IntStream;

/**
 * Makes objects along many routes, and prints for each the stack that a Throwable sees on the same
 * line: its type, then the frames of this program. Arguments: rounds.
 */
public class Stacks {
  public static class Mark {}
  static class Early { Early(Object made) {} }
  static class Late extends Early {
    Late() {
      super(saw(new Mark(), new Throwable()));
      saw(new Mark(), new Throwable());
    }
  }
  static class Failing extends ArrayList<Object> {
    Failing() { super(-1); }
  }
  static class FailingTwice extends Failing {}
  static class Initialized { static final Object MADE = saw(new Mark(), new Throwable()); }
  static class Unloaded {}
  static class Retrying extends Early {
    Retrying(boolean fails) { super(retry(fails)); }
    static Object retry(boolean fails) {
      if (fails) throw new IllegalStateException();
      try {
        return new Retrying(true);
      } catch (IllegalStateException expected) {
        return null;
      }
    }
  }

  static final StringBuilder OUT = new StringBuilder();
  static Object sink;
  static int zero;

  public static synchronized Object saw(Object made, Throwable here) {
    OUT.append(made.getClass().getTypeName());
    for (StackTraceElement frame : here.getStackTrace()) {
      if (!frame.getClassName().startsWith("Stacks")) continue;
      OUT.append(' ').append(frame.getClassName()).append('.').append(frame.getMethodName());
      if (!frame.isNativeMethod()) OUT.append(':').append(frame.getLineNumber());
    }
    OUT.append('\n');
    return made;
  }

  public static Object make() { return saw(new Mark(), new Throwable()); }
  static native void callMakeAndFail();

  static void recurse(int depth) {
    if (depth % 3 == 0) make();
    if (depth > 0) recurse(depth - 1);
    if (depth % 2 == 0) saw(new Mark[depth], new Throwable());
  }

  static void fail(int depth) {
    try {
      if (depth == 0) throw new IllegalStateException();
      fail(depth - 1);
    } finally {
      if (depth == 2) make();
    }
  }

  static int divide(int by) { return 1 / by; }
  static void copy(int[] array) { System.arraycopy(array, 0, NONE, 0, 1); }
  static Object readStatic() { return Initialized.MADE; }

  static void exceptions() throws Exception {
    try {
      fail(4);
    } catch (IllegalStateException expected) {
      make();
    }
    try {
      divide(zero);
    } catch (ArithmeticException byTheVm) {
      saw(byTheVm, byTheVm);
    }
    try {
      copy(new int[1]);
    } catch (ArrayStoreException byTheVm) {
      saw(byTheVm, byTheVm);
    }
    saw(new Retrying(false), new Throwable());
    try {
      new FailingTwice();
    } catch (IllegalArgumentException expected) {
      make();
    }
    // The JDK catches these, and goes on to call the program.
    new FutureTask<Object>(FailingTwice::new) {
      @Override protected void done() { make(); }
    }.run();
    new FutureTask<Object>(() -> { fail(1); return null; }) {
      @Override protected void done() { make(); }
    }.run();
    callMakeAndFail();
  }

  /** The JDK allocates after the program's methods have returned to it. */
  static class Sized extends AbstractCollection<Mark> {
    @Override public int size() { return Objects.hashCode(new StringBuilder().append(1).toString()) * 0 + 1; }
    @Override public Iterator<Mark> iterator() { return Collections.<Mark>singleton(null).iterator(); }
  }

  static final Mark[] NONE = (Mark[]) saw(new Mark[0], new Throwable());

  static void throughTheJdk(MethodHandle handle) throws Throwable {
    saw(new Sized().toArray(NONE), new Throwable());
    saw(NONE.clone(), new Throwable());
    saw(Mark.class.getConstructor().newInstance(), new Throwable());
    IntStream.range(0, 2).mapToObj(i -> make()).forEach(
        made -> make());
    Stacks.class.getMethod("make").invoke(null);
    sink = (Object) handle.invokeExact();
    Function<Object, Object> nested = outer -> ((Function<Object, Object>) inner -> make()).apply(outer);
    nested.apply(null);
  }

  static void lines(int turn) {
    for (int i = 0; i < 2; i++) {
      make();
      if (i == turn % 2) continue;
      sink = Objects.equals(make(),
          make()) ? null : make();
    }
  }

  /** Its cast makes the VM call the loader from a frame that calls nothing. */
  public static class Plugin implements Function<Object, Object> {
    @Override public Object apply(Object value) {
      return value instanceof Unloaded ? null : value;
    }
  }

  static class Loader extends ClassLoader {
    @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
      if (name.equals("Stacks$Unloaded")) make();
      if (!name.equals("Stacks$Plugin") && !name.equals("Stacks$Unloaded")) return super.loadClass(name, resolve);
      try (DataInputStream in = new DataInputStream(getResourceAsStream(name + ".class"))) {
        byte[] bytes = new byte[in.available()];
        in.readFully(bytes);
        return defineClass(name, bytes, 0, bytes.length);
      } catch (IOException e) {
        throw new ClassNotFoundException(name, e);
      }
    }
  }

  static Object pausing(int depth) throws InterruptedException {
    if (depth > 0) pausing(depth - 1);
    Thread.yield();
    if (depth == 2) Thread.sleep(1);
    synchronized (Stacks.class) {
      return make();
    }
  }

  static void threads() throws Exception {
    ExecutorService pool;
    try {
      pool = (ExecutorService) Executors.class.getMethod("newVirtualThreadPerTaskExecutor").invoke(null);
    } catch (NoSuchMethodException beforeJdk21) {
      pool = Executors.newFixedThreadPool(3);
    }
    List<Callable<Object>> tasks = new ArrayList<>();
    for (int i = 0; i < 60; i++) {
      int depth = i % 5;
      tasks.add(i % 4 == 0 ? FailingTwice::new : () -> pausing(depth));
    }
    pool.invokeAll(tasks);
    pool.shutdown();
    Thread failing = new Thread(FailingTwice::new);
    failing.setUncaughtExceptionHandler((thread, thrown) -> make());
    failing.start();
    failing.join();
  }

  @SuppressWarnings("unchecked")
  public static void main(String[] args) throws Throwable {
    System.loadLibrary("Stacks");
    readStatic();
    ((Function<Object, Object>) new Loader().loadClass("Stacks$Plugin").getConstructor().newInstance()).apply("");
    MethodHandle handle = MethodHandles.lookup().findStatic(Stacks.class, "make", MethodType.methodType(Object.class));
    for (int turn = 0; turn < Integer.parseInt(args[0]); turn++) {
      recurse(turn % 12);
      new Late();
      lines(turn);
      exceptions();
      throughTheJdk(handle);
      if (turn % 500 == 0) threads();
    }
    System.out.print(OUT);
  }
}
