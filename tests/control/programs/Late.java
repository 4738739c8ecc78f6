import java.nio.ByteBuffer;
import java.util.concurrent.CountDownLatch;
import java.util.function.Supplier;

/** Has things under way when {@link #begin} is called. A Stamp knows the stack that it was born in. */
public class Late {
  static final class Old {}
  static final class Framed {}
  static final class Dropped {}
  static final class Marker {}
  static final class Stamp {}

  static Object old = new Old(), dropped = new Dropped(), buffer = ByteBuffer.allocateDirect(123_456);
  static final CountDownLatch waiting = new CountDownLatch(1), begun = new CountDownLatch(1);

  static void begin() {}

  static void stamp(Object stamp, Throwable here) {
    StringBuilder stack = new StringBuilder();
    for (StackTraceElement frame : here.getStackTrace()) {
      if (frame.getClassName().equals("Late")) stack.append(";Late." + frame.getMethodName() + ":" + frame.getLineNumber());
    }
    System.out.println(stack.substring(1));
  }

  static void inner() throws InterruptedException {
    waiting.countDown();
    begun.await();
    stamp(new Stamp(), new Throwable());
    leaf();
    throw new IllegalStateException();
  }

  static void leaf() {
    stamp(new Stamp(), new Throwable());
  }

  static void middle(int depth) throws InterruptedException {
    if (depth > 0) middle(depth - 1);
    else inner();
  }

  static void outer() {
    Object framed = new Framed();
    try {
      middle(3);
    } catch (IllegalStateException | InterruptedException expected) {
      leaf();
    }
    new Marker();
    framed.hashCode();
    leaf();
  }

  static Object constant() {
    Supplier<Object> linked = () -> "a constant of Late's";
    linked.get();
    return linked;
  }

  public static void main(String[] args) throws Exception {
    constant();
    Runnable task = Late::outer;
    Thread thread = args.length == 0
        ? new Thread(task)
        : (Thread) Thread.class.getMethod("startVirtualThread", Runnable.class).invoke(null, task);
    if (args.length == 0) thread.start();
    waiting.await();
    begin();
    begun.countDown();
    thread.join();
    dropped = null;
    new Marker();
    leaf();
  }
}
