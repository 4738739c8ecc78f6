import java.nio.file.Files;
import java.nio.file.Paths;

/** A Java 1.4 plug-in stores to a static of its parent loader's class, which has namesakes. */
public final class Namesakes {
  public static final class Settings {
    public static Object value;
  }

  public static final class Plugin {
    public static void start() {
      Settings.value = new int[1];
    }
  }

  static final class OldLoader extends ClassLoader {
    OldLoader(ClassLoader parent) {
      super(parent);
    }

    Class<?> define(String name) throws Exception {
      byte[] bytes = Files.readAllBytes(Paths.get(Namesakes.class.getResource("Namesakes$" + name + ".class").toURI()));
      bytes[7] = 48;  // The last major version that cannot load a class constant.
      return defineClass(null, bytes, 0, bytes.length);
    }
  }

  static Class<?> earlier, meant, later;

  static boolean isSet(Class<?> settings) throws Exception {
    return settings.getField("value").get(null) != null;
  }

  public static void main(String[] args) throws Exception {
    OldLoader parent = new OldLoader(null);
    isSet(earlier = new OldLoader(null).define("Settings"));
    isSet(meant = parent.define("Settings"));
    isSet(later = new OldLoader(null).define("Settings"));
    new OldLoader(parent).define("Plugin").getMethod("start").invoke(null);
    System.out.println(isSet(meant) + " " + isSet(earlier) + " " + isSet(later));
  }
}
