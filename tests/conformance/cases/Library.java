package conformance;

import static conformance.Harness.*;
import static conformance.Heap.dropRoot;

import java.io.*;
import java.lang.invoke.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.atomic.*;

/** References that the class library or the VM stores on the program's behalf. */
final class Library {
  static class Leaky {
    Leaky() { Heap.root = this; fail(); }
    static void fail() { throw new IllegalStateException(); }
  }
  static final class Restored implements Serializable {
    transient Object value;
    private void readObject(ObjectInputStream in) { value = subject(); }
  }
  static final class Cache extends ClassValue<Object> {
    @Override protected Object computeValue(Class<?> type) { return subject(); }
  }
  static final class Stream extends ByteArrayInputStream {
    final Object value;
    Stream(Object value) { super(new byte[0]); this.value = value; }
  }
  public static final class Plugin implements Runnable {
    static Object value;
    @Override public void run() { value = subject(); }
  }

  static final Cache CACHE = new Cache();
  static final MethodHandle ARRAYCOPY, SET_VALUE, SET_ROOT, NEW_BOX;
  static final byte[] SERIALIZED;
  static Object[] array;

  static {
    try {
      MethodHandles.Lookup lookup = MethodHandles.lookup();
      ARRAYCOPY = lookup.unreflect(arraycopy());
      SET_VALUE = lookup.findSetter(Heap.Box.class, "value", Object.class);
      SET_ROOT = lookup.findStaticSetter(Heap.class, "root", Object.class);
      NEW_BOX = lookup.findConstructor(Heap.Box.class, MethodType.methodType(void.class, Object.class));
      ByteArrayOutputStream bytes = new ByteArrayOutputStream();
      try (ObjectOutputStream out = new ObjectOutputStream(bytes)) { out.writeObject(new Object[] {new Restored()}); }
      SERIALIZED = bytes.toByteArray();
    } catch (IOException | ReflectiveOperationException e) {
      throw new AssertionError(e);
    }
  }

  static Method arraycopy() throws NoSuchMethodException {
    return System.class.getMethod("arraycopy", Object.class, int.class, Object.class, int.class, int.class);
  }

  @Case static void handleSetsField() throws Throwable { Heap.root = new Heap.Box(null); SET_VALUE.invoke(Heap.root, subject()); dropRoot(); }
  @Case static void handleSetsStatic() throws Throwable { SET_ROOT.invoke(subject()); dropRoot(); }
  @Case static void handleConstructs() throws Throwable { Heap.root = NEW_BOX.invoke(subject()); dropRoot(); }
  @Case static void handleCopiesArray() throws Throwable { Heap.root = new Object[2]; ARRAYCOPY.invokeExact((Object) new Object[] {subject()}, 0, Heap.root, 1, 1); dropRoot(); }
  @Case static void reflectionCopiesArray() throws Exception { Heap.root = new Object[2]; arraycopy().invoke(null, new Object[] {subject()}, 0, Heap.root, 1, 1); dropRoot(); }
  @Case static void reflectionConstructs() throws Exception { Heap.root = Heap.Box.class.getDeclaredConstructor(Object.class).newInstance(subject()); dropRoot(); }
  @Case static void reflectiveMultiArray() { Heap.root = Array.newInstance(Object.class, 2, 2); ((Object[][]) Heap.root)[1][1] = subject(); dropRoot(); }
  @Case static void deserialized() throws Exception { Heap.root = new ObjectInputStream(new ByteArrayInputStream(SERIALIZED)).readObject(); dropRoot(); }
  @Case static void classValue() { CACHE.get(Library.class); alive(); CACHE.remove(Library.class); dead(); }
  @Case static void atomicArray() { AtomicReferenceArray<Object> cells = new AtomicReferenceArray<>(3); cells.lazySet(2, subject()); alive(); cells.getAndSet(2, null); dead(); cells.get(0); }
  @Case static void clonedList() { ArrayList<Object> list = new ArrayList<>(); list.add(subject()); Heap.root = list.clone(); list.clear(); dropRoot(); }
  @Case static void sortedArray() { array = new Object[] {"b", subject(), "a"}; Arrays.sort(array, (a, b) -> Boolean.compare(a instanceof String, b instanceof String)); alive(); array[0] = null; dead(); }
  @Case static void completedFuture() { Heap.root = CompletableFuture.completedFuture(subject()).thenApply(o -> o); dropRoot(); }
  @Case static void suppressedException() { Error error = new Error(); error.addSuppressed(new Heap.Carrier(subject())); Heap.root = error; error = null; dropRoot(); }
  @Case static void proxyHandler() { Heap.root = proxyHolding(subject()); dropRoot(); }
  @Case static void weakMapValue() { Map<Object, Object> map = new WeakHashMap<>(); map.put(Library.class, subject()); alive(); map.clear(); dead(); map.size(); }

  @Case static void standardInput() {
    InputStream in = System.in;
    System.setIn(new Stream(subject()));
    alive();
    System.setIn(in);
    dead();
  }

  @Case(maxRounds = 20) static void callSiteTarget() {
    MutableCallSite site = new MutableCallSite(MethodType.methodType(Object.class));
    site.setTarget(MethodHandles.constant(Object.class, subject()));
    alive();
    site.setTarget(MethodHandles.constant(Object.class, "other"));
    dead();
    site.getTarget();
  }

  @Case static void capturedBeforeFailingSuper() {
    try {
      leak(subject());
    } catch (IllegalStateException expected) {
      dropRoot();
    }
  }

  @Case(maxRounds = 5) static void staticOfUnloadedClass() throws Exception {
    Heap.root = new Loader().loadClass(Plugin.class.getName()).getConstructor().newInstance();
    ((Runnable) Heap.root).run();
    dropRoot();
  }

  static void leak(Object held) { new Leaky() { @Override public int hashCode() { return held.hashCode(); } }; }

  static Object proxyHolding(Object held) {
    return Proxy.newProxyInstance(Library.class.getClassLoader(), new Class<?>[] {Runnable.class}, (p, m, a) -> held);
  }

  /** Defines a Plugin of its own. */
  static final class Loader extends ClassLoader {
    @Override public Class<?> loadClass(String name) throws ClassNotFoundException {
      if (!name.equals(Plugin.class.getName())) return Library.class.getClassLoader().loadClass(name);
      try (DataInputStream in = new DataInputStream(Library.class.getResourceAsStream("Library$Plugin.class"))) {
        byte[] bytes = new byte[in.available()];
        in.readFully(bytes);
        return defineClass(name, bytes, 0, bytes.length);
      } catch (IOException e) {
        throw new ClassNotFoundException(name, e);
      }
    }
  }
}
