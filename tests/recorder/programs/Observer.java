import java.io.*;
import java.lang.ref.WeakReference;
import java.lang.reflect.*;
import java.util.*;

/** Prints what a program can find out about itself. Recording must change none of it. */
public final class Observer {
  static final class Node implements Serializable, Cloneable {
    static int count;
    Node next;
    Object[] items;
    long wide;
    @Override public Node clone() throws CloneNotSupportedException { return (Node) super.clone(); }
  }
  static final class Broken {
    static Object value = fail();
    static Object fail() { throw new IllegalStateException("in an initializer"); }
  }
  static final class Finalized {
    static volatile Finalized resurrected;
    final Object kept = new Object();
    @Override protected void finalize() { resurrected = this; }
  }
  static final class Unfinalized {
    @Override protected void finalize() {}
  }
  public static final class Plugin {
    static Object value = new Object[] {"constant"};
  }
  interface Action { void run() throws Exception; }

  static Node nothing;
  static WeakReference<Object> watched;

  public static void main(String[] args) throws Exception {
    exceptions();
    reflection();
    hashes();
    collection();
    loading();
    List<String> threads = new ArrayList<>();
    for (Thread thread : Thread.getAllStackTraces().keySet()) threads.add(thread.getName());
    Collections.sort(threads);
    System.out.println(threads + " " + new Thread().getName());
    System.err.println("on stderr");
    System.exit(7);
  }

  static void show(Action action) {
    try {
      action.run();
    } catch (Throwable thrown) {
      thrown.printStackTrace(System.out);
    }
  }

  static void exceptions() {
    Node node = new Node();
    Object[] strings = new String[1];
    show(() -> nothing.next = node);
    show(() -> node.next.next = node);
    show(() -> node.next.wide = 1);
    show(() -> node.items[0] = node);
    show(() -> System.out.println(node.items.length));
    show(() -> node.next.clone());
    show(() -> node.items.clone());
    show(() -> strings[0] = node);
    show(() -> strings[1] = "");
    show(() -> System.arraycopy(new Object[] {node}, 0, strings, 0, 1));
    show(() -> System.arraycopy(strings, 0, strings, 1, 1));
    show(() -> System.arraycopy(null, 0, strings, 0, 1));
    show(() -> System.out.println(new int[strings.length - 2][2]));
    show(() -> { synchronized (node.next) { Node.count++; } });
    show(() -> { throw (Exception) (Object) node.next; });
    show(() -> Broken.value = node);
    show(() -> Array.set(strings, 0, node));
    show(() -> node.wait(1));
    show(() -> Broken.class.getDeclaredMethod("fail").invoke(null));
  }

  static void reflection() {
    for (Class<?> type : new Class<?>[] {Object.class, Thread.class, Node.class, ArrayList.class}) {
      System.out.println(Arrays.toString(type.getDeclaredFields()));
      System.out.println(new TreeSet<>(Arrays.asList(Arrays.toString(type.getDeclaredMethods()).replaceAll("[\\[\\]]", "").split(", "))));
    }
    System.out.println(ObjectStreamClass.lookup(Node.class).getSerialVersionUID());
  }

  static void hashes() throws Exception {
    Object[] objects = {new Object(), new int[1], "constant", Node.class, new Node().clone(), new Error().getStackTrace()[0]};
    int[] before = Arrays.stream(objects).mapToInt(System::identityHashCode).toArray();
    for (Object object : objects) {
      synchronized (object) { object.wait(1); }
    }
    System.gc();
    System.out.println(Arrays.equals(before, Arrays.stream(objects).mapToInt(System::identityHashCode).toArray()));
  }

  static Object watch(Object object) {
    watched = new WeakReference<>(object);
    return object;
  }

  static boolean collected() {
    System.gc();
    return watched.get() == null;
  }

  static void collection() throws Exception {
    Objects.equals(watch(new Object()), String.valueOf(1));
    System.out.println("operand collected: " + collected());
    try {
      Objects.equals(watch(new Object()), Broken.class.getMethod("missing"));
    } catch (NoSuchMethodException expected) {
      System.out.println("unwound operand collected: " + collected());
    }
    watch(new Unfinalized());
    System.out.println("empty finalizer collected: " + collected());
    new Finalized();
    for (int i = 0; i < 500 && Finalized.resurrected == null; i++) {
      System.gc();
      Thread.sleep(10);
    }
    System.out.println("resurrected: " + (Finalized.resurrected.kept != null));
  }

  static void loading() throws Exception {
    Class.forName("Observer$Plugin", true, (ClassLoader) watch(new ClassLoader() {
      @Override public Class<?> loadClass(String name) throws ClassNotFoundException {
        System.out.println("asked for " + name);
        if (!name.endsWith("$Plugin")) return Observer.class.getClassLoader().loadClass(name);
        try (DataInputStream in = new DataInputStream(Observer.class.getResourceAsStream(name + ".class"))) {
          byte[] bytes = new byte[in.available()];
          in.readFully(bytes);
          return defineClass(name, bytes, 0, bytes.length);
        } catch (IOException e) {
          throw new ClassNotFoundException(name, e);
        }
      }
    }));
    System.out.println("loader collected: " + collected());
  }
}
