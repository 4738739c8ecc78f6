package conformance;

import static conformance.Harness.*;

import java.io.DataInputStream;
import java.io.IOException;

/** One loader keeps another's classes alive, through no field. The subject is in a static of Base. */
public final class Loaders {
  public static class Base { public static Object value = subject(); }
  public interface Face { Object VALUE = subject(); default void make() {} }
  public static class Sub extends Base {}
  public static class Implementer implements Face {}
  public static class User { public User() { Base.value.hashCode(); } }
  public static class Running implements Runnable {
    static Object value = subject();
    @Override public void run() { root = null; alive(); }
    public static void start() { root = null; alive(); }
  }

  public static Object root;

  static void dropRoot() { alive(); root = null; dead(); }

  /** Makes an instance in one loader, while another defines what that class needs. */
  static Object instance(String own, String foreign) throws Exception {
    Single loader = new Single(own, new Single(foreign, null));
    Object made = loader.loadClass(loader.own).getConstructor().newInstance();
    loader.other = null;
    return made;
  }

  @Case(maxRounds = 3) static void superclassOfOtherLoader() throws Exception { root = instance("Sub", "Base"); dropRoot(); }
  @Case(maxRounds = 3) static void interfaceOfOtherLoader() throws Exception { root = instance("Implementer", "Face"); dropRoot(); }
  @Case(maxRounds = 3) static void resolvedClassOfOtherLoader() throws Exception { root = instance("User", "Base"); dropRoot(); }

  @Case(maxRounds = 3) static void foundByNameThroughLoader() throws Exception {
    root = new Single("", new Single("Base", null));
    Class.forName("conformance.Loaders$Base", true, (Single) root);
    ((Single) root).other = null;
    dropRoot();
  }

  @Case(maxRounds = 3) static void loaderAskedDirectlyKeepsNothing() throws Exception {
    root = new Single("", new Single("Base", null));
    Class.forName("conformance.Loaders$Base", true, ((Single) root).loadClass("conformance.Loaders$Base").getClassLoader());
    alive();
    ((Single) root).other = null;
    dead();
  }

  @Case(maxRounds = 3) static void runningMethodHoldsItsClass() throws Exception {
    root = instance("Running", "");
    ((Runnable) root).run();
    dead();
  }

  @Case(maxRounds = 3) static void runningStaticMethodHoldsItsClass() throws Exception {
    root = instance("Running", "");
    root.getClass().getMethod("start").invoke(null);
    dead();
  }

  /** Defines one class, and asks `other` for its one. */
  static final class Single extends ClassLoader {
    final String own;
    Single other;

    Single(String own, Single other) {
      super(Loaders.class.getClassLoader());
      this.own = "conformance.Loaders$" + own;
      this.other = other;
    }

    @Override protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
      if (other != null && name.equals(other.own)) return other.loadClass(name);
      if (!name.equals(own) || findLoadedClass(name) != null) return super.loadClass(name, resolve);
      try (DataInputStream in = new DataInputStream(getResourceAsStream(name.replace('.', '/') + ".class"))) {
        byte[] bytes = new byte[in.available()];
        in.readFully(bytes);
        return defineClass(name, bytes, 0, bytes.length);
      } catch (IOException e) {
        throw new ClassNotFoundException(name, e);
      }
    }
  }
}
